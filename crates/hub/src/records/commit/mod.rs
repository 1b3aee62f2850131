//! How records commit: the one place where a single server's records differ from a cluster's.
//!
//! Every change is authorized and applied by `change::apply`, and answered by `Records::answer`.
//! What differs is when the database comes in:
//!
//! ```text
//! WriteBehind    apply to the cache  ->  answer  ->  commit  ->  acknowledge
//! WriteThrough   apply to locked rows  ->  commit  ->  answer and acknowledge
//! ```
//!
//! Neither form does I/O. The tasks in `storage` do that for them.

mod write_behind;
mod write_through;

use std::any::Any;
use std::collections::HashSet;
use std::time::Instant;

use tokio::sync::oneshot;

use super::{Records, is_change};
use crate::cache::Cache;
use crate::client::{Client, ClientId};
use crate::limits::Pool;
use crate::next::{Next, Wait, Waiter};
use crate::outbox::Outgoing;
use crate::refusal::Refusal;
use crate::wire::{Message, RecordAction, RecordMessage};
pub(crate) use write_behind::WriteBehind;
pub(crate) use write_through::{Draft, WriteThrough};

/// These records must be in memory before the change is submitted again.
pub(crate) struct NeedsRecords(pub(crate) Vec<String>);

pub(crate) trait Commit: Any + Send {
    /// Makes a message of any topic wait for earlier writes, if it must.
    fn hold_back(&mut self, client: &Client, message: &Message) -> Option<Wait>;

    /// Takes a write or a deletion that has not been authorized yet, and answers it now or later.
    fn submit(
        &mut self,
        records: &mut Records,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Result<(), NeedsRecords>;

    /// Starts to load `names`, which are among the records that the message has `held`.
    fn load(&mut self, cache: &Cache, names: Vec<String>, held: &HashSet<String>) -> Next;

    /// The records that `request` reads, and that must be loaded even if they are in memory.
    fn untrusted_reads(&self, _request: &RecordMessage) -> Vec<String> {
        Vec::new()
    }

    /// Starts to create the absent records that a subscription opens, if that takes a commit.
    fn create_ahead(
        &mut self,
        _records: &Records,
        _client: &Client,
        _request: &RecordMessage,
        _is_retry: bool,
    ) -> Option<Wait> {
        None
    }

    /// Creates a record that is still absent when its subscription is carried out.
    fn create(
        &mut self,
        cache: &mut Cache,
        client: &Client,
        name: &str,
        now: Instant,
    ) -> Result<(), Refusal>;

    /// For a notify: makes the next [`Commit::load`] of these records go to the database.
    fn invalidate(&mut self, _cache: &mut Cache, _names: &[String]) {}

    /// For a notify: gets a reloaded record to its subscribers. Returns the bytes sent to each.
    fn announce_reloaded(&mut self, records: &mut Records, name: &str, out: &mut Outgoing)
    -> usize;

    /// Forgets a client. The changes that it has submitted are carried out all the same.
    fn disconnect(&mut self, _client: ClientId) {}
}

impl dyn Commit {
    pub(crate) fn downcast<C: Commit>(&mut self) -> &mut C {
        let commit: &mut dyn Any = self;
        commit.downcast_mut().expect("a hub starts only the tasks of its own form of commit")
    }
}

/// Writers whose address has used its share of the memory for unsaved writes. Making them wait for
/// a commit slows the address down to the speed of the database, so that its writes neither fill
/// memory nor lengthen the commits that other clients wait for.
#[derive(Default)]
struct ThrottledWriters(Vec<Waiter>);

impl ThrottledWriters {
    fn add_if_over_share(&mut self, client: &Client, message: &Message) -> Option<Wait> {
        let Message::Record(request) = message else { return None };
        let writes = is_change(request) || request.action() == RecordAction::SubscribeCreateAndRead;
        if !writes || client.account().check(Pool::Unsaved, 1).is_ok() {
            return None;
        }
        let (waiter, wait) = oneshot::channel();
        self.0.push(waiter);
        Some(wait)
    }

    fn wake(&mut self) {
        for waiter in std::mem::take(&mut self.0) {
            // Its connection may have closed.
            _ = waiter.send(Ok(()));
        }
    }
}
