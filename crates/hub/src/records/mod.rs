//! Records: versioned JSON documents that outlive their subscribers.
//!
//! A message gets here only when it has passed the gate, and so with its records in memory.

mod cache;
pub(crate) mod patch;
pub(crate) mod path;
mod read;
mod resync;
mod retention;
mod shared;
mod write;

use std::time::Instant;

use tickseal_store::{AgedRecord, Record};
use tokio::sync::oneshot;

use crate::broker::Next;
use crate::client::{Client, ClientId, Sdk};
use crate::limits::{LARGE_READ_BYTES, Limits, TIMEOUTS_PER_TICK, is_valid_name};
use crate::listening::{Audience, ListenRequest, ListenTopic};
use crate::memory::{Charge, Pool};
use crate::outbox::Post;
use crate::peers::{Peers, RECORD};
use crate::subscriptions::Subscriptions;
use crate::wire::{Message, ParserAction, RecordAction as Action, RecordMessage, Refusal};
use cache::Change;
pub(crate) use cache::{Cache, Load, Unavailable};
use resync::Doubts;
pub use retention::Retention;
use shared::{Sharing, Waker};
pub(crate) use shared::{Wait, is_change, keep_serving};
pub(crate) use write::{is_late, outcome};

/// What a record holds when it is created.
pub(crate) const EMPTY: &str = "{}";
/// From the server, the version of an absent record. From a client, "whichever comes next".
pub(crate) const NO_VERSION: i32 = -1;

const UNSAVED: &str = "The change could not be saved.";

/// A reply that is due once a change is on disk.
struct Receipt {
    client: Client,
    /// The request, without its data.
    request: RecordMessage,
    _charge: Charge,
}

/// The changes that go into one transaction, and the replies that wait for it.
pub(crate) struct Commit {
    pub(crate) changes: Vec<Change>,
    receipts: Vec<Receipt>,
    held_back: Vec<Waker>,
    _charges: Vec<Option<Charge>>,
}

pub(crate) struct Records {
    pub(crate) cache: Cache,
    pub(crate) audience: Audience,
    receipts: Vec<Receipt>,
    /// Writers that wait for a commit to make room among the unsaved writes.
    held_back: Vec<Waker>,
    doubts: Doubts,
    /// Set in a cluster, where changes go that way and never get to [`Records::receive`].
    pub(crate) sharing: Option<Sharing>,
}

impl Records {
    pub(crate) fn new(limits: Limits, retention: Retention, peers: Option<Peers>) -> Self {
        let subscribers = Subscriptions::of_records(limits.subscriptions);
        Self {
            cache: Cache::new(
                limits,
                retention,
                peers.as_ref().map(|peers| peers.follower(RECORD)),
            ),
            audience: Audience::new(ListenTopic::Records, subscribers, peers.clone()),
            sharing: peers.map(Sharing::new),
            receipts: Vec::new(),
            held_back: Vec::new(),
            doubts: Doubts::default(),
        }
    }

