//! One tick of a log.

use tickseal_sim::format::{Action, Entry, Occupant, Seal};

/// A seal with the entries before it. They come and go together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SealedTick {
    pub(crate) entries: Vec<Entry>,
    pub(crate) seal: Seal,
}

impl SealedTick {
    /// Who takes a seat at this tick.
    pub(crate) fn newcomers(&self) -> impl Iterator<Item = &Occupant> {
        self.entries.iter().filter_map(Entry::admission).map(|admission| &admission.body)
    }

    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.entries.iter().filter_map(Entry::action)
    }
}
