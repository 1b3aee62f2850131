//! Calls into a game, each within the limits.

use std::sync::Arc;

use tickseal_sim::Fault;
use tickseal_sim::abi::Exports;
use wasmtime::{TypedFunc, WasmParams, WasmResults};

use crate::bundle::Bundle;
use crate::meter::Meter;

/// One running copy of a [`Module`](crate::Module).
pub struct Instance {
    guest: Guest,
    tick_micros: u32,
    last_step_fuel: u64,
    /// The length of the last `write`.
    written: u32,
    is_started: bool,
    abi_version: TypedFunc<(), u32>,
    buffer: TypedFunc<u32, u32>,
    init: TypedFunc<(u32, u32), u32>,
    step: TypedFunc<(), ()>,
    save: TypedFunc<u32, ()>,
    load: TypedFunc<u32, ()>,
    hash: TypedFunc<(), u64>,
    result: TypedFunc<(), u32>,
    view: TypedFunc<(), u32>,
    player_view: SeatExport,
    view_for: SeatExport,
    /// Only for a bundle.
    events: Option<TypedFunc<(), u32>>,
}

/// An optional export. One of another type fails when it is called, which it never is in ABI 1: to
/// take it for absent would show everybody the whole view.
type SeatExport = Option<Result<TypedFunc<u32, u32>, Fault>>;

struct Guest {
    meter: Meter,
    bundle: Option<Arc<Bundle>>,
    is_like_a_page: bool,
}

impl Instance {
    /// `meter` runs a game module, or else QuickJS with `bundle` in it.
    pub(crate) fn new(mut meter: Meter, bundle: Option<Arc<Bundle>>) -> Result<Self, Fault> {
        Ok(Self {
            tick_micros: 0,
            last_step_fuel: 0,
            written: 0,
            is_started: false,
            abi_version: meter.export("abi_version", "() -> i32")?,
            buffer: meter.export("buffer", "(i32) -> i32")?,
            init: meter.export("init", "(i32, i32) -> i32")?,
            step: meter.export("step", "()")?,
            save: meter.export("save", "(i32)")?,
            load: meter.export("load", "(i32)")?,
            hash: meter.export("hash", "() -> i64")?,
            result: meter.export("result", "() -> i32")?,
            view: meter.export("view", "() -> i32")?,
            player_view: seat_export(&mut meter, "player_view"),
            view_for: seat_export(&mut meter, "view_for"),
            events: bundle.is_some().then(|| meter.export("events", "() -> i32")).transpose()?,
            guest: Guest { meter, bundle, is_like_a_page: false },
        })
    }

    /// For checks and bots, which call a bundle as a page does, and far more often than the server: its
    /// variables outlive `init`, and only each call's fuel is limited. A module stays as it is.
    pub fn run_like_a_page(&mut self) {
        self.guest.is_like_a_page = self.guest.bundle.is_some();
    }

    /// Calls `watcher` with the size of the memory in bytes, at once and before each growth, until a
    /// second game is started. The game waits for it to return.
    pub fn watch_memory(&mut self, watcher: impl FnMut(usize) + Send + 'static) {
        self.guest.meter.watch_memory(Box::new(watcher));
    }

    pub(crate) fn last_step_fuel(&self) -> u64 {
        self.last_step_fuel
    }

    /// The instructions of all calls so far. They are the same on every machine.
    pub fn fuel_spent(&self) -> u64 {
        self.guest.meter.spent()
    }

    fn buffer(&mut self, len: u32) -> Result<&mut [u8], Fault> {
        let address = self.guest.call(&self.buffer, len)?;
        self.guest.meter.bytes_at(address, len)
    }

    /// A bundle's own variables are out of the reach of its `init`, so its memory is replaced.
    fn forget_last_game(&mut self) -> Result<(), Fault> {
        if let Some(bundle) = self.guest.bundle.clone() {
            let setup = self.read(self.written)?;
            *self = Self::new(bundle.instantiate()?, Some(bundle))?;
            self.write(&setup)?;
        }
        Ok(())
    }
}

impl Exports for Instance {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.written = bytes.len() as u32;
        self.buffer(self.written).map(|buffer| buffer.copy_from_slice(bytes))
    }

    fn read(&mut self, len: u32) -> Result<Vec<u8>, Fault> {
        self.buffer(len).map(|buffer| buffer.to_vec())
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        self.guest.call(&self.abi_version, ())
    }

    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault> {
        if self.is_started && !self.guest.is_like_a_page {
            self.forget_last_game()?;
        }
        (self.is_started, self.tick_micros) = (true, tick_micros);
        let refusal = self.guest.meter.start(&self.init, (seats, tick_micros));
        refusal.map_err(|fault| self.guest.explain(fault))
    }

    fn step(&mut self) -> Result<(), Fault> {
        self.guest.meter.earn(self.tick_micros);
        let before = self.fuel_spent();
        self.guest.call(&self.step, ())?;
        self.last_step_fuel = self.fuel_spent() - before;
        Ok(())
    }

    fn save(&mut self, slot: u32) -> Result<(), Fault> {
        self.guest.call(&self.save, slot)
    }

    fn load(&mut self, slot: u32) -> Result<(), Fault> {
        self.guest.call(&self.load, slot)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.guest.call(&self.hash, ())
    }

    fn result(&mut self) -> Result<u32, Fault> {
        self.guest.call(&self.result, ())
    }

    fn view(&mut self) -> Result<u32, Fault> {
        self.guest.call(&self.view, ())
    }

    fn player_view(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        self.guest.call_for_seat(&self.player_view, seat)
    }

    fn view_for(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        self.guest.call_for_seat(&self.view_for, seat)
    }

    fn events(&mut self) -> Result<Option<u32>, Fault> {
        self.events.as_ref().map(|events| self.guest.call(events, ())).transpose()
    }
}

impl Guest {
    fn call<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &TypedFunc<P, R>,
        params: P,
    ) -> Result<R, Fault> {
        if self.is_like_a_page {
            self.meter.refill();
        }
        self.meter.call(function, params).map_err(|fault| self.explain(fault))
    }

    fn call_for_seat(&mut self, export: &SeatExport, seat: u32) -> Result<Option<u32>, Fault> {
        let Some(export) = export else { return Ok(None) };
        self.call(export.as_ref().map_err(Fault::clone)?, seat).map(Some)
    }

    fn explain(&mut self, fault: Fault) -> Fault {
        match &self.bundle {
            Some(bundle) => bundle.explain(&mut self.meter, fault),
            None => fault,
        }
    }
}

fn seat_export(meter: &mut Meter, name: &str) -> SeatExport {
    meter.has_export(name).then(|| meter.export(name, "(i32) -> i32"))
}
