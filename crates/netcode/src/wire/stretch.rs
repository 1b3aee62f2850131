//! Consecutive ticks of a log, as they are sent.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{Entry, Input, Seal};

use super::Window;
use crate::Refusal;
use crate::limits::{
    ACTION_WIRE_BYTES, ADMISSION_WIRE_BYTES, MAX_ADMISSIONS, MAX_SEAL_TICKS, MAX_STRETCH_BYTES,
    MAX_STRETCH_ENTRIES, MAX_WINDOW_BYTES, MIN_WINDOW_BYTES,
};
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
    /// `entries` are those after `after`, or more of them than a stretch takes.
    pub(crate) fn new(
        (after, through): (Tick, Tick),
        seats: usize,
        input: impl Fn(Tick, usize) -> Input,
        entries: &[(Tick, Entry)],
    ) -> Option<Self> {
        let (count, bytes) = fitting(entries, MAX_STRETCH_BYTES - MIN_WINDOW_BYTES);
        // The format's limits make any one tick fit a packet.
        let through = entries.get(count).map_or(through, |it| through.min(it.0.max(after + 2) - 1));
        let room = (MAX_STRETCH_BYTES - bytes).min(MAX_WINDOW_BYTES);
        let window = Window::within(room, after, through, seats, input)?;
        let entries =
            entries[..entries.partition_point(|entry| entry.0 <= window.through())].into();
        Some(Self { window, entries })
    }

    /// Checks only their shape. What they say is for a log to check.
    pub(crate) fn into_ticks(self, seats: usize) -> Result<Vec<SealedTick>, Refusal> {
        let Self { window, mut entries } = self;
        if fitting(&entries, usize::MAX).0 < entries.len() {
            return Err(Refusal::Malformed);
        }
        let with_entries = |(tick, inputs)| SealedTick {
            entries: entries.extract_if(.., |entry| entry.0 == tick).map(|entry| entry.1).collect(),
            seal: Seal { inputs, tick },
        };
        Ok(window.rows(seats, MAX_SEAL_TICKS)?.into_iter().map(with_entries).collect())
    }
}

/// How many of `entries` a stretch takes within `max_bytes`, and the most that those need.
fn fitting(entries: &[(Tick, Entry)], max_bytes: usize) -> (usize, usize) {
    let (mut count, mut bytes, mut admissions) = (0, 0, 0);
    for (_, entry) in entries.iter().take(MAX_STRETCH_ENTRIES) {
        let size =
            entry.action().map_or(ADMISSION_WIRE_BYTES, |it| ACTION_WIRE_BYTES + it.value.len());
        admissions += usize::from(entry.admission().is_some());
        if admissions > MAX_ADMISSIONS || bytes + size > max_bytes {
            break;
        }
        (count, bytes) = (count + 1, bytes + size);
    }
    (count, bytes)
}
