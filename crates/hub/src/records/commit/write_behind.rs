//! Records on a single server, where the cache has the true value.
//!
//! A change is applied to the cache and sent to subscribers at once. One task commits the changes
//! in groups, and only then are their writers acknowledged.

use std::collections::HashSet;
use std::mem::take;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Notify;

use super::{Commit, NeedsRecords, ThrottledWriters};
use crate::cache::{Cache, Change};
use crate::client::Client;
use crate::limits::{MAX_UNSAVED_WRITES, Pool};
use crate::memory::Charge;
use crate::next::{Next, Wait};
use crate::outbox::Outgoing;
use crate::records::Records;
use crate::records::change::{self, Rejected, wants_ack};
use crate::records::replies::{ack_of_change, failure, whole};
use crate::refusal::Refusal;
use crate::wire::{Message, RecordAction as Action, RecordMessage};

#[derive(Default)]
pub(crate) struct WriteBehind {
    /// Notified when a client begins to wait for the next commit.
    pub(crate) wake: Arc<Notify>,
    acks: Vec<PendingAck>,
    throttled: ThrottledWriters,
}

/// An acknowledgement that is due once its change is on disk.
struct PendingAck {
    client: Client,
    /// The request, without its data.
    request: RecordMessage,
    _charge: Charge,
}

/// The changes that go into one transaction, and the clients that wait for it.
pub(crate) struct Transaction {
    pub(crate) changes: Vec<Change>,
    acks: Vec<PendingAck>,
    throttled: ThrottledWriters,
    _charges: Vec<Option<Charge>>,
}

impl WriteBehind {
    /// Whether a client is waiting for the next commit.
    pub(crate) fn is_awaited(&self) -> bool {
        !self.acks.is_empty() || !self.throttled.0.is_empty()
    }

    /// Everything that changed since the last transaction, which must have been finished.
    pub(crate) fn begin(&mut self, cache: &mut Cache) -> Transaction {
        let (changes, charges) = cache.take_changes();
        // Both lists start empty again, so that the next client to wait wakes the task again.
        let (acks, throttled) = (take(&mut self.acks), take(&mut self.throttled));
        Transaction { changes, acks, throttled, _charges: charges }
    }

    fn ack_when_saved(&mut self, client: &Client, request: &RecordMessage) {
        if !self.is_awaited() {
            self.wake.notify_one();
        }
        let request = RecordMessage {
            is_write_ack: request.is_write_ack,
            ..request.reply(&request.name, request.action())
        };
        let bytes = size_of::<PendingAck>() + request.name.len() + request.correlation_id.len();
        let charge = client.account().charge(Pool::Unsaved, bytes);
        self.acks.push(PendingAck { client: client.clone(), request, _charge: charge });
    }
}

impl Transaction {
    /// Changes that were not saved go into the next transaction, since subscribers already have
    /// them. Their writers are told that they are not on disk.
    pub(crate) fn finish(mut self, cache: &mut Cache, is_saved: bool, out: &mut Outgoing) {
        cache.finish(self.changes, is_saved);
        self.throttled.wake();
        for PendingAck { client, request, .. } in self.acks {
            let reply = match is_saved {
                true => ack_of_change(&request),
                false => failure(&request, &request.name, Refusal::NotSaved),
            };
            out.send(client.outbox(), reply);
        }
    }
}

impl Commit for WriteBehind {
    fn hold_back(&mut self, client: &Client, message: &Message) -> Option<Wait> {
        let was_awaited = self.is_awaited();
        let wait = self.throttled.add_if_over_share(client, message)?;
        if !was_awaited {
            self.wake.notify_one();
        }
        Some(wait)
    }

    fn submit(
        &mut self,
        records: &mut Records,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Result<(), NeedsRecords> {
        let (name, cache) = (&request.name, &mut records.cache);
        if !cache.is_loaded(name) {
            return Err(NeedsRecords(vec![name.clone()]));
        }
        let is_overloaded = wants_ack(request) && self.acks.len() >= MAX_UNSAVED_WRITES
            || request.action() == Action::Delete && cache.is_behind();
        let permissions = records.permissions.as_ref();
        let result = change::apply(cache, permissions, client, request, is_overloaded, now).result;
        if let Err(Rejected::Needs(other)) = result {
            return Err(NeedsRecords(vec![name.clone(), other]));
        }
        let must_ack = result.is_ok() && wants_ack(request);
        records.answer(client, request, result, now, out);
        if must_ack && records.cache.is_unsaved(name) {
            self.ack_when_saved(client, request);
        } else if must_ack {
            out.send(client.outbox(), ack_of_change(request));
        }
        Ok(())
    }

    fn load(&mut self, cache: &Cache, _: Vec<String>, held: &HashSet<String>) -> Next {
        Next::Load(cache.load_for(held))
    }

    fn create(
        &mut self,
        cache: &mut Cache,
        client: &Client,
        name: &str,
        now: Instant,
    ) -> Result<(), Refusal> {
        change::create(cache, client, name, now)
    }

    fn invalidate(&mut self, cache: &mut Cache, names: &[String]) {
        names.iter().for_each(|name| cache.invalidate(name));
    }

    fn announce_reloaded(
        &mut self,
        records: &mut Records,
        name: &str,
        out: &mut Outgoing,
    ) -> usize {
        let Some(record) = records.cache.get(name) else {
            records.announce_deletion(name, None, out);
            return 0;
        };
        records.registry.subscribers().broadcast(name, None, whole(name, record), out);
        record.data.len()
    }
}
