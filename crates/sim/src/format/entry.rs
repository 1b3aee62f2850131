//! What the chain holds between two seals, besides terms.

use serde::{Deserialize, Serialize};

use super::{Action, Occupant, Signed};

/// The game gets it with the next seal. A tick's admissions come before its actions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    /// A player takes a seat.
    Admission(Signed<Occupant>),
    /// A player acts.
    Action(Action),
}

impl Entry {
    /// The admission, if this is one.
    pub fn admission(&self) -> Option<&Signed<Occupant>> {
        match self {
            Self::Admission(admission) => Some(admission),
            Self::Action(_) => None,
        }
    }

    /// The action, if this is one.
    pub fn action(&self) -> Option<&Action> {
        match self {
            Self::Action(action) => Some(action),
            Self::Admission(_) => None,
        }
    }
}
