//! One tick of a log.

use tickseal_sim::format::{Entry, Occupant, Seal};

/// A seal with the entries before it. They come and go together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SealedTick {
    pub(crate) entries: Vec<Entry>,
    pub(crate) seal: Seal,
}

impl SealedTick {
    /// Who takes a seat at this tick.
    pub(crate) fn newcomers(&self) -> impl Iterator<Item = &Occupant> {
        self.entries.iter().map(|Entry::Admission(admission)| &admission.body)
    }
}
