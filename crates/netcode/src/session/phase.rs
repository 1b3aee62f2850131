//! How far a session has come.

use crate::{MatchTime, Outcome};

/// ```text
/// Playing ──signs its ending or departure──▶ SignedOff ──▶ Ended
///    │ ▲                                         │           ▲
///    │ └────── a new term drops that tick ───────┘           │
///    └─────── dropped, cut off, or the game fails ───────────┘
/// ```
pub(super) enum Phase {
    /// The seat sends commands and runs the game. So does a newcomer that waits for its seat.
    Playing,
    /// The seat has signed its last checkpoint. It waits for the close, or for the sealer to
    /// acknowledge its departure.
    SignedOff { since: MatchTime },
    /// The session only answers peers that still lack something.
    Ended(Outcome),
}

impl Phase {
    pub(super) fn is_playing(&self) -> bool {
        matches!(self, Self::Playing)
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self, Self::Ended(_))
    }

    pub(super) fn signed_off_since(&self) -> Option<MatchTime> {
        if let Self::SignedOff { since } = self { Some(*since) } else { None }
    }
}
