//! Keeps the calls into one instance within the limits on work and memory.

use tickseal_sim::Fault;
use wasmtime::{Memory, ResourceLimiter, Store, Trap, TypedFunc, WasmParams, WasmResults};

use crate::limits::{Fuel, MAX_MEMORY_BYTES, MAX_TABLE_ELEMENTS};

/// An instance, and the fuel that its calls may still take.
pub(crate) struct Meter {
    store: Store<GrowthLimiter>,
    instance: wasmtime::Instance,
    memory: Memory,
    account: Account,
}

struct Account {
    limits: &'static Fuel,
    reserve: u64,
    spent: u64,
}

impl Meter {
    pub(crate) fn instantiate(
        code: &wasmtime::Module,
        limits: &'static Fuel,
    ) -> Result<Self, Fault> {
        let mut store = Store::new(code.engine(), GrowthLimiter(Box::new(drop)));
        store.limiter(|growth| growth);
        let mut account = Account { limits, reserve: limits.reserve, spent: 0 };
        let instantiate = |store: &mut _| wasmtime::Instance::new(store, code, &[]);
        let instance = account.run(&mut store, limits.to_start, instantiate)?;
        let memory = instance.get_memory(&mut store, "memory");
        let memory = memory.ok_or_else(|| Fault("it does not export its memory".into()))?;
        Ok(Self { store, instance, memory, account })
    }

    /// Tells `watcher` the memory's size, at once and before each growth.
    pub(crate) fn watch_memory(&mut self, mut watcher: MemoryWatcher) {
        watcher(self.memory().len());
        self.store.data_mut().0 = watcher;
    }

    pub(crate) fn has_export(&mut self, name: &str) -> bool {
        self.instance.get_export(&mut self.store, name).is_some()
    }

    pub(crate) fn export<P: WasmParams, R: WasmResults>(
        &mut self,
        name: &str,
        signature: &str,
    ) -> Result<TypedFunc<P, R>, Fault> {
        let function = self.instance.get_typed_func(&mut self.store, name);
        function.map_err(|_| Fault(format!("it does not export the function {name}{signature}")))
    }

    pub(crate) fn call<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &TypedFunc<P, R>,
        params: P,
    ) -> Result<R, Fault> {
        let most = self.account.limits.per_call;
        self.account.run(&mut self.store, most, |store| function.call(store, params))
    }

    /// A call that starts a game, with a full reserve.
    pub(crate) fn start<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &TypedFunc<P, R>,
        params: P,
    ) -> Result<R, Fault> {
        self.refill();
        let most = self.account.limits.to_start;
        self.account.run(&mut self.store, most, |store| function.call(store, params))
    }

    /// Adds the fuel for that much play.
    pub(crate) fn earn(&mut self, micros: u32) {
        let Account { limits, reserve, .. } = &mut self.account;
        *reserve = limits.reserve.min(*reserve + u64::from(micros) * limits.per_microsecond);
    }

    pub(crate) fn refill(&mut self) {
        self.account.reserve = self.account.limits.reserve;
    }

    /// The fuel of all calls so far.
    pub(crate) fn spent(&self) -> u64 {
        self.account.spent
    }

    pub(crate) fn memory(&mut self) -> &mut [u8] {
        self.memory.data_mut(&mut self.store)
    }

    /// `len` bytes of the memory, at an address that the instance gave.
    pub(crate) fn bytes_at(&mut self, address: u32, len: u32) -> Result<&mut [u8], Fault> {
        let rest = self.memory().get_mut(address as usize..);
        rest.and_then(|rest| rest.get_mut(..len as usize))
            .ok_or_else(|| Fault("the module's buffer lies outside its memory".into()))
    }

    pub(crate) fn grow_memory_to(&mut self, len: usize) -> Result<(), Fault> {
        let missing = len.saturating_sub(self.memory().len()) as u64;
        let pages = missing.div_ceil(self.memory.page_size(&self.store));
        let grown = self.memory.grow(&mut self.store, pages);
        grown.map(drop).map_err(|error| Fault(error.root_cause().to_string()))
    }
}

impl Account {
    fn run<T>(
        &mut self,
        store: &mut Store<GrowthLimiter>,
        most: u64,
        work: impl FnOnce(&mut Store<GrowthLimiter>) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        let granted = self.reserve.min(most);
        let outcome = store.set_fuel(granted).and_then(|()| work(store));
        let used = granted - store.get_fuel().unwrap_or(0);
        self.reserve -= used;
        self.spent += used;
        outcome.map_err(|error| {
            Fault(match error.downcast_ref() {
                Some(Trap::OutOfFuel) if granted == most => {
                    format!("one call took over {most} instructions")
                }
                Some(Trap::OutOfFuel) => format!(
                    "the game keeps taking over {} instructions for each microsecond of play",
                    self.limits.per_microsecond
                ),
                _ => error.root_cause().to_string(),
            })
        })
    }
}

/// Traps where wasm would let the growth fail: a game that went on after a failed allocation would
/// differ from the browsers'.
struct GrowthLimiter(MemoryWatcher);

type MemoryWatcher = Box<dyn FnMut(usize) + Send>;

impl ResourceLimiter for GrowthLimiter {
    fn memory_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let limit = MAX_MEMORY_BYTES >> 20;
        wasmtime::ensure!(to <= MAX_MEMORY_BYTES, "the game asked for over {limit} MiB of memory");
        self.0(to);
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
