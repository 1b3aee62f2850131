//! The statements that seats and the sealer sign.

use serde::{Deserialize, Serialize};

use super::{Chain, Hash, Signable};
use crate::{Hex, Seat, Tick};

/// A seat's or the server's statement of the log and the game's state after one tick.
///
/// With a result it is the seat's ending. At a tick for which the seat has left, it is the seat's
/// departure. A seat signs nothing after either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    /// The chain up to and including `tick`.
    pub chain: Chain,
    /// The game's result, if it is over.
    pub result: Option<String>,
    /// Who signs. `None` is the header's issuer, in the modes in which it seals.
    pub seat: Option<Seat>,
    /// The game's hash, big-endian.
    pub state: Hex<8>,
    /// The term that sealed `tick`. The header's sealer has term 0.
    pub term: u32,
    /// The last tick that was played.
    pub tick: Tick,
}

impl Signable for Checkpoint {
    const DOMAIN: &str = "tickseal/1/checkpoint";
}

/// The sealer's last statement, whose digest covers every line before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Close {
    /// The SHA-256 of those lines in canonical form, each with its line feed.
    pub digest: Hash,
    /// The last tick of the match.
    pub tick: Tick,
}

impl Signable for Close {
    const DOMAIN: &str = "tickseal/1/close";
}
