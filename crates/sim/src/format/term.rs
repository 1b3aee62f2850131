//! Who seals which ticks of a `mesh` match.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::occupant::PackedSeat;
use super::{Header, OccupantId, Signable};
use crate::Seat;

/// Makes a seat's occupant the sealer. The header's sealer has term 0.
///
/// The issuer grants the numbers that are multiples of [`Term::GRANT`], and a sealer hands over to
/// another with the number after its own. So the higher number wins, and a grant outranks every
/// hand-over before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
// `remote` makes the derived code inherent functions, which the traits below call for JSON.
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Term {
    /// Rises from term to term.
    pub number: u32,
    /// Which of the seat's occupants seals, unless it is the starter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub occupant: Option<OccupantId>,
    /// The seat that seals.
    pub sealer: Seat,
}

impl Signable for Term {
    const DOMAIN: &str = "tickseal/1/term";
}

impl Term {
    /// Granted terms have multiples of this as their numbers.
    pub const GRANT: u32 = 1000;

    /// Term 0. Only a `mesh` match has terms.
    pub fn first(header: &Header) -> Option<Self> {
        header.sealer.map(|sealer| Self { number: 0, occupant: None, sealer })
    }

    /// Whether it takes the issuer's signature, rather than the last sealer's.
    pub fn is_grant(self) -> bool {
        self.number.is_multiple_of(Self::GRANT)
    }

    /// The occupant that seals.
    pub fn sealer_id(self) -> OccupantId {
        self.occupant.unwrap_or(self.sealer.into())
    }
}

impl Serialize for Term {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return Self::serialize(self, serializer);
        }
        (self.number, PackedSeat::new(self.sealer, self.occupant)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Term {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return Self::deserialize(deserializer);
        }
        let (number, sealer) = <(u32, PackedSeat)>::deserialize(deserializer)?;
        let (sealer, occupant) = sealer.unpack()?;
        Ok(Self { number, occupant, sealer })
    }
}
