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

pub(crate) use self::outbox::Outbox;
pub(crate) use self::queue::{ActionQueue, Page};
