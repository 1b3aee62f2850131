//! Commands whose ticks are not sealed yet.

use std::collections::BTreeMap;

use tickseal_sim::{Command, Seat, Tick};

use crate::Refusal;

/// By seat and tick. Its users bound the ticks that they put in.
#[derive(Default)]
pub(crate) struct Pending(BTreeMap<(Tick, Seat), Command>);

impl Pending {
    pub(crate) fn insert(&mut self, seat: Seat, tick: Tick, new: Command) -> Result<(), Refusal> {
        let kept = *self.0.entry((tick, seat)).or_insert(new);
        if kept == new { Ok(()) } else { Err(Refusal::Conflict) }
    }

    pub(crate) fn get(&self, seat: Seat, tick: Tick) -> Option<Command> {
        self.0.get(&(tick, seat)).copied()
    }

    pub(crate) fn forget_through(&mut self, sealed: Tick) {
        while let Some(entry) = self.0.first_entry().filter(|entry| entry.key().0 <= sealed) {
            entry.remove();
        }
    }
}
