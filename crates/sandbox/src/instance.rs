//! Calls into a module, each within the limits.

use tickseal_sim::Fault;
use tickseal_sim::abi::Exports;
use wasmtime::{Memory, ResourceLimiter, Store, Trap, TypedFunc, WasmParams, WasmResults};

use crate::limits::{
    FUEL_PER_CALL, FUEL_PER_MICROSECOND, FUEL_RESERVE, MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS,
};

/// One running copy of a [`Module`](crate::Module).
pub struct Instance {
    meter: FuelMeter,
    fuel_per_tick: u64,
    last_step_fuel: u64,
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
    pub(crate) fn new(module: &wasmtime::Module) -> Result<Self, Fault> {
        let mut store = Store::new(module.engine(), GrowthLimiter);
        store.limiter(|growth| growth);
        let mut meter = FuelMeter { store, reserve: FUEL_RESERVE };
        let instance = meter.run(|store| wasmtime::Instance::new(store, module, &[]))?;
        let store = &mut meter.store;
        let memory = instance.get_memory(&mut *store, "memory");
        Ok(Self {
            fuel_per_tick: 0,
            last_step_fuel: 0,
            memory: memory.ok_or_else(|| Fault("it does not export its memory".into()))?,
            abi_version: export(instance, store, "abi_version", "() -> i32")?,
            buffer: export(instance, store, "buffer", "(i32) -> i32")?,
            init: export(instance, store, "init", "(i32, i32) -> i32")?,
            step: export(instance, store, "step", "()")?,
            save: export(instance, store, "save", "(i32)")?,
            load: export(instance, store, "load", "(i32)")?,
            hash: export(instance, store, "hash", "() -> i64")?,
            result: export(instance, store, "result", "() -> i32")?,
            view: export(instance, store, "view", "() -> i32")?,
            meter,
        })
    }

    pub(crate) fn last_step_fuel(&self) -> u64 {
        self.last_step_fuel
    }

    fn buffer(&mut self, len: u32) -> Result<&mut [u8], Fault> {
        let start = self.meter.call(&self.buffer, len)? as usize;
        let rest = self.memory.data_mut(&mut self.meter.store).get_mut(start..);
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
        self.meter.call(&self.abi_version, ())
    }

    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault> {
        self.fuel_per_tick = u64::from(tick_micros) * FUEL_PER_MICROSECOND;
        self.meter.reserve = FUEL_RESERVE;
        self.meter.call(&self.init, (seats, tick_micros))
    }

    fn step(&mut self) -> Result<(), Fault> {
        let before = FUEL_RESERVE.min(self.meter.reserve + self.fuel_per_tick);
        self.meter.reserve = before;
        self.meter.call(&self.step, ())?;
        self.last_step_fuel = before - self.meter.reserve;
        Ok(())
    }

    fn save(&mut self, slot: u32) -> Result<(), Fault> {
        self.meter.call(&self.save, slot)
    }

    fn load(&mut self, slot: u32) -> Result<(), Fault> {
        self.meter.call(&self.load, slot)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.meter.call(&self.hash, ())
    }

    fn result(&mut self) -> Result<u32, Fault> {
        self.meter.call(&self.result, ())
    }

    fn view(&mut self) -> Result<u32, Fault> {
        self.meter.call(&self.view, ())
    }
}

fn export<P: WasmParams, R: WasmResults>(
    instance: wasmtime::Instance,
    store: &mut Store<GrowthLimiter>,
    name: &str,
    signature: &str,
) -> Result<TypedFunc<P, R>, Fault> {
    let function = instance.get_typed_func(store, name);
    function.map_err(|_| Fault(format!("it does not export the function {name}{signature}")))
}

/// A store, and the fuel that its calls may still take.
struct FuelMeter {
    store: Store<GrowthLimiter>,
    reserve: u64,
}

impl FuelMeter {
    fn call<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &TypedFunc<P, R>,
        params: P,
    ) -> Result<R, Fault> {
        self.run(|store| function.call(store, params))
    }

    fn run<T>(
        &mut self,
        work: impl FnOnce(&mut Store<GrowthLimiter>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let granted = self.reserve.min(FUEL_PER_CALL);
        let outcome = self.store.set_fuel(granted).and_then(|()| work(&mut self.store));
        self.reserve -= granted - self.store.get_fuel().unwrap_or(0);
        outcome.map_err(|error| {
            Fault(match error.downcast_ref() {
                Some(Trap::OutOfFuel) if granted == FUEL_PER_CALL => {
                    format!("one call took over {FUEL_PER_CALL} instructions")
                }
                Some(Trap::OutOfFuel) => format!(
                    "the game keeps taking over {FUEL_PER_MICROSECOND} instructions for each \
                     microsecond of play"
                ),
                _ => error.root_cause().to_string(),
            })
        })
    }
}

/// Traps where wasm would let the growth fail: a game that went on after a failed allocation would
/// differ from the browsers'.
struct GrowthLimiter;

impl ResourceLimiter for GrowthLimiter {
    fn memory_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let limit = MAX_MEMORY_BYTES >> 20;
        wasmtime::ensure!(to <= MAX_MEMORY_BYTES, "the game asked for over {limit} MiB of memory");
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        wasmtime::ensure!(
            to <= MAX_TABLE_ELEMENTS,
            "the game asked for a table of over {MAX_TABLE_ELEMENTS} elements"
        );
        Ok(true)
    }

    fn memories(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        1
    }
}
