//! Which ticks get checkpoints.
//!
//! In format 1 the last tick of every interval does. In format 2 that holds for a busy interval: one
//! in which a seat's command changes, or a player comes or goes. After it the checkpoints are 1, 2,
//! 4 and so on intervals later, up to [`MAX_CHECKPOINT_GAP`] apart. This follows from the seals
//! alone, so all who have the same log sign the same ticks.

use tickseal_sim::Tick;
use tickseal_sim::format::{FORMAT_2, Header, Input, Seal};

use crate::limits::MAX_CHECKPOINT_GAP;

#[derive(Clone)]
pub(crate) struct CheckpointSchedule {
    interval: Tick,
    is_spaced_out: bool,
    /// The first tick with a change in each busy interval.
    changes: Vec<Tick>,
}

impl CheckpointSchedule {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            interval: header.rules.checkpoint_interval(),
            is_spaced_out: header.format >= FORMAT_2,
            changes: Vec::new(),
        }
    }

    /// Takes the next seal, with the inputs of the one before it, if there is one.
    pub(super) fn follow(&mut self, before: &[Input], seal: &Seal) {
        // A tab that hides changes nothing that a seat could be blamed for.
        let essence = |input: &Input| (input.command(), *input == Input::Left);
        let number = |tick: Tick| tick.div_ceil(self.interval);
        if self.is_spaced_out
            && self.changes.last().is_none_or(|&last| number(last) < number(seal.tick))
            && !before.iter().map(essence).eq(seal.inputs.iter().map(essence))
        {
            self.changes.push(seal.tick);
        }
    }

    pub(super) fn cut_back(&mut self, sealed: Tick) {
        self.changes.retain(|&tick| tick <= sealed);
    }

    /// Whether a sealed tick gets checkpoints. The last tick of the match does in any case.
    pub(crate) fn is_due(&self, tick: Tick) -> bool {
        if !tick.is_multiple_of(self.interval) {
            return false;
        }
        let earlier = &self.changes[..self.changes.partition_point(|&change| change <= tick)];
        earlier.last().is_none_or(|change| {
            let quiet = tick / self.interval - change.div_ceil(self.interval);
            quiet.is_multiple_of(MAX_CHECKPOINT_GAP)
                || quiet < MAX_CHECKPOINT_GAP && quiet.is_power_of_two()
        })
    }

    /// The first tick after `after` that gets checkpoints. If it is not sealed yet, a change may
    /// still bring it forward.
    pub(crate) fn next_after(&self, after: Tick) -> Tick {
        let mut tick = (after + 1).next_multiple_of(self.interval);
        while !self.is_due(tick) {
            tick += self.interval;
        }
        tick
    }
}
