//! How a match ends once all seats have left: the server plays on alone, so that going away voids
//! nothing.
//!
//! No input can come any more, so it does not wait for the clock. It seals those ticks only once it
//! has found the ending, and a game that has none leaves no empty ticks in its replay.

use tickseal_sim::format::{Input, MAX_TICKS, Seal};
use tickseal_sim::{Fault, Tick};

use super::game::Game;
use crate::ledger::TickSummary;
use crate::limits::{MAX_HASHED_PER_UPDATE, MAX_PLAY_OUT_TICKS, PLAY_OUT_FOR};
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;

pub(super) struct PlayOut {
    pub(super) game: Game,
    seats: usize,
    /// The last tick that is tried.
    limit: Tick,
    ending: Option<TickSummary>,
}

pub(super) enum Progress {
    Busy,
    /// The log goes as far as this ending.
    Ended(TickSummary),
    /// The game does not end by itself.
    Endless,
}

impl PlayOut {
    /// All of the `seats` must be `left` from the game's tick on.
    pub(super) fn new(game: Game, seats: usize, schedule: Schedule) -> Self {
        let ticks = schedule.ticks_in(PLAY_OUT_FOR).min(MAX_PLAY_OUT_TICKS);
        Self { limit: MAX_TICKS.min(game.tick + ticks), game, seats, ending: None }
    }

    /// Whether it adds to the log, which nothing else may then do.
    pub(super) fn is_sealing(&self) -> bool {
        self.ending.is_some()
    }

    /// Does one update's work.
    pub(super) fn advance(&mut self, log: &mut Log) -> Result<Progress, Fault> {
        if let Some(ending) = &self.ending {
            for tick in log.sealed() + 1..=ending.tick.min(log.sealed() + MAX_HASHED_PER_UPDATE) {
                log.append(&self.empty_tick(tick)).expect("a seat may always be left");
            }
            let is_sealed = log.sealed() >= ending.tick;
            return Ok(if is_sealed { Progress::Ended(ending.clone()) } else { Progress::Busy });
        }
        for tick in self.game.tick + 1..=self.game.reach(self.limit) {
            let next = self.empty_tick(tick);
            if self.game.step(next)? {
                self.ending = Some(self.game.summary()?);
                return Ok(Progress::Busy);
            }
        }
        Ok(if self.game.tick < self.limit { Progress::Busy } else { Progress::Endless })
    }

    fn empty_tick(&self, tick: Tick) -> SealedTick {
        let seal = Seal { inputs: vec![Input::Left; self.seats], tick };
        SealedTick { entries: Vec::new(), seal }
    }
}
