//! Consecutive ticks of a log, as they are sent.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{Entry, Input, Seal};

use super::Window;
use crate::Refusal;
use crate::limits::{MAX_ADMISSIONS, MAX_SEAL_TICKS};
use crate::sealed_tick::SealedTick;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Stretch {
    /// A column for each seat.
    pub(crate) window: Window,
    /// Each with the tick of the seal that it precedes.
    pub(crate) entries: Vec<(Tick, Entry)>,
}

impl Stretch {
    /// The ticks after `after` and through `through`, or as many of them as one packet takes.
    /// `entries` are those after `after`.
    pub(crate) fn new(
        (after, through): (Tick, Tick),
        seats: usize,
        input: impl Fn(Tick, usize) -> Input,
        entries: &[(Tick, Entry)],
    ) -> Option<Self> {
        let through = entries.get(MAX_ADMISSIONS).map_or(through, |entry| through.min(entry.0 - 1));
        let window = Window::new(after, through, seats, input)?;
        let entries =
            entries[..entries.partition_point(|entry| entry.0 <= window.through())].into();
        Some(Self { window, entries })
    }

    /// Checks only their shape. What they say is for a log to check.
    pub(crate) fn into_ticks(self, seats: usize) -> Result<Vec<SealedTick>, Refusal> {
        let Self { window, mut entries } = self;
        let with_entries = |(tick, inputs)| SealedTick {
            entries: entries.extract_if(.., |entry| entry.0 == tick).map(|entry| entry.1).collect(),
            seal: Seal { inputs, tick },
        };
        Ok(window.rows(seats, MAX_SEAL_TICKS)?.into_iter().map(with_entries).collect())
    }
}
