//! The statements that seats and the sealer sign.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::occupant::PackedSeat;
use super::{Chain, Hash, OccupantId, Signable};
use crate::{Hex, Seat, Tick};

/// An occupant's or the server's statement of the log and the game's state after one tick.
///
/// With a result it is its signer's ending. At a tick for which the occupant has left, it is the
/// occupant's departure. Nobody signs anything after either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
// `remote` makes the derived code inherent functions, which the traits below call for JSON.
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Checkpoint {
    /// The chain up to and including `tick`.
    pub chain: Chain,
    /// Which of the seat's occupants signs, unless it is the starter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occupant: Option<OccupantId>,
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

impl Checkpoint {
    /// The occupant that it names, or `None` for the issuer.
    pub fn signer(&self) -> Option<OccupantId> {
        self.seat.map(|seat| self.occupant.unwrap_or(seat.into()))
    }
}

impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return Self::serialize(self, serializer);
        }
        let Self { chain, occupant, result, seat, state, term, tick } = self;
        let signer = seat.map(|seat| PackedSeat::new(seat, *occupant));
        (chain, result, signer, state, term, tick).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Self::deserialize(deserializer);
        }
        let (chain, result, signer, state, term, tick) = Deserialize::deserialize(deserializer)?;
        let (seat, occupant) = Option::map(signer, PackedSeat::unpack).transpose()?.unzip();
        Ok(Self { chain, occupant: occupant.flatten(), result, seat, state, term, tick })
    }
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
