//! The game as the server plays it: sealed ticks only, and never back.

use tickseal_sim::replay::{Header, Input};
use tickseal_sim::{Engine, Fault, Tick};

use super::LoadGame;
use crate::ledger::TickSummary;
use crate::timeline::TickInputs;

pub(super) struct Game {
    engine: Box<dyn Engine>,
    pub(super) tick: Tick,
    result: Option<String>,
}

impl Game {
    pub(super) fn start(load: LoadGame, header: &Header) -> Result<Self, Fault> {
        let mut engine = load()?;
        engine.init(&header.setup())?;
        Ok(Self { engine, tick: 0, result: None })
    }

    /// Plays the next tick, and says whether it was the last.
    pub(super) fn step(&mut self, inputs: &[Input]) -> Result<bool, Fault> {
        let TickInputs { commands, presence } = inputs.into();
        self.engine.step(&commands, &presence)?;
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
}