    /// With [`Next::Continue`], `request` is left holding the names that are still to do.
    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        let (pattern, name) = (&request.name, &request.subscription);
        match (Kind::of(request.action()), request.action()) {
            (Kind::Subscribe, _) => return self.subscribe(client, request, now, post),
            (Kind::Read, _) => self.read(client, request, now, post),
            (Kind::Write, _) => self.write(client, request, now, post),
            (Kind::Delete, _) => self.delete(client, request, now, post),
            (Kind::Notify, _) => return self.notify(request, post),
            (_, Action::Unsubscribe) => self.unsubscribe(client, request, post),
            (_, Action::Listen) => {
                let request = std::mem::take(request);
                return Next::Listen(ListenRequest::new(ListenTopic::Records, client, request));
            }
            (_, Action::Unlisten) => self.audience.unlisten(client, request, now, post),
            (_, Action::ListenAccept) => self.audience.accept(client, pattern, name, post),
            (_, Action::ListenReject) => self.audience.reject(client, pattern, name, now, post),
            _ => post.send(client.outbox(), ParserAction::UnknownAction),
        }
        Next::Nothing
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant, post: &mut Post) {
        self.audience.handle_timeout(now, post);
        for _ in 0..TIMEOUTS_PER_TICK {
            let Some(name) = self.cache.first_expired(now) else { break };
            self.cache.hold(&name);
            self.cache.remove(&name, now);
            self.announce_deletion(&name, None, post);
            self.cache.release(&name);
        }
        self.doubts.settle(now, |client, name| {
            if let Some(record) = self.cache.get(name)
                && self.audience.subscribers().holds(name, client.id())
            {
                let mut message = whole(name, record);
                if client.sdk() == Sdk::Before5_2 {
                    message.set_action(Action::VersionExists);
                }
                post.send(client.outbox(), message);
                return record.data.len();
            }
            0
        });
    }

    /// Deletes a record that the database says has outlived its lifetime, unless it has just been
    /// written again.
    pub(crate) fn expire(&mut self, aged: &AgedRecord, now: Instant, post: &mut Post) {
        if !self.cache.is_unsaved(&aged.name) {
            self.cache.hold(&aged.name);
            self.cache.remove_stored(&aged.name, aged.bytes, now);
            self.announce_deletion(&aged.name, None, post);
            self.cache.release(&aged.name);
        }
    }

    pub(crate) fn disconnect(&mut self, id: ClientId, now: Instant, post: &mut Post) {
        self.doubts.forget(id);
        self.sharing.iter_mut().for_each(|sharing| sharing.disconnect(id));
        for name in self.audience.disconnect(id, now, post) {
            self.end_subscription(&name);
        }
    }

    /// Lets go of a record that has lost a subscriber, and has the oldest one left pay for it.
    fn end_subscription(&mut self, name: &str) {
        if let Some(oldest) = self.audience.subscribers().holders(name).next() {
            self.cache.charge_to(name, oldest.account());
        }
        self.cache.release(name);
    }

    /// Slows an address down to the speed of the database, so that its writes neither fill memory
    /// nor make the commits long that others wait for.
    pub(crate) fn wait_for_commit(&mut self, client: &Client, message: &Message) -> Option<Wait> {
        let Message::Record(request) = message else { return None };
        let writes = is_change(message) || request.action() == Action::SubscribeCreateAndRead;
        if !writes || client.account().check(Pool::Unsaved, 1).is_ok() {
            return None;
        }
        let (waker, wait) = oneshot::channel();
        self.held_back.push(waker);
        Some(wait)
    }

    fn wake_held_back(&mut self) {
        wake(std::mem::take(&mut self.held_back));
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

    /// Whether a client is waiting for the next commit.
    pub(crate) fn is_commit_awaited(&self) -> bool {
        !self.receipts.is_empty() || !self.held_back.is_empty()
    }

    /// Everything that changed since the last commit, which must have been finished.
    pub(crate) fn begin_commit(&mut self) -> Commit {
        let (changes, charges) = self.cache.take_changes();
        // Both lists start afresh, so that whoever comes next is seen to wait for another commit.
        let (receipts, held_back) =
            (std::mem::take(&mut self.receipts), std::mem::take(&mut self.held_back));
        Commit { changes, receipts, held_back, _charges: charges }
    }

    /// Changes that were not `saved` go into the next commit, since subscribers already have them.
    /// Their writers are told that they are not on disk.
    pub(crate) fn finish_commit(&mut self, commit: Commit, saved: bool, post: &mut Post) {
        self.cache.finish(commit.changes, saved);
        wake(commit.held_back);
        for Receipt { client, request, .. } in commit.receipts {
            let reply = match saved {
                true => confirmation(&request),
                false => failure(&request, &request.name, UNSAVED),
            };
            post.send(client.outbox(), reply);
        }
    }

    /// Tells the subscribers of a record that is gone, which ends their subscriptions.
    fn announce_deletion(&mut self, name: &str, deleter: Option<ClientId>, post: &mut Post) {
        let subscribers = self.audience.subscribers();
        subscribers.broadcast(name, deleter, about(name, Action::Deleted), post);
        for subscriber in subscribers.holders(name).rev().map(Client::id).collect::<Vec<_>>() {
            self.unsubscribe_one(subscriber, name, post);
        }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum Kind {
    Subscribe,
    Read,
    Write,
    Delete,
    Notify,
    /// Needs no record.
    Other,
}

impl Kind {
    pub(crate) fn of(action: Action) -> Self {
        match action {
            Action::Subscribe
            | Action::SubscribeAndHead
            | Action::SubscribeAndRead
            | Action::SubscribeCreateAndRead => Self::Subscribe,
            Action::Read | Action::Head => Self::Read,
            Action::Update
            | Action::Patch
            | Action::PatchMulti
            | Action::Erase
            | Action::CreateAndUpdate
            | Action::CreateAndPatch => Self::Write,
            Action::Delete => Self::Delete,
            Action::Notify => Self::Notify,
            _ => Self::Other,
        }
    }
}

/// The records whose values a request asks for.
pub(crate) fn read_by(request: &RecordMessage) -> Vec<String> {
    let names = match Kind::of(request.action()) {
        Kind::Subscribe | Kind::Notify => &request.names[..],
        Kind::Read => std::slice::from_ref(&request.name),
        _ => &[],
    };
    names.iter().filter(|name| is_valid_name(name)).cloned().collect()
}

fn wake(writers: Vec<Waker>) {
    for waker in writers {
        // Its connection may have closed.
        _ = waker.send(Ok(()));
    }
}

/// Answers a message of any topic whose records, or whose rules' records, could not be loaded.
pub(crate) fn refuse_unloaded(
    client: &Client,
    message: &mut Message,
    Unavailable(reason): Unavailable,
    post: &mut Post,
) {
    let Some(request) = message.as_named() else { return };
    let names = match request.names() {
        [] => vec![request.name().to_owned()],
        names => names.to_vec(),
    };
    for name in &names {
        let reply = match &mut *message {
            Message::Record(request) => {
                let mut reply = failure(request, name, reason);
                // The answer to a read has no reason for the sake of deepstream's client alone.
                if !client.outbox().has_socket() {
                    reply.data = Some(serde_json::json!(reason).to_string());
                }
                Some(reply.into())
            }
            other => other.as_named().map(|request| request.refusal(name, Refusal::RuleFailed)),
        };
        reply.into_iter().for_each(|reply: Message| post.send(client.outbox(), reply));
    }
}

/// The protocol also has errors for creating and deleting, but clients ignore those and wait.
fn failure(request: &RecordMessage, name: &str, reason: &str) -> RecordMessage {
    let action = match Kind::of(request.action()) {
        Kind::Read => Action::RecordLoadError,
        Kind::Notify => Action::RecordNotifyError,
        Kind::Write => Action::RecordUpdateError,
        _ => Action::MessageDenied,
    };
    request.error(name, action, reason)
}

fn confirmation(request: &RecordMessage) -> RecordMessage {
    match request.action() {
        Action::Delete => request.reply(&request.name, Action::DeleteSuccess),
        _ => RecordMessage {
            is_write_ack: true,
            ..request.reply(&request.name, Action::WriteAcknowledgement)
        },
    }
}

fn about(name: &str, action: Action) -> RecordMessage {
    RecordMessage { name: name.to_owned(), ..RecordMessage::new(action) }
}

fn whole(name: &str, Record { version, data }: &Record) -> RecordMessage {
    let (version, data) = (Some(*version), Some(data.to_string()));
    RecordMessage { version, data, ..about(name, Action::Update) }
}
