//! What a bundle costs the server, which interprets it and so is far slower than its players.

use serde::Serialize;
use tickseal_check::{Drawing, FailedCall, Finding, Kind, Plan, Script};
use tickseal_sim::abi::Host;
use tickseal_sim::{Engine, Fault, Tick};

use crate::limits::{
    BUNDLE_FUEL, CHECK_FUEL_PER_TICK, CORE_FUEL_PER_MICROSECOND, HOSTED_FUEL_PER_MICROSECOND,
    SNAPSHOT_MICROS,
};
use crate::{Instance, Module};

/// The mean instructions of a tick, and their limits.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cost {
    /// To verify a replay.
    pub verifying: u64,
    /// Past this, a long match cannot be verified.
    pub verifying_limit: u64,
    /// In the mode `hosted`, which also takes each tick's events, and draws every seat's
    /// view for each snapshot.
    pub hosting: u64,
    /// Past this, the game is too heavy to host.
    pub hosting_limit: u64,
    /// What one core of a typical server gets through in a tick's time.
    pub core: u64,
    /// The ticks that were also rolled back and played in other runs. For a heavy game those are
    /// only the first.
    pub rolled_back_ticks: Tick,
}

/// A plan's first match, played as the server hosts it.
pub(super) struct HostedRun {
    game: Host<Instance>,
    tick_micros: u64,
    /// The fuel for this run, and as much again for the trials.
    budget: u64,
    pub(super) ticks: Tick,
    pub(super) has_ended: bool,
    pub(super) slowest_step: u64,
    pub(super) fault: Option<Finding>,
    steps: Mean,
    events: Mean,
    views: Mean,
    hashes: Mean,
    saves: Mean,
}

#[derive(Default)]
struct Mean {
    fuel: u64,
    calls: u64,
}

impl HostedRun {
    pub(super) fn play(module: &Module, plan: &Plan) -> Result<Self, Fault> {
        let mut game = module.instantiate()?;
        game.0.run_like_a_page();
        // A full match costs the most.
        let script = Script::new(plan, module.command_bytes(), 0, plan.ticks, false)
            .with_actions(&plan.actions);
        game.init_with(&script.start())?;
        let mut run = Self {
            game,
            tick_micros: plan.tick_micros.into(),
            budget: CHECK_FUEL_PER_TICK * u64::from(plan.ticks.max(Plan::default().ticks)),
            ticks: 0,
            has_ended: false,
            slowest_step: 0,
            fault: None,
            steps: Mean::default(),
            events: Mean::default(),
            views: Mean::default(),
            hashes: Mean::default(),
            saves: Mean::default(),
        };
        let played = run.play_ticks(&script, plan.ticks).map_err(|Fault(why)| {
            // The text may be the game's own, so it is quoted.
            (Kind::Trap, format!("The game failed: {why:?}."))
        });
        let fault = played.err().or_else(|| Some((Kind::SlowStep, run.cost(0).unverifiable()?)));
        run.fault = fault.map(|(kind, message)| Finding { kind, tick: run.ticks, message });
        Ok(run)
    }

    fn play_ticks(&mut self, script: &Script, ticks: Tick) -> Result<(), Fault> {
        for moves in script.moves().take(ticks as usize) {
            self.ticks += 1;
            self.has_ended = self.steps.measure(&mut self.game, |game| {
                game.step_with(&moves.commands, &moves.presence, &moves.entries)?;
                Ok(game.result()?.is_some())
            })?;
            self.slowest_step = self.slowest_step.max(self.game.0.last_step_fuel());
            self.events.measure(&mut self.game, Host::events)?;
            self.views.measure(&mut self.game, |game| {
                Drawing::of(game, script.taken_seats(self.ticks)).map_err(|FailedCall(_, why)| why)
            })?;
            if u64::from(self.ticks - 1).is_multiple_of(self.ticks_between_hashes()) {
                self.hashes.measure(&mut self.game, Host::hash)?;
                self.saves.measure(&mut self.game, |game| game.save(0))?;
            }
            if self.has_ended || self.game.0.fuel_spent() > self.budget {
                break;
            }
        }
        Ok(())
    }

    /// States are signed about once a second.
    fn ticks_between_hashes(&self) -> u64 {
        1_000_000_u64.div_ceil(self.tick_micros)
    }

    /// The server takes the nearest whole number of ticks, and the lower of two as near.
    fn ticks_between_views(&self) -> u64 {
        let least = SNAPSHOT_MICROS.saturating_sub(self.tick_micros.div_ceil(2));
        least.div_ceil(self.tick_micros).max(1)
    }

    /// How many ticks the trials can play within the budget, by the calls that they make for one.
    pub(super) fn affordable_ticks(&self) -> Tick {
        let calls = [(10, &self.steps), (8, &self.hashes), (4, &self.views), (2, &self.saves)];
        let per_tick: u64 = calls.iter().map(|(count, fuel)| count * fuel.mean()).sum();
        Tick::try_from(self.budget / per_tick.max(1)).unwrap_or(Tick::MAX).max(1)
    }

    pub(super) fn cost(&self, rolled_back_ticks: Tick) -> Cost {
        let verifying = self.steps.mean() + self.hashes.mean() / self.ticks_between_hashes();
        Cost {
            verifying,
            verifying_limit: self.tick_micros * BUNDLE_FUEL.per_microsecond,
            hosting: verifying
                + self.events.mean()
                + self.views.mean() / self.ticks_between_views(),
            hosting_limit: self.tick_micros * HOSTED_FUEL_PER_MICROSECOND,
            core: self.tick_micros * CORE_FUEL_PER_MICROSECOND,
            rolled_back_ticks,
        }
    }
}

impl Cost {
    fn unverifiable(&self) -> Option<String> {
        let Self { verifying, verifying_limit, .. } = self;
        (verifying > verifying_limit).then(|| {
            format!(
                "The game is too heavy to host or to verify: a tick takes {verifying} instructions \
                 on average, and the server allows {verifying_limit}. Do less in one tick, or make \
                 ticks longer."
            )
        })
    }

    pub(super) fn warning(&self) -> Option<String> {
        let Self { hosting, hosting_limit, core, .. } = self;
        (hosting > hosting_limit).then(|| {
            format!(
                "The game is too heavy to host: a tick takes {hosting} instructions on average, \
                 and should take at most {hosting_limit}. One `hosted` match would use {}% of a core \
                 or more. Play it in `mesh` or `refereed`, do less in one tick, or make ticks \
                 longer.",
                100 * hosting / core
            )
        })
    }
}

impl Mean {
    fn measure<T>(
        &mut self,
        game: &mut Host<Instance>,
        call: impl FnOnce(&mut Host<Instance>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let before = game.0.fuel_spent();
        let value = call(game)?;
        self.fuel += game.0.fuel_spent() - before;
        self.calls += 1;
        Ok(value)
    }

    fn mean(&self) -> u64 {
        self.fuel / self.calls.max(1)
    }
}
