//! Checks a module or a bundle for the faults that would spoil a match, with the trials of
//! [`tickseal_check`]. A bundle is also measured for its `cost` to the server.

mod cost;

use serde::Serialize;
pub use tickseal_check::{Finding, Kind, Plan, RandomActions, RandomCommands};
use tickseal_check::{Progress, Subject, no_ending_warning};
use tickseal_sim::abi::{self, Host};
use tickseal_sim::format::{Hash, sha256};
use tickseal_sim::{Fault, Tick};

pub use self::cost::Cost;
use self::cost::HostedRun;
use crate::{Compiler, Instance, Module, is_bundle};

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
    /// What a bundle costs the server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// The first fault. Without one, the module has passed.
    pub fault: Option<Finding>,
    /// Findings that affect no verdict, but are probably mistakes.
    pub warnings: Vec<String>,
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

/// Checks the module or the bundle in `file`. The same file and plan give the same report.
pub fn check(file: &[u8], plan: Plan) -> Result<Report, Unchecked> {
    check_with(&Compiler::default(), file, plan)
}

/// The same, with a compiler that may have compiled QuickJS already.
pub fn check_with(compiler: &Compiler, file: &[u8], mut plan: Plan) -> Result<Report, Unchecked> {
    plan.check_ranges().map_err(Unchecked::Plan)?;
    // A module that is only checked is kept out of the compiler's cache.
    let compiler = if is_bundle(file) { compiler } else { &Compiler::default() };
    let module = compiler.compile(file).map_err(Unchecked::Module)?;
    plan.choose_options(&module).map_err(Unchecked::Refused)?;
    let mut report = Report {
        module: sha256(file),
        step_limit: u64::from(plan.tick_micros) * module.fuel().slow_per_microsecond,
        plan,
        matches: 0,
        ticks: 0,
        slowest_step: 0,
        cost: None,
        fault: None,
        warnings: Vec::new(),
    };
    let played = if module.script_id().is_some() {
        let hosted = HostedRun::play(&module, &report.plan).map_err(Unchecked::Refused)?;
        report.play_bundle(&module, hosted)
    } else {
        let other = Compiler::with_other_nans().compile(file).map_err(Unchecked::Module)?;
        report.play(&module, Some(&other), report.plan.ticks)
    };
    match played {
        Ok(true) => {}
        Ok(false) => report.warnings.push(no_ending_warning(report.ticks)),
        Err(fault) => report.fault = Some(fault),
    }
    Ok(report)
}

impl Subject for Module {
    type Engine = Host<Instance>;

    fn engine(&self, _is_baseline: bool) -> Result<Self::Engine, Fault> {
        let mut game = self.instantiate()?;
        game.0.run_like_a_page();
        Ok(game)
    }

    fn command_bytes(&self) -> Option<usize> {
        Module::command_bytes(self)
    }

    fn has_abi_2(&self) -> bool {
        self.abi_version().is_ok_and(|version| version > abi::VERSION)
    }

    fn is_script(&self) -> bool {
        self.script_id().is_some()
    }

    fn last_step_fuel(engine: &Self::Engine) -> u64 {
        engine.0.last_step_fuel()
    }
}

impl Report {
    /// Runs the trials on `max_ticks` ticks, and says whether a match ended.
    fn play(
        &mut self,
        module: &Module,
        with_other_nans: Option<&Module>,
        max_ticks: Tick,
    ) -> Result<bool, Finding> {
        let mut progress = Progress::default();
        let played = progress.play(module, with_other_nans, &self.plan, max_ticks, self.step_limit);
        let Progress { matches, ticks, slowest_step, warnings } = progress;
        (self.matches, self.ticks, self.slowest_step) = (matches, ticks, slowest_step);
        self.warnings = warnings;
        played
    }

    /// Runs as many of the trials as a bundle can afford. QuickJS has only one NaN.
    fn play_bundle(&mut self, module: &Module, hosted: HostedRun) -> Result<bool, Finding> {
        let has_ended = self.play(module, None, self.plan.ticks.min(hosted.affordable_ticks()))?;
        let cost = hosted.cost(self.ticks);
        self.warnings.extend(cost.warning().filter(|_| hosted.fault.is_none()));
        self.cost = Some(cost);
        if let Some(fault) = hosted.fault {
            (self.matches, self.ticks) = (1, 0);
            return Err(fault);
        }
        self.ticks = self.ticks.max(hosted.ticks);
        self.slowest_step = self.slowest_step.max(hosted.slowest_step);
        Ok(has_ended || hosted.has_ended)
    }
}
