//! Runs a game module in wasmtime, with no imports and with limits on work and memory.
//!
//! It knows the ABI's exports, and nothing of replays or matches.

use std::sync::LazyLock;

use tickseal_sim::Fault;
use tickseal_sim::abi::{Exports, Host};
use wasmtime::{
    Config, Engine, Memory, Store, StoreLimits, StoreLimitsBuilder, Trap, TypedFunc, WasmParams,
    WasmResults,
};

/// The instructions that one call may take, roughly. A browser plays as many in some 50 ms.
const FUEL_PER_CALL: u64 = 200_000_000;
const MAX_MEMORY_BYTES: usize = 256 << 20;
const MAX_TABLE_ELEMENTS: usize = 100_000;

static ENGINE: LazyLock<Result<Engine, Fault>> = LazyLock::new(|| {
    // Relaxed SIMD may give other results on other processors.
    Engine::new(Config::new().consume_fuel(true).wasm_relaxed_simd(false)).map_err(fault)
});

/// A compiled game module. Clones share the code.
#[derive(Clone, Debug)]
pub struct Module(wasmtime::Module);

impl Module {
    /// Compiles a `.wasm` file, which for a game with physics takes about a second.
    pub fn compile(wasm: &[u8]) -> Result<Self, Fault> {
        let engine = ENGINE.as_ref().map_err(Fault::clone)?;
        let module = wasmtime::Module::from_binary(engine, wasm).map_err(fault)?;
        if let Some(import) = module.imports().next() {
            let (from, name) = (import.module(), import.name());
            return Err(Fault(format!(
                "a game module imports nothing, but this needs {from}.{name}"
            )));
        }
        Ok(Self(module))
    }

    /// A game of its own, not yet started.
    pub fn instantiate(&self) -> Result<Host<Instance>, Fault> {
        Instance::new(&self.0).map(Host).map_err(fault)
    }
}

/// One running copy of a [`Module`].
pub struct Instance {
    store: Store<StoreLimits>,
    memory: Memory,
    abi_version: TypedFunc<(), u32>,
    buffer: TypedFunc<u32, u32>,
    init: TypedFunc<(u32, u32), u32>,
    step: TypedFunc<(), ()>,
    save: TypedFunc<u32, ()>,
    load: TypedFunc<u32, ()>,
    hash: TypedFunc<(), u64>,
    result: TypedFunc<(), u32>,
    view: TypedFunc<(), u32>,
}

impl Instance {
    fn new(module: &wasmtime::Module) -> wasmtime::Result<Self> {
        let limits = StoreLimitsBuilder::new()
            .memory_size(MAX_MEMORY_BYTES)
            .table_elements(MAX_TABLE_ELEMENTS)
            .memories(1)
            .tables(1)
            // A game that went on after a failed allocation would differ from the browsers'.
            .trap_on_grow_failure(true);
        let mut store = Store::new(module.engine(), limits.build());
        store.limiter(|limits| limits);
        store.set_fuel(FUEL_PER_CALL)?;
        let instance = wasmtime::Instance::new(&mut store, module, &[])?;
        let memory = instance.get_memory(&mut store, "memory");
        Ok(Self {
            memory: memory.ok_or_else(|| wasmtime::Error::msg("the module exports no memory"))?,
            abi_version: instance.get_typed_func(&mut store, "abi_version")?,
            buffer: instance.get_typed_func(&mut store, "buffer")?,
            init: instance.get_typed_func(&mut store, "init")?,
            step: instance.get_typed_func(&mut store, "step")?,
            save: instance.get_typed_func(&mut store, "save")?,
            load: instance.get_typed_func(&mut store, "load")?,
            hash: instance.get_typed_func(&mut store, "hash")?,
            result: instance.get_typed_func(&mut store, "result")?,
            view: instance.get_typed_func(&mut store, "view")?,
            store,
        })
    }

    fn buffer(&mut self, len: u32) -> Result<&mut [u8], Fault> {
        let start = call(&mut self.store, &self.buffer, len)? as usize;
        let rest = self.memory.data_mut(&mut self.store).get_mut(start..);
        rest.and_then(|rest| rest.get_mut(..len as usize))
            .ok_or_else(|| Fault("the module's buffer lies outside its memory".into()))
    }
}

impl Exports for Instance {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.buffer(bytes.len() as u32).map(|buffer| buffer.copy_from_slice(bytes))
    }

    fn read(&mut self, len: u32) -> Result<Vec<u8>, Fault> {
        self.buffer(len).map(|buffer| buffer.to_vec())
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        call(&mut self.store, &self.abi_version, ())
    }

    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault> {
        call(&mut self.store, &self.init, (seats, tick_micros))
    }

    fn step(&mut self) -> Result<(), Fault> {
        call(&mut self.store, &self.step, ())
    }

    fn save(&mut self, slot: u32) -> Result<(), Fault> {
        call(&mut self.store, &self.save, slot)
    }

    fn load(&mut self, slot: u32) -> Result<(), Fault> {
        call(&mut self.store, &self.load, slot)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        call(&mut self.store, &self.hash, ())
    }

    fn result(&mut self) -> Result<u32, Fault> {
        call(&mut self.store, &self.result, ())
    }

    fn view(&mut self) -> Result<u32, Fault> {
        call(&mut self.store, &self.view, ())
    }
}

fn call<P: WasmParams, R: WasmResults>(
    store: &mut Store<StoreLimits>,
    function: &TypedFunc<P, R>,
    params: P,
) -> Result<R, Fault> {
    store.set_fuel(FUEL_PER_CALL).and_then(|()| function.call(store, params)).map_err(fault)
}

fn fault(error: wasmtime::Error) -> Fault {
    Fault(match error.downcast_ref() {
        Some(Trap::OutOfFuel) => format!("one call took over {FUEL_PER_CALL} instructions"),
        _ => error.root_cause().to_string(),
    })
}
