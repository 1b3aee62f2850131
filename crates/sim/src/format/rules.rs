//! What is played, and how.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::GameId;
use super::header::within;
use crate::{Seat, Tick};

pub(crate) const TICK_MICROS: RangeInclusive<u32> = 4_000..=1_000_000;
pub(crate) const DEADLINE_MS: RangeInclusive<u32> = 20..=4_000;
pub(crate) const MAX_OPTIONS_BYTES: usize = 4096;

/// What [`Rules::leave_after_ms`] may be.
pub const LEAVE_AFTER_MS: RangeInclusive<u32> = 1_000..=3_600_000;

/// When a silent seat has left, unless the rules say otherwise.
pub const DEFAULT_LEAVE_AFTER_MS: u32 = 60_000;

/// In `hosted`, an idle page's last command holds for this long and then for the deadline.
pub const IDLE_PAUSE_MS: u32 = 2500;

/// Who seals and who simulates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// One of the players seals, and every browser simulates.
    Mesh,
    /// The server seals, and every browser simulates.
    Refereed,
    /// The server seals and simulates, and the browsers draw its snapshots.
    Hosted,
}

/// What is played, and how. A room's creator chooses these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rules {
    /// How long after a tick's time the sealer waits for a command.
    pub deadline_ms: u32,
    /// How long a seat may be silent before it has left: a minute by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub leave_after_ms: Option<u32>,
    /// Who seals and who simulates.
    pub mode: Mode,
    /// The SHA-256 of a game module, or `script:NAME` for a TypeScript game.
    pub module: GameId,
    /// Passed to the game as they are.
    pub options: String,
    /// Keeps the seed and the log from everybody until the match has ended. Only in `hosted`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub secret: bool,
    /// The length of a tick.
    pub tick_micros: u32,
}

impl Rules {
    /// Says which value is outside the format's limits, for a match of `seats` players.
    pub fn check(&self, seats: usize) -> Result<(), String> {
        check_setup(seats, self.tick_micros, &self.options)?;
        within("deadlineMs", self.deadline_ms, DEADLINE_MS)?;
        if self.secret && self.mode != Mode::Hosted {
            let cause = "in the others every browser runs the game, and so sees all of it";
            return Err(format!("secret needs the mode hosted: {cause}"));
        }
        within("leaveAfterMs", self.leave_after_ms(), LEAVE_AFTER_MS)
    }

    /// How long a seat may be silent before it has left.
    pub fn leave_after_ms(&self) -> u32 {
        self.leave_after_ms.unwrap_or(DEFAULT_LEAVE_AFTER_MS)
    }

    /// The ticks from one checkpoint to the next: about a second's worth.
    pub fn checkpoint_interval(&self) -> Tick {
        ((1_000_000 + self.tick_micros / 2) / self.tick_micros.max(1)).max(1)
    }
}

pub(super) fn check_setup(seats: usize, tick_micros: u32, options: &str) -> Result<(), String> {
    within("the number of seats", seats, 1..=Seat::MAX_COUNT)?;
    within("tickMicros", tick_micros, TICK_MICROS)?;
    within("the length of options", options.len(), 0..=MAX_OPTIONS_BYTES)
}
