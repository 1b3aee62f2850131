//! A game module that the browser has instantiated.

use tickseal_sim::Fault;
use tickseal_sim::abi::Exports;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A module's exports, with `write` and `read` added to copy bytes between the two memories.
    #[wasm_bindgen(typescript_type = "object")]
    pub type ModuleExports;

    #[wasm_bindgen(method, catch, js_name = write)]
    fn call_write(this: &ModuleExports, bytes: &[u8]) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = read)]
    fn call_read(this: &ModuleExports, len: u32) -> Result<Vec<u8>, JsValue>;
    #[wasm_bindgen(method, catch, js_name = abi_version)]
    fn call_abi_version(this: &ModuleExports) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch, js_name = init)]
    fn call_init(this: &ModuleExports, seats: u32, tick_micros: u32) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch, js_name = step)]
    fn call_step(this: &ModuleExports) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = save)]
    fn call_save(this: &ModuleExports, slot: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = load)]
    fn call_load(this: &ModuleExports, slot: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = hash)]
    fn call_hash(this: &ModuleExports) -> Result<u64, JsValue>;
    #[wasm_bindgen(method, catch, js_name = result)]
    fn call_result(this: &ModuleExports) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch, js_name = view)]
    fn call_view(this: &ModuleExports) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch, js_name = player_view)]
    fn call_player_view(this: &ModuleExports, seat: u32) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch, js_name = view_for)]
    fn call_view_for(this: &ModuleExports, seat: u32) -> Result<u32, JsValue>;

    #[wasm_bindgen(method, getter, js_name = player_view)]
    fn player_view_export(this: &ModuleExports) -> JsValue;
    #[wasm_bindgen(method, getter, js_name = view_for)]
    fn view_for_export(this: &ModuleExports) -> JsValue;

    #[wasm_bindgen(js_name = String)]
    fn describe(thrown: &JsValue) -> String;
}

impl Exports for ModuleExports {
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.call_write(bytes).map_err(fault)
    }

    fn read(&mut self, len: u32) -> Result<Vec<u8>, Fault> {
        self.call_read(len).map_err(fault)
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        self.call_abi_version().map_err(fault)
    }

    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault> {
        self.call_init(seats, tick_micros).map_err(fault)
    }

    fn step(&mut self) -> Result<(), Fault> {
        self.call_step().map_err(fault)
    }

    fn save(&mut self, slot: u32) -> Result<(), Fault> {
        self.call_save(slot).map_err(fault)
    }

    fn load(&mut self, slot: u32) -> Result<(), Fault> {
        self.call_load(slot).map_err(fault)
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.call_hash().map_err(fault)
    }

    fn result(&mut self) -> Result<u32, Fault> {
        self.call_result().map_err(fault)
    }

    fn view(&mut self) -> Result<u32, Fault> {
        self.call_view().map_err(fault)
    }

    fn player_view(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        let is_exported = !self.player_view_export().is_undefined();
        is_exported.then(|| self.call_player_view(seat)).transpose().map_err(fault)
    }

    fn view_for(&mut self, seat: u32) -> Result<Option<u32>, Fault> {
        let is_exported = !self.view_for_export().is_undefined();
        is_exported.then(|| self.call_view_for(seat)).transpose().map_err(fault)
    }
}

fn fault(thrown: JsValue) -> Fault {
    Fault(describe(&thrown))
}
