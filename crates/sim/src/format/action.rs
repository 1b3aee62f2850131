//! Moves that are sealed exactly once, and the limits on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{OccupantId, canonical};
use crate::{Seat, Tick, json};

/// The longest value of an action, in bytes of JSON.
pub const MAX_ACTION_BYTES: usize = 4096;

/// How deep a value's arrays and objects may be nested. Parsers recurse, each with its own stack.
pub const MAX_ACTION_DEPTH: usize = 64;

/// The most actions in one tick.
pub const MAX_TICK_ACTIONS: usize = 64;

/// The most bytes of values in one tick, so that a tick always fits a packet.
pub const MAX_TICK_ACTION_BYTES: usize = 8192;

/// The most that one occupant's actions may take of a replay, by [`Action::line_bytes`].
pub const MAX_OCCUPANT_ACTION_BYTES: usize = 2 << 20;

/// The same for all occupants of one seat, so that leaving and coming back cannot fill the log.
pub const MAX_SEAT_ACTION_BYTES: usize = 3 << 20;

/// A move, a chat line or a purchase. It is not signed: checkpoints cover it, through the chain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "SealedAction"))]
#[serde(deny_unknown_fields)]
pub struct Action {
    /// Counts its occupant's actions, from 1.
    pub number: u32,
    /// Who sent it.
    pub occupant: OccupantId,
    /// Where that occupant sits.
    pub seat: Seat,
    /// One JSON value, as text.
    pub value: String,
}

/// Why an action does not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ActionError {
    /// See [`MAX_ACTION_BYTES`].
    #[error("its value has more than {MAX_ACTION_BYTES} bytes")]
    TooLarge,
    /// The value is not one JSON value.
    #[error("its value is not JSON")]
    NotJson,
    /// See [`MAX_ACTION_DEPTH`].
    #[error("its value is nested more than {MAX_ACTION_DEPTH} deep")]
    TooDeep,
    /// The seat is empty, or another occupant's.
    #[error("its occupant does not have that seat")]
    NotSeated,
    /// It repeats an action, or skips one.
    #[error("its number is not the next of its occupant")]
    OutOfOrder,
    /// It may fit a later tick.
    #[error(
        "a tick has at most {MAX_TICK_ACTIONS} actions and {MAX_TICK_ACTION_BYTES} bytes of values"
    )]
    TickFull,
    /// See [`MAX_OCCUPANT_ACTION_BYTES`] and [`MAX_SEAT_ACTION_BYTES`].
    #[error("its occupant or its seat has used up its total for the match")]
    TotalUsed,
    /// The seal has the seat as `left`.
    #[error("its occupant has left")]
    HasLeft,
}

impl Action {
    /// Whether `value` may be an action's.
    pub fn check_value(value: &str) -> Result<(), ActionError> {
        if value.len() > MAX_ACTION_BYTES {
            Err(ActionError::TooLarge)
        } else if !json::is_valid(value) {
            Err(ActionError::NotJson)
        } else if json::depth(value) > MAX_ACTION_DEPTH {
            Err(ActionError::TooDeep)
        } else {
            Ok(())
        }
    }

    /// The length of its line in canonical form, with the line feed.
    pub fn line_bytes(&self) -> usize {
        canonical(self).len() + "{\"action\":}\n".len()
    }
}

/// Counts the actions in a chain, and holds them to their limits. It knows nothing of who is seated.
#[derive(Clone, Debug, Default)]
pub(super) struct ActionCounter {
    /// For each of an occupant's actions: its tick, and the bytes of the lines up to it.
    totals: BTreeMap<OccupantId, Vec<(Tick, u32)>>,
    newest: TickActions,
}

#[derive(Clone, Debug, Default)]
struct TickActions {
    tick: Tick,
    seats: Vec<Seat>,
    value_bytes: usize,
}

impl ActionCounter {
    /// Counts `action` for the seal of `tick`, if its line has at most `bytes_left`.
    pub(super) fn add(
        &mut self,
        action: &Action,
        tick: Tick,
        bytes_left: usize,
    ) -> Result<(), ActionError> {
        Action::check_value(&action.value)?;
        if action.number != self.count(action.occupant) + 1 {
            return Err(ActionError::OutOfOrder);
        }
        let line_bytes = action.line_bytes();
        if line_bytes > bytes_left {
            return Err(ActionError::TotalUsed);
        }
        if self.newest.tick != tick {
            self.newest = TickActions { tick, ..TickActions::default() };
        }
        let value_bytes = self.newest.value_bytes + action.value.len();
        if self.newest.seats.len() == MAX_TICK_ACTIONS || value_bytes > MAX_TICK_ACTION_BYTES {
            return Err(ActionError::TickFull);
        }
        self.newest.seats.push(action.seat);
        self.newest.value_bytes = value_bytes;
        let total = self.bytes(action.occupant) + line_bytes;
        self.totals.entry(action.occupant).or_default().push((tick, total as u32));
        Ok(())
    }

    /// Forgets the actions of the ticks after `after`.
    pub(super) fn cut_back(&mut self, after: Tick) {
        for totals in self.totals.values_mut() {
            totals.truncate(totals.partition_point(|&(tick, _)| tick <= after));
        }
        if self.newest.tick > after {
            self.newest = TickActions::default();
        }
    }

    /// The seats that act in `tick`, if no later tick has an action.
    pub(super) fn actors(&self, tick: Tick) -> &[Seat] {
        if self.newest.tick == tick { &self.newest.seats } else { &[] }
    }

    pub(super) fn count(&self, occupant: OccupantId) -> u32 {
        self.of(occupant).len() as u32
    }

    pub(super) fn tick(&self, occupant: OccupantId, number: u32) -> Option<Tick> {
        self.of(occupant).get(number.checked_sub(1)? as usize).map(|&(tick, _)| tick)
    }

    pub(super) fn bytes(&self, occupant: OccupantId) -> usize {
        self.of(occupant).last().map_or(0, |&(_, bytes)| bytes as usize)
    }

    fn of(&self, occupant: OccupantId) -> &[(Tick, u32)] {
        self.totals.get(&occupant).map_or(&[], Vec::as_slice)
    }
}
