//! Who sits in a seat, from the start or by an admission.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::header::within;
use super::{PublicKey, Signable};
use crate::{Hex, Seat, json};

/// Every occupant's id is below this.
pub const MAX_OCCUPANTS: usize = 256;

/// The longest metadata of an occupant, in bytes of JSON.
pub const MAX_METADATA_BYTES: usize = 512;

/// The longest name or user id of an occupant in format 2, in bytes. A report lists them all.
const MAX_NAME_BYTES: usize = 512;

/// The metadata of an occupant that has none.
pub const NO_METADATA: &str = "null";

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

impl Player {
    /// Stands in where nobody is known. Its key has small order, so it verifies no signature.
    #[doc(hidden)]
    pub fn nobody() -> Self {
        Self { authenticated: false, key: Hex([0; 32]), name: String::new(), user: String::new() }
    }
}

/// Names one player's stay in one seat. A starter's is the number of its seat. Those of admitted
/// players count up from the match's size, and may have gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OccupantId(pub u16);

impl OccupantId {
    /// This occupant's place in a list with one entry an id.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The id of the seat's starter.
impl From<Seat> for OccupantId {
    fn from(seat: Seat) -> Self {
        Self(seat.0.into())
    }
}

impl fmt::Display for OccupantId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "occupant {}", self.0)
    }
}

/// One player's stay in one seat. Signed by the header's issuer, it is an admission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "FlatOccupant", into = "FlatOccupant")]
pub struct Occupant {
    /// Unique within the match.
    pub id: OccupantId,
    /// Where the player sits.
    pub seat: Seat,
    /// Who it is.
    pub player: Player,
    /// What the player picked in the lobby, as JSON text.
    pub metadata: String,
}

impl Signable for Occupant {
    const DOMAIN: &str = "tickseal/1/admission";
}

impl Occupant {
    /// A player who is there from the start, and has no metadata.
    pub fn starter(seat: Seat, player: Player) -> Self {
        Self { id: seat.into(), seat, player, metadata: NO_METADATA.into() }
    }

    /// A starter of whom nothing is known, as in a plain log.
    pub fn anonymous(seat: Seat) -> Self {
        Self::starter(seat, Player::nobody())
    }

    /// The id as checkpoints and terms state it: a starter's is left out.
    pub fn admitted_id(&self) -> Option<OccupantId> {
        (self.id != self.seat.into()).then_some(self.id)
    }

    /// Says which value is outside the limits of format 2.
    pub fn check(&self) -> Result<(), String> {
        within("the length of a name", self.player.name.len(), 0..=MAX_NAME_BYTES)?;
        within("the length of a user", self.player.user.len(), 0..=MAX_NAME_BYTES)?;
        within("the length of metadata", self.metadata.len(), 0..=MAX_METADATA_BYTES)?;
        // The SDK's engine gives it to `JSON.parse`, which must never fail.
        match json::is_valid(&self.metadata) {
            true => Ok(()),
            false => Err("metadata must be a JSON value, as text".into()),
        }
    }
}

/// One player's stay in one seat.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Occupant"))]
#[serde(deny_unknown_fields)]
pub(crate) struct FlatOccupant {
    /// Whether a login vouched for `user`.
    authenticated: bool,
    /// Unique within the match. A starter's is the number of its seat.
    id: OccupantId,
    /// Signs this occupant's checkpoints.
    key: PublicKey,
    /// What the player picked in the lobby, as JSON text.
    metadata: String,
    /// What the player asked to be called. It proves nothing.
    name: String,
    /// Where the player sits.
    seat: Seat,
    /// The id under which the player logged in.
    user: String,
}

impl From<Occupant> for FlatOccupant {
    fn from(Occupant { id, seat, player, metadata }: Occupant) -> Self {
        let Player { authenticated, key, name, user } = player;
        Self { authenticated, id, key, metadata, name, seat, user }
    }
}

impl From<FlatOccupant> for Occupant {
    fn from(flat: FlatOccupant) -> Self {
        let FlatOccupant { authenticated, id, key, metadata, name, seat, user } = flat;
        Self { id, seat, player: Player { authenticated, key, name, user }, metadata }
    }
}

/// A seat and its admitted occupant as one number, for binary encodings, which cannot leave a field
/// out. As a varint a starter's is the one byte of its seat, as in version 1 of the packets.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedSeat(u32);

impl PackedSeat {
    pub(super) fn new(seat: Seat, occupant: Option<OccupantId>) -> Self {
        Self(occupant.map_or(0, |id| u32::from(id.0) + 1) << 8 | u32::from(seat.0))
    }

    pub(super) fn unpack<E: serde::de::Error>(self) -> Result<(Seat, Option<OccupantId>), E> {
        let id = (self.0 >> 8).checked_sub(1).map(u16::try_from).transpose().map_err(E::custom)?;
        Ok((Seat(self.0 as u8), id.map(OccupantId)))
    }
}
