//! Commands whose ticks are not sealed yet.

use std::collections::BTreeMap;

use tickseal_sim::Tick;
use tickseal_sim::format::{Input, OccupantId};

use crate::Refusal;

/// Inputs by tick and sender. A rewind can give a tick back to a seat's earlier occupant, so the seat
/// would not say whose they are. Callers must bound the ticks that they insert.
#[derive(Clone, Default)]
pub(crate) struct Pending(BTreeMap<(Tick, OccupantId), Input>);

impl Pending {
    pub(crate) fn insert(
        &mut self,
        from: OccupantId,
        tick: Tick,
        new: Input,
    ) -> Result<(), Refusal> {
        let kept = *self.0.entry((tick, from)).or_insert(new);
        if kept == new { Ok(()) } else { Err(Refusal::Conflict) }
    }

    pub(crate) fn get(&self, from: OccupantId, tick: Tick) -> Option<Input> {
        self.0.get(&(tick, from)).copied()
    }

    pub(crate) fn forget_through(&mut self, sealed: Tick) {
        while let Some(entry) = self.0.first_entry().filter(|entry| entry.key().0 <= sealed) {
            entry.remove();
        }
    }
}
