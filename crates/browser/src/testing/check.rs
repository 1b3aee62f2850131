//! The checks of `game check`, on a game that JavaScript runs.

use serde::Serialize;
use tickseal_check::{Finding, Plan, Progress, Subject, no_ending_warning};
use tickseal_sim::Fault;
use tickseal_sim::abi::Host;
use wasm_bindgen::prelude::*;

use crate::ModuleExports;
use crate::session::json;

#[wasm_bindgen]
extern "C" {
    /// Makes the game as often as it is needed.
    #[wasm_bindgen(typescript_type = "{ engine(isBaseline: boolean): object }")]
    pub type Engines;

    #[wasm_bindgen(method)]
    fn engine(this: &Engines, is_baseline: bool) -> ModuleExports;
}

struct Game<'a> {
    engines: &'a Engines,
    command_bytes: Option<usize>,
}

impl Subject for Game<'_> {
    type Engine = Host<ModuleExports>;

    fn engine(&self, is_baseline: bool) -> Result<Self::Engine, Fault> {
        Ok(Host(self.engines.engine(is_baseline)))
    }

    fn command_bytes(&self) -> Option<usize> {
        self.command_bytes
    }

    fn has_abi_2(&self) -> bool {
        true
    }

    fn is_script(&self) -> bool {
        true
    }
}

#[derive(Serialize)]
struct Report {
    progress: Progress,
    fault: Option<Finding>,
}

/// Plays `plan`, which is JSON, and returns how far it came and the first fault, as JSON.
#[wasm_bindgen]
pub fn check(
    plan: &str,
    engines: &Engines,
    command_bytes: Option<usize>,
) -> Result<String, JsError> {
    let mut plan: Plan = serde_json::from_str(plan)?;
    plan.check_ranges().map_err(|flaw| JsError::new(&flaw))?;
    let game = Game { engines, command_bytes };
    plan.choose_options(&game)?;
    let mut progress = Progress::default();
    let played = progress.play(&game, None, &plan, plan.ticks, u64::MAX);
    if played == Ok(false) {
        progress.warnings.push(no_ending_warning(progress.ticks));
    }
    Ok(json::to_string(&Report { progress, fault: played.err() }))
}
