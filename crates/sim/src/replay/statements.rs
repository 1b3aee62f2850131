//! Checkpoints and terms, and the chain that they are about.

use serde::{Deserialize, Serialize};

use super::{Header, Seal, Signable, Signed};
use crate::{Hex, Seat, Tick, format};

/// A hash over a header, and every term and seal up to some tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chain(format::Chain);

impl Chain {
    /// The chain at tick 0.
    pub fn start(header: &Header) -> Self {
        Self(format::Chain::start_with(header))
    }

    /// The chain one tick later.
    pub fn extend(self, seal: &Seal) -> Self {
        Self(self.0.extend(seal))
    }

    /// The chain that the first seal of `term` extends.
    pub fn open(self, term: &Term) -> Self {
        Self(self.0.open(&term.widen()))
    }
}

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
    const DOMAIN: &str = format::Checkpoint::DOMAIN;
}

impl Checkpoint {
    /// For a checkpoint that no admitted occupant signed.
    pub(super) fn narrow(checkpoint: format::Checkpoint) -> Self {
        let format::Checkpoint { chain, result, seat, state, term, tick, .. } = checkpoint;
        Self { chain: Chain(chain), result, seat, state, term, tick }
    }
}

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
    const DOMAIN: &str = format::Term::DOMAIN;
}

impl Term {
    /// Granted terms have multiples of this as their numbers.
    pub const GRANT: u32 = format::Term::GRANT;

    /// Term 0. Only a `mesh` match has terms.
    pub fn first(header: &Header) -> Option<Self> {
        header.sealer.map(|sealer| Self { number: 0, sealer })
    }

    /// Whether it takes the issuer's signature, rather than the last sealer's.
    pub fn is_grant(self) -> bool {
        self.widen().is_grant()
    }

    fn widen(self) -> format::Term {
        format::Term { number: self.number, occupant: None, sealer: self.sealer }
    }

    /// For a term whose sealer is a starter.
    pub(super) fn narrow(format::Term { number, sealer, .. }: format::Term) -> Self {
        Self { number, sealer }
    }
}

impl Signed<Term> {
    /// Whether this term may come next after `previous`.
    pub fn follows(&self, previous: Term, header: &Header) -> bool {
        header.roster().may_follow(previous.widen(), &super::convert(self.clone(), Term::widen))
    }
}
