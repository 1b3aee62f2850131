//! What a check can find.

use std::fmt;

use serde::Serialize;
use tickseal_sim::Tick;

/// A fault, and where it first shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What sort of fault it is.
    pub kind: Kind,
    /// The first bad tick. 0 is the state after `init`.
    pub tick: Tick,
    /// What happened, and what usually causes it.
    pub message: String,
}

/// The sorts of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A call trapped, passed a limit or broke the ABI.
    Trap,
    /// A step leaves no time to roll back.
    SlowStep,
    /// A call that should only read the state changes it.
    SideEffect,
    /// `load` does not bring back all that there was at `save`.
    Rollback,
    /// Two runs from one setup differ.
    Rerun,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
