//! Why an action is refused to its own player.

use tickseal_sim::format::ActionError;

use crate::limits::MAX_WAITING_ACTIONS;

/// Why a player's action will not count. The match goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ActError {
    /// The match has format 1, or its game has ABI 1.
    #[error("this match takes no actions: its game, its server or a player's page is too old")]
    Unsupported,
    /// A watcher has no seat.
    #[error("a watcher cannot act")]
    NoSeat,
    /// The action breaks a rule of the format.
    #[error("the action is refused: {0}")]
    Invalid(ActionError),
    /// Too many of this player's actions have yet to count.
    #[error("{MAX_WAITING_ACTIONS} actions are waiting already: await one before the next")]
    TooMany,
    /// The match has ended, or this player is leaving it.
    #[error("the match is over for this player")]
    Over,
}
