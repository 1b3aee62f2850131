//! The rules and players of a match, fixed before it starts.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{GameId, MatchId, PublicKey, SecretKey, Signable, Signed};
use crate::{Hex, Seat, Setup, Tick};

pub(crate) const TICK_MICROS: RangeInclusive<u32> = 4_000..=1_000_000;
pub(crate) const DEADLINE_MS: RangeInclusive<u32> = 20..=4_000;
pub(crate) const MAX_OPTIONS_BYTES: usize = 4096;
/// JavaScript and `jq` keep integers intact up to here.
const MAX_INTEGER: u64 = (1 << 53) - 1;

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
    /// Who seals and who simulates.
    pub mode: Mode,
    /// The SHA-256 of a game module, or `script:NAME` for a TypeScript game.
    pub module: GameId,
    /// Passed to the game as they are.
    pub options: String,
    /// The length of a tick.
    pub tick_micros: u32,
}

impl Rules {
    /// Says which value is outside the format's limits, for a match of `seats` players.
    pub fn check(&self, seats: usize) -> Result<(), String> {
        check_setup(seats, self.tick_micros, &self.options)?;
        within("deadlineMs", self.deadline_ms, DEADLINE_MS)
    }

    /// The ticks from one checkpoint to the next: about a second's worth.
    pub fn checkpoint_interval(&self) -> Tick {
        ((1_000_000 + self.tick_micros / 2) / self.tick_micros.max(1)).max(1)
    }
}

/// Who is in a seat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Player {
    /// Whether a login vouched for `user`.
    pub authenticated: bool,
    /// Signs this seat's checkpoints.
    pub key: PublicKey,
    /// What the player asked to be called. It proves nothing.
    pub name: String,
    /// The id under which the player logged in.
    pub user: String,
}

/// The first line of a replay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Header {
    /// The [version](super::FORMAT) of the replay's format.
    pub format: u32,
    /// The key that signs this header.
    pub issuer: PublicKey,
    /// Names the match.
    #[serde(rename = "match")]
    pub match_id: MatchId,
    /// What is played, and how.
    pub rules: Rules,
    /// In `mesh`, the seat that seals first. In the other modes there is none: the issuer seals.
    pub sealer: Option<Seat>,
    /// The players, by seat.
    pub seats: Vec<Player>,
    /// Seeds the game's random numbers.
    pub seed: Hex<32>,
    /// The time of tick 0 on the issuer's clock, in Unix milliseconds.
    pub start_ms: u64,
}

impl Signable for Header {
    const DOMAIN: &str = "tickseal/1/header";
}

impl Header {
    /// Says which value is outside the format's limits.
    pub fn check(&self) -> Result<(), String> {
        within("format", self.format, super::FORMAT..=super::FORMAT)?;
        self.rules.check(self.seats.len())?;
        if self.sealer.is_some() != (self.rules.mode == Mode::Mesh) {
            return Err("sealer is a seat in the mode mesh, and null in the others".into());
        }
        within("sealer", self.sealer.map_or(0, Seat::index), 0..=self.seats.len() - 1)?;
        within("startMs", self.start_ms, 0..=MAX_INTEGER)
    }

    /// Signs the header with the key that it names as its issuer.
    pub fn sign(self, issuer: &SecretKey) -> Signed<Self> {
        let match_id = self.match_id;
        Signed::new(self, match_id, issuer)
    }

    /// What the game starts from.
    pub fn setup(&self) -> Setup<'_> {
        let Rules { tick_micros, ref options, .. } = self.rules;
        Setup { seed: self.seed.0, seats: self.seats.len(), tick_micros, options }
    }

    /// Whether `signer`, a seat or else the issuer, signed `signed` for this match.
    pub fn was_signed<T: Signable>(&self, signer: Option<Seat>, signed: &Signed<T>) -> bool {
        let key = match signer {
            Some(seat) => self.seats.get(seat.index()).map(|player| &player.key),
            None => Some(&self.issuer),
        };
        key.is_some_and(|key| signed.is_by(key, self.match_id))
    }
}

impl Signed<Header> {
    /// Whether the key that the header names as its issuer signed it.
    pub fn is_by_issuer(&self) -> bool {
        self.is_by(&self.body.issuer, self.body.match_id)
    }
}

pub(super) fn check_setup(seats: usize, tick_micros: u32, options: &str) -> Result<(), String> {
    within("the number of seats", seats, 1..=Seat::MAX_COUNT)?;
    within("tickMicros", tick_micros, TICK_MICROS)?;
    within("the length of options", options.len(), 0..=MAX_OPTIONS_BYTES)
}

pub(super) fn within<T>(what: &str, value: T, range: RangeInclusive<T>) -> Result<(), String>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err(format!("{what} is {value}, and must be from {} to {}", range.start(), range.end()))
}
