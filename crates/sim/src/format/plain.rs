//! The lines of a plain command log, which nobody signs.

use serde::{Deserialize, Serialize};

use super::header::within;
use super::rules::check_setup;
use super::{FORMAT_1, GameId, Occupant};
use crate::{Hex, Seat, Setup, Tick};

/// The first line of a plain log: all that the game starts from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PlainHeader {
    /// The version of the format, which is 1.
    pub format: u32,
    /// The game.
    pub module: GameId,
    /// Passed to the game as they are.
    pub options: String,
    /// The number of players.
    pub seats: u8,
    /// Seeds the game's random numbers.
    pub seed: Hex<32>,
    /// The length of a tick.
    pub tick_micros: u32,
}

impl PlainHeader {
    /// Says which value is outside the format's limits.
    pub fn check(&self) -> Result<(), String> {
        within("format", self.format, FORMAT_1..=FORMAT_1)?;
        check_setup(self.seats.into(), self.tick_micros, &self.options)
    }

    /// What the game starts from.
    pub fn setup(&self) -> Setup<'_> {
        let Self { seats, tick_micros, ref options, .. } = *self;
        Setup { seed: self.seed.0, seats: seats.into(), tick_micros, options }
    }

    /// Who plays: somebody unknown in every seat.
    #[doc(hidden)]
    pub fn starters(&self) -> Vec<Occupant> {
        Seat::all(self.seats.into()).map(Occupant::anonymous).collect()
    }
}

/// What the writer of a plain log saw after one tick.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    /// The game's result, if it is over.
    pub result: Option<String>,
    /// The game's hash, big-endian.
    pub state: Hex<8>,
    /// The last tick that was played.
    pub tick: Tick,
}
