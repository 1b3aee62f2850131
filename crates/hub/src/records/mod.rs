//! Records: versioned JSON documents that outlive their subscribers.
//!
//! Writes and deletions come in through `commit`. Any other message gets to [`Records::receive`]
//! once it is authorized, and so with its records in memory.

mod change;
pub(crate) mod commit;
mod read;
mod replies;
mod resync;

use std::time::Instant;

use tickseal_store::AgedRecord;

use crate::cache::{Cache, Retention};
use crate::client::{Client, ClientId, Sdk};
use crate::cluster::{ClusterLink, RECORD};
use crate::limits::{LARGE_READ_BYTES, Limits, Pool, TIMEOUTS_PER_TICK, is_valid_name};
use crate::listening::{ListenRequest, ListenTopic, ListenerOrder, Registry};
use crate::next::Next;
use crate::outbox::Outgoing;
use crate::permissions::Permissions;
use crate::subscriptions::Subscriptions;
use crate::wire::{ParserAction, RecordAction as Action, RecordKind, RecordMessage};
use commit::Commit;
pub(crate) use replies::refuse_unloaded;
use replies::{about, whole};
use resync::PendingResyncs;

pub(crate) struct Records {
    pub(crate) cache: Cache,
    pub(crate) registry: Registry,
    /// The rules of every topic. They are kept with the cache, whose records they read.
    pub(crate) permissions: Option<Permissions>,
    resyncs: PendingResyncs,
}

impl Records {
    pub(crate) fn new(
        limits: Limits,
        retention: Retention,
        permissions: Option<Permissions>,
        order: ListenerOrder,
        cluster: &ClusterLink,
    ) -> Self {
        let subscribers = Subscriptions::of_records(limits.subscriptions);
        Self {
            cache: Cache::new(limits, retention, cluster.channel_watcher(RECORD)),
            registry: Registry::new(ListenTopic::Records, subscribers, order, cluster),
            permissions,
            resyncs: PendingResyncs::default(),
        }
    }

    /// With [`Next::Continue`], `request` is left holding the names that are still to do.
    pub(crate) fn receive(
        &mut self,
        commit: &mut dyn Commit,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        let (pattern, name) = (&request.name, &request.subscription);
        match (request.action().kind(), request.action()) {
            (RecordKind::Subscribe, _) => return self.subscribe(commit, client, request, now, out),
            (RecordKind::Read, _) => self.read(client, request, now, out),
            (RecordKind::Notify, _) => return self.notify(commit, request, out),
            (_, Action::Unsubscribe) => self.unsubscribe(client, request, out),
            (_, Action::Listen) => {
                let request = std::mem::take(request);
                return Next::Listen(ListenRequest::new(ListenTopic::Records, client, request));
            }
            (_, Action::Unlisten) => self.registry.unlisten(client, request, now, out),
            (_, Action::ListenAccept) => self.registry.accept(client, pattern, name, out),
            (_, Action::ListenReject) => self.registry.reject(client, pattern, name, now, out),
            _ => out.send(client.outbox(), ParserAction::UnknownAction.refusal()),
        }
        Next::Nothing
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, out: &mut Outgoing) {
        self.registry.handle_timeout(now, out);
        for _ in 0..TIMEOUTS_PER_TICK {
            let Some(name) = self.cache.first_expired(now) else { break };
            self.cache.remove(&name, now);
            self.announce_deletion(&name, None, out);
        }
        self.resyncs.send_due(now, |client, name| {
            if let Some(record) = self.cache.get(name)
                && self.registry.subscribers().holds(name, client.id())
            {
                let mut message = whole(name, record);
                if client.sdk() == Sdk::Before5_2 {
                    message.set_action(Action::VersionExists);
                }
                out.send(client.outbox(), message);
                return record.data.len();
            }
            0
        });
    }

    /// Deletes a record that the database says has outlived its lifetime, unless it has just been
    /// written again.
    pub(crate) fn expire(&mut self, aged: &AgedRecord, now: Instant, out: &mut Outgoing) {
        if !self.cache.is_unsaved(&aged.name) {
            self.cache.hold(&aged.name);
            self.cache.remove_stored(&aged.name, aged.bytes, now);
            self.announce_deletion(&aged.name, None, out);
            self.cache.release(&aged.name);
        }
    }

    pub(crate) fn disconnect(&mut self, id: ClientId, now: Instant, out: &mut Outgoing) {
        self.resyncs.forget(id);
        for name in self.registry.disconnect(id, now, out) {
            self.end_subscription(&name);
        }
    }

    /// Releases a record that has lost a subscriber, and charges it to the oldest one that is left.
    fn end_subscription(&mut self, name: &str) {
        if let Some(oldest) = self.registry.subscribers().holders(name).next() {
            self.cache.charge_to(name, oldest.account());
        }
        self.cache.release(name);
    }

    /// Whether the answer would be large, while the client's address has little room for output.
    /// An HTTP request does not wait, since its own answers may be what takes the room.
    pub(crate) fn must_wait_for_readers(&self, client: &Client, request: &RecordMessage) -> bool {
        let names = match request.action() {
            Action::SubscribeAndRead | Action::SubscribeCreateAndRead => &request.names[..],
            Action::Read => std::slice::from_ref(&request.name),
            _ => return false,
        };
        let sizes = names.iter().filter_map(|name| Some(self.cache.get(name)?.data.len()));
        client.account().check_headroom(Pool::Output).is_err()
            && sizes.sum::<usize>() > LARGE_READ_BYTES
            && client.outbox().has_socket()
    }

    /// Tells the subscribers of a record that is gone, which ends their subscriptions.
    fn announce_deletion(&mut self, name: &str, deleter: Option<ClientId>, out: &mut Outgoing) {
        let subscribers = self.registry.subscribers();
        subscribers.broadcast(name, deleter, about(name, Action::Deleted), out);
        for subscriber in subscribers.holders(name).rev().map(Client::id).collect::<Vec<_>>() {
            self.unsubscribe_one(subscriber, name, out);
        }
    }
}

/// Whether it is a write or a deletion, with a name that a record can have.
pub(crate) fn is_change(request: &RecordMessage) -> bool {
    matches!(request.action().kind(), RecordKind::Write | RecordKind::Delete)
        && is_valid_name(&request.name)
}

/// The records whose values a request asks for.
pub(crate) fn read_by(request: &RecordMessage) -> Vec<String> {
    let names = match request.action().kind() {
        RecordKind::Subscribe | RecordKind::Notify => &request.names[..],
        RecordKind::Read => std::slice::from_ref(&request.name),
        _ => &[],
    };
    names.iter().filter(|name| is_valid_name(name)).cloned().collect()
}
