//! The game as the server plays it: sealed ticks only, and never back.

use tickseal_sim::format::{GameId, Header, Reveal};
use tickseal_sim::{Engine, Fault, Seat, Tick};

use crate::ledger::TickSummary;
use crate::limits::{MAX_SCRIPT_STEPS_PER_UPDATE, MAX_STEPS_PER_UPDATE};
use crate::sealed_tick::SealedTick;
use crate::timeline::TickInputs;

pub(super) struct Game {
    engine: Box<dyn Engine>,
    pub(super) tick: Tick,
    result: Option<String>,
    steps_per_update: Tick,
    pub(super) takes_actions: bool,
}

impl Game {
    pub(super) fn start(
        mut engine: Box<dyn Engine>,
        header: &Header,
        reveal: Option<&Reveal>,
    ) -> Result<Self, Fault> {
        engine.init_with(&header.start(reveal)?)?;
        let steps_per_update = match header.rules.module {
            GameId::Module(_) => MAX_STEPS_PER_UPDATE,
            GameId::Script(_) => MAX_SCRIPT_STEPS_PER_UPDATE,
        };
        let takes_actions = engine.abi_version()? > 1;
        Ok(Self { engine, tick: 0, result: None, steps_per_update, takes_actions })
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

    pub(super) fn hash(&mut self) -> Result<u64, Fault> {
        self.engine.hash()
    }

    pub(super) fn view(&mut self) -> Result<Vec<u8>, Fault> {
        self.engine.view()
    }

    pub(super) fn view_for(&mut self, seat: Option<Seat>) -> Result<Option<Vec<u8>>, Fault> {
        self.engine.view_for(seat)
    }

    pub(super) fn player_view(&mut self, seat: Option<Seat>) -> Result<Option<String>, Fault> {
        self.engine.player_view(seat)
    }

    pub(super) fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.engine.events()
    }
}
