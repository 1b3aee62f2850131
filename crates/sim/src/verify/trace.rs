//! A run of a game that can stand in for playing it again.

use crate::format::{Entry, Start};
use crate::{Command, Engine, Fault, Presence, Setup, Tick};

/// What a game gave when it was played to its end. It holds no commands, so it says nothing about
/// any other log than the one that it was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The game's hash after some ticks, by rising tick. The last is that of its ending.
    pub hashes: Vec<(Tick, u64)>,
    /// What it ended with.
    pub result: String,
}

impl Trace {
    /// An engine that gives these answers again, and fails where it is asked for any other.
    pub fn into_engine(self) -> Box<dyn Engine> {
        Box::new(Playback { trace: self, tick: 0 })
    }
}

struct Playback {
    trace: Trace,
    tick: Tick,
}

fn not_recorded() -> Fault {
    Fault("the earlier run did not record this".into())
}

impl Engine for Playback {
    fn init(&mut self, _: &Setup<'_>) -> Result<(), Fault> {
        self.tick = 0;
        Ok(())
    }

    fn init_with(&mut self, start: &Start<'_>) -> Result<(), Fault> {
        self.init(&start.setup)
    }

    fn step(&mut self, _: &[Command], _: &[Presence]) -> Result<(), Fault> {
        self.tick += 1;
        Ok(())
    }

    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        _: &[Entry],
    ) -> Result<(), Fault> {
        self.step(commands, presence)
    }

    fn save(&mut self, _: u16) -> Result<(), Fault> {
        Err(not_recorded())
    }

    fn load(&mut self, _: u16) -> Result<(), Fault> {
        Err(not_recorded())
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        let hashes = &self.trace.hashes;
        let found = hashes.binary_search_by_key(&self.tick, |&(tick, _)| tick);
        found.map(|index| hashes[index].1).map_err(|_| not_recorded())
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        let is_over = self.trace.hashes.last().is_some_and(|&(last, _)| last == self.tick);
        Ok(is_over.then(|| self.trace.result.clone()))
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        Err(not_recorded())
    }
}
