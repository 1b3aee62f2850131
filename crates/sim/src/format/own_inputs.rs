//! What a seat of a `hosted` match signs.
//!
//! It never sees the log, and from the chain's hash it could work out the others' commands. So it
//! signs a hash of only what the log has of its own.

use serde::{Deserialize, Serialize};

use super::{Action, Hash, Input, OccupantId, Signable, canonical, sha256};
use crate::{Hex, Tick};

/// One thing that a log says of an occupant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnInput {
    /// One of its actions.
    Action {
        /// The SHA-256 of the value. A reloaded page may no longer have the value itself.
        digest: Hash,
        /// The action's number.
        number: u32,
        /// The tick in which it counts.
        tick: Tick,
    },
    /// Its first seal, or one in which its input differs from the last.
    Seal {
        /// The new input.
        input: Input,
        /// The seal's tick.
        tick: Tick,
    },
}

impl OwnInput {
    /// For an action that counts in `tick`.
    pub fn of_action(action: &Action, tick: Tick) -> Self {
        Self::Action { digest: sha256(action.value.as_bytes()), number: action.number, tick }
    }

    /// The tick in which it counts.
    pub fn tick(self) -> Tick {
        let (Self::Action { tick, .. } | Self::Seal { tick, .. }) = self;
        tick
    }
}

/// A hash over one occupant's [`OwnInput`]s, in the order of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnHash(Hash);

impl OwnHash {
    /// Before the first.
    pub const START: Self = Self(Hex([0; 32]));

    /// The hash with one more.
    pub fn extend(self, input: &OwnInput) -> Self {
        Self(sha256(&[&self.0.0, canonical(input).as_bytes()].concat()))
    }
}

/// An occupant's statement that up to `tick` the log gives it no command or action that it did not
/// send. Each takes the place of the earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnInputs {
    /// Of its inputs up to and including `tick`.
    pub hash: OwnHash,
    /// Who signs.
    pub occupant: OccupantId,
    /// The last tick that it covers.
    pub tick: Tick,
}

impl Signable for OwnInputs {
    const DOMAIN: &str = "tickseal/1/inputs";
}
