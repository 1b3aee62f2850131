//! The game as the server plays it: sealed ticks only, and never back.

use tickseal_sim::format::{GameId, Header};
use tickseal_sim::{Engine, Fault, Tick};

use crate::ledger::TickSummary;
use crate::limits::{MAX_SCRIPT_STEPS_PER_UPDATE, MAX_STEPS_PER_UPDATE};
use crate::sealed_tick::SealedTick;
use crate::timeline::TickInputs;

pub(super) struct Game {
    engine: Box<dyn Engine>,
    pub(super) tick: Tick,
    result: Option<String>,
    steps_per_update: Tick,
}

impl Game {
    pub(super) fn start(mut engine: Box<dyn Engine>, header: &Header) -> Result<Self, Fault> {
        engine.init_with(&header.setup(), &header.starters)?;
        let steps_per_update = match header.rules.module {
            GameId::Module(_) => MAX_STEPS_PER_UPDATE,
            GameId::Script(_) => MAX_SCRIPT_STEPS_PER_UPDATE,
        };
        Ok(Self { engine, tick: 0, result: None, steps_per_update })
    }

    /// How far towards `target` one update may play.
    pub(super) fn reach(&self, target: Tick) -> Tick {
        target.min(self.tick + self.steps_per_update)
    }

    /// Plays the next tick, and says whether it was the last.
    pub(super) fn step(&mut self, next: SealedTick) -> Result<bool, Fault> {
        TickInputs::new(&next.seal.inputs, next.entries).play(self.engine.as_mut())?;
        self.tick += 1;
        self.result = self.engine.result()?;
        Ok(self.result.is_some())
    }

    pub(super) fn summary(&mut self) -> Result<TickSummary, Fault> {
        Ok(TickSummary { tick: self.tick, hash: self.engine.hash()?, result: self.result.clone() })
    }

    pub(super) fn view(&mut self) -> Result<Vec<u8>, Fault> {
        self.engine.view()
    }

    pub(super) fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.engine.events()
    }
}
