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
        let advise = |mut fault: Finding| {
            let is_difference =
                matches!(fault.kind, Kind::Rollback | Kind::Rerun | Kind::SideEffect);
            if is_difference && subject.is_script() {
                fault.message += " In TypeScript, look for a variable outside the state.";
            }
            fault
        };
        let (mut has_ended, mut warning) = (false, None);
        let mut expected_length = plan.ticks;
        while self.ticks < max_ticks && self.matches < MAX_MATCHES {
            let script = Script::new(plan, subject.command_bytes(), self.matches, expected_length);
            self.matches += 1;
            let baseline = Baseline::play(subject, &script, max_ticks - self.ticks, step_limit)?;
            let views = baseline.play_with_views(subject).map_err(advise)?;
            baseline.roll_back(subject, &views).map_err(advise)?;
            baseline.restart(subject).map_err(advise)?;
            if let Some(with_other_nans) = with_other_nans {
                baseline.play_with_other_nans(with_other_nans)?;
            }

            expected_length = baseline.ticks();
            self.ticks += baseline.ticks();
            self.slowest_step = self.slowest_step.max(baseline.slowest_step);
            has_ended |= baseline.has_ended();
            warning = warning.or(views.warning);
        }
        self.warnings.extend(warning);
        Ok(has_ended)
    }
}

/// For a check in which no match ended.
pub fn no_ending_warning(ticks: Tick) -> String {
    format!("The match did not end in {ticks} ticks, so its ending was not checked.")
}
