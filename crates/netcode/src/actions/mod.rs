//! Actions: moves that are sealed exactly once and in order, however late they come.
//!
//! A page numbers its actions in its `list`, and its `outbox` offers the sealer those that the log
//! lacks. The sealer's `queue` takes an action only as the next of its occupant, so a repeat changes
//! nothing, and after a rewind the page simply offers it again. In `hosted` a page has no log, and
//! receipts tell it what is sealed.
//!
//! A reloaded page cannot be sure which numbers are free: it may have lost its list, and the sealer
//! may hold an offer of the page before it. So it first asks each sealer for a receipt. The sealer
//! drops the earlier page's offer, and says how many actions it has sealed.

mod list;
mod outbox;
mod queue;
#[cfg(test)]
mod tests;

use tickseal_sim::format::ActionError;

pub use self::list::SavedActions;
pub(crate) use self::outbox::Outbox;
pub(crate) use self::queue::{ActionQueue, Page};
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
