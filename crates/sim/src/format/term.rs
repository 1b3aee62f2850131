//! Who seals which ticks of a `mesh` match.

use serde::{Deserialize, Serialize};

use super::{Header, Signable, Signed};
use crate::Seat;

/// Makes a seat the sealer. The header's sealer has term 0.
///
/// The issuer grants the numbers that are multiples of [`Term::GRANT`], and a sealer hands over to
/// another seat with the number after its own. So the higher number wins, and a grant outranks
/// every hand-over before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// Rises from term to term.
    pub number: u32,
    /// Who seals.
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
        header.sealer.map(|sealer| Self { number: 0, sealer })
    }

    /// Whether it takes the issuer's signature, rather than the last sealer's.
    pub fn is_grant(self) -> bool {
        self.number.is_multiple_of(Self::GRANT)
    }
}

impl Signed<Term> {
    /// Whether this term may come next after `previous`.
    pub fn follows(&self, previous: Term, header: &Header) -> bool {
        let Term { number, sealer } = self.body;
        let signer = (!self.body.is_grant()).then_some(previous.sealer);
        number > previous.number
            && (signer.is_none() || number - 1 == previous.number && sealer != previous.sealer)
            && sealer.index() < header.seats.len()
            && header.was_signed(signer, self)
    }
}
