//! Commands whose ticks are not sealed yet.

use std::collections::BTreeMap;

use tickseal_sim::format::Input;
use tickseal_sim::{Seat, Tick};

use crate::Refusal;

/// Inputs by tick and seat. Callers must bound the ticks that they insert.
#[derive(Clone, Default)]
pub(crate) struct Pending(BTreeMap<(Tick, Seat), Input>);

impl Pending {
    pub(crate) fn insert(&mut self, seat: Seat, tick: Tick, new: Input) -> Result<(), Refusal> {
        let kept = *self.0.entry((tick, seat)).or_insert(new);
        if kept == new { Ok(()) } else { Err(Refusal::Conflict) }
    }

    pub(crate) fn get(&self, seat: Seat, tick: Tick) -> Option<Input> {
        self.0.get(&(tick, seat)).copied()
    }

    pub(crate) fn forget_through(&mut self, sealed: Tick) {
        while let Some(entry) = self.0.first_entry().filter(|entry| entry.key().0 <= sealed) {
            entry.remove();
        }
    }
}
