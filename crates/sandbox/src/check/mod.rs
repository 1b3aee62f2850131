//! Finds the faults that would spoil a match, before players do.
//!
//! A `script` of random commands is played once as a verifier plays it. Each of the `trials` then
//! plays it as some other host would, and must come to the same state at every tick.

mod script;
mod trials;

use std::fmt;

use serde::{Deserialize, Serialize};
use tickseal_sim::replay::{Hash, sha256};
use tickseal_sim::{Engine, Fault, Seat, Tick};

use self::script::Script;
use self::trials::Baseline;
use crate::limits::SLOW_FUEL_PER_MICROSECOND;
use crate::{Compiler, Module};

const MAX_TICKS: Tick = 100_000;
/// A game that random commands end at once would otherwise be started thousands of times.
const MAX_MATCHES: u32 = 100;

/// What to play.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Plan {
    /// The number of seats.
    pub players: usize,
    /// The length of a tick.
    pub tick_micros: u32,
    /// The game's options. Without them: none, or `{"ticks":N}` if the game refuses that.
    pub options: Option<String>,
    /// The ticks to play. When a match ends sooner, another starts.
    pub ticks: Tick,
    /// Decides the matches' seeds and commands.
    pub seed: u32,
}

impl Default for Plan {
    fn default() -> Self {
        Self { players: 2, tick_micros: 16_667, options: None, ticks: 2_000, seed: 1 }
    }
}

/// What a check found.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The file's SHA-256.
    pub module: Hash,
    /// The plan, with the options that were used.
    pub plan: Plan,
    /// The matches that were started. A fault is in the last.
    pub matches: u32,
    /// The ticks of those that passed.
    pub ticks: Tick,
    /// The instructions of the slowest step in those.
    pub slowest_step: u64,
    /// The instructions from which a step is too slow.
    pub step_limit: u64,
    /// The first fault. Without one, the module has passed.
    pub fault: Option<Finding>,
    /// Findings that affect no verdict, but are probably mistakes.
    pub warnings: Vec<String>,
}

/// A fault, and where it first shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: Kind,
    /// The first bad tick. 0 is the state after `init`.
    pub tick: Tick,
    /// What happened, and what usually causes it.
    pub message: String,
}

/// The sorts of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A call trapped, passed a limit or broke the ABI.
    Trap,
    /// A step leaves no time to roll back.
    SlowStep,
    /// A call that should only read the state changes it.
    SideEffect,
    /// `load` does not bring back all that there was at `save`.
    Rollback,
    /// Two runs from one setup differ.
    Rerun,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why nothing could be checked.
#[derive(Debug, thiserror::Error)]
pub enum Unchecked {
    /// A value of the plan is out of range.
    #[error("{0}")]
    Plan(String),
    /// The file cannot be compiled, or lacks the ABI.
    #[error("this is no game module: {0}")]
    Module(Fault),
    /// `init` refused or failed. The text is the module's own, so it is quoted.
    #[error("the game does not start with these players, options and tick length: {:?}", .0.0)]
    Refused(Fault),
}

/// Checks the module in the file `wasm`. The same file and plan give the same report.
pub fn check(wasm: &[u8], mut plan: Plan) -> Result<Report, Unchecked> {
    plan.check_ranges().map_err(Unchecked::Plan)?;
    let module = Compiler::default().compile(wasm).map_err(Unchecked::Module)?;
    plan.choose_options(&module).map_err(Unchecked::Refused)?;
    let with_other_nans = Compiler::with_other_nans().compile(wasm).map_err(Unchecked::Module)?;
    let mut report = Report {
        module: sha256(wasm),
        step_limit: u64::from(plan.tick_micros) * SLOW_FUEL_PER_MICROSECOND,
        plan,
        matches: 0,
        ticks: 0,
        slowest_step: 0,
        fault: None,
        warnings: Vec::new(),
    };
    report.fault = report.play(&module, &with_other_nans).err();
    Ok(report)
}

impl Plan {
    fn check_ranges(&self) -> Result<(), String> {
        let options = self.options.as_ref().map_or(0, String::len);
        let ranges = [
            ("the number of players", self.players, 1..=Seat::MAX_COUNT),
            ("the tick's length in microseconds", self.tick_micros as usize, 4_000..=1_000_000),
            ("the length of the options", options, 0..=4096),
            ("the number of ticks", self.ticks as usize, 1..=MAX_TICKS as usize),
        ];
        match ranges.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((what, value, range)) => {
                let (least, most) = range.into_inner();
                Err(format!("{what} is {value}, and must be from {least} to {most}"))
            }
            None => Ok(()),
        }
    }

    /// Fills in the options, and makes sure that the game takes them.
    fn choose_options(&mut self, module: &Module) -> Result<(), Fault> {
        let start = |plan: &Self| module.instantiate()?.init(&Script::new(plan, 0, 0).setup());
        let is_unspecified = self.options.is_none();
        self.options.get_or_insert_default();
        match start(self) {
            Err(refusal) if is_unspecified => {
                self.options = Some(format!(r#"{{"ticks":{}}}"#, self.ticks));
                start(self).map_err(|_| refusal)
            }
            started => started,
        }
    }
}

impl Report {
    fn play(&mut self, module: &Module, with_other_nans: &Module) -> Result<(), Finding> {
        let (mut has_ended, mut warning) = (false, None);
        let mut expected_length = self.plan.ticks;
        while self.ticks < self.plan.ticks && self.matches < MAX_MATCHES {
            let script = Script::new(&self.plan, self.matches, expected_length);
            self.matches += 1;
            let ticks = self.plan.ticks - self.ticks;
            let baseline = Baseline::play(module, &script, ticks, self.step_limit)?;
            let views = baseline.play_with_views(module)?;
            baseline.roll_back(module, &views)?;
            baseline.restart(module)?;
            baseline.play_with_other_nans(with_other_nans)?;

            expected_length = baseline.ticks();
            self.ticks += baseline.ticks();
            self.slowest_step = self.slowest_step.max(baseline.slowest_step);
            has_ended |= baseline.has_ended();
            warning = warning.or(views.warning);
        }
        self.warnings.extend(warning);
        if !has_ended {
            self.warnings.push(format!(
                "The match did not end in {} ticks, so its ending was not checked.",
                self.ticks
            ));
        }
        Ok(())
    }
}
