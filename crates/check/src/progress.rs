//! Runs the trials on one match after another.

use serde::Serialize;
use tickseal_sim::Tick;

use crate::finding::{Finding, Kind};
use crate::plan::Plan;
use crate::script::Script;
use crate::subject::Subject;
use crate::trials::Baseline;

/// A game that random commands end at once would otherwise be started thousands of times.
const MAX_MATCHES: u32 = 100;

const ONLY_WITH_OPEN_SEATS: &str = " This match passes if no seat starts empty and nobody joins. If \
    the game's rooms allow neither, check it with `--fixed-seats`, or `fixedSeats` in a test.";

/// How far the trials have come.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    /// The matches that were started. A fault is in the last.
    pub matches: u32,
    /// The ticks of those that passed.
    pub ticks: Tick,
    /// The instructions of the slowest step in those.
    pub slowest_step: u64,
    /// Findings that affect no verdict, but are probably mistakes.
    pub warnings: Vec<String>,
}

impl Progress {
    /// Runs the trials on `max_ticks` ticks, and says whether a match ended. `with_other_nans` is
    /// the same game as another processor would run it.
    pub fn play<S: Subject>(
        &mut self,
        subject: &S,
        with_other_nans: Option<&S>,
        plan: &Plan,
        max_ticks: Tick,
        step_limit: u64,
    ) -> Result<bool, Finding> {
        let has_open_seats = !plan.fixed_seats && plan.players > 1 && subject.has_abi_2();
        let (mut has_ended, mut warning) = (false, None);
        let mut expected_length = max_ticks;
        while self.ticks < max_ticks && self.matches < MAX_MATCHES {
            let (number, ticks_left) = (self.matches, max_ticks - self.ticks);
            self.matches += 1;
            let play = |has_open_seats| {
                let bytes = subject.command_bytes();
                let mut script = Script::new(plan, bytes, number, expected_length, has_open_seats);
                if subject.has_abi_2() {
                    script = script.with_actions(&plan.actions);
                }
                run_trials(subject, with_other_nans, &script, ticks_left, step_limit)
            };
            let passed = match play(has_open_seats) {
                Err(fault) if has_open_seats => {
                    play(false)?;
                    // Once more, since a subject may explain a fault from its newest engines.
                    let mut fault = play(true).err().unwrap_or(fault);
                    fault.message += ONLY_WITH_OPEN_SEATS;
                    return Err(fault);
                }
                played => played?,
            };

            expected_length = passed.ticks;
            self.ticks += passed.ticks;
            self.slowest_step = self.slowest_step.max(passed.slowest_step);
            has_ended |= passed.has_ended;
            warning = warning.or(passed.warning);
        }
        self.warnings.extend(warning);
        Ok(has_ended)
    }
}

/// A match that has passed every trial.
struct Passed {
    ticks: Tick,
    slowest_step: u64,
    has_ended: bool,
    warning: Option<String>,
}

fn run_trials<S: Subject>(
    subject: &S,
    with_other_nans: Option<&S>,
    script: &Script,
    max_ticks: Tick,
    step_limit: u64,
) -> Result<Passed, Finding> {
    let advise = |mut fault: Finding| {
        let is_difference = matches!(fault.kind, Kind::Rollback | Kind::Rerun | Kind::SideEffect);
        if is_difference && subject.is_script() {
            fault.message += " In TypeScript, look for a variable outside the state.";
        }
        fault
    };
    let baseline = Baseline::play(subject, script, max_ticks, step_limit)?;
    let views = baseline.play_with_views(subject).map_err(advise)?;
    baseline.roll_back(subject, &views).map_err(advise)?;
    baseline.restart(subject).map_err(advise)?;
    if let Some(with_other_nans) = with_other_nans {
        baseline.play_with_other_nans(with_other_nans)?;
    }
    Ok(Passed {
        ticks: baseline.ticks(),
        slowest_step: baseline.slowest_step,
        has_ended: baseline.has_ended(),
        warning: views.warning,
    })
}

/// For a check in which no match ended.
pub fn no_ending_warning(ticks: Tick) -> String {
    format!("The match did not end in {ticks} ticks, so its ending was not checked.")
}
