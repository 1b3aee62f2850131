//! Records: versioned JSON documents that outlive their subscribers.
//!
//! A message is handled only once all its records are in memory. Until then it is parked, and its
//! connection sends no other.

mod cache;
pub(crate) mod path;
mod read;
mod write;

use std::collections::HashMap;

use tickseal_store::{Record, RecordUsage};

use crate::broker::Next;
use crate::client::{Client, ClientId};
use crate::config::{Config, RECORDS_PER_LOAD};
use crate::outbox::Post;
use crate::subscriptions::Subscriptions;
use crate::wire::{ParserAction, RecordAction as Action, RecordMessage};
use cache::{Cache, Change};

/// What a record holds when it is created.
const EMPTY: &str = "{}";
/// From the server, the version of an absent record. From a client, "whichever comes next".
const NO_VERSION: i32 = -1;

/// A reply that is due once a change is on disk.
struct Receipt {
    client: Client,
    /// The request, without its data.
    request: RecordMessage,
}

/// The changes that go into one transaction, and the replies that wait for it.
pub(crate) struct Commit {
    pub(crate) changes: Vec<Change>,
    receipts: Vec<Receipt>,
}

pub(crate) struct Records {
    config: Config,
    cache: Cache,
    subscribers: Subscriptions,
    parked: HashMap<ClientId, (Client, RecordMessage)>,
    receipts: Vec<Receipt>,
}

impl Records {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            config,
            cache: Cache::new(config),
            subscribers: Subscriptions::new(config.max_subscriptions),
            parked: HashMap::new(),
            receipts: Vec::new(),
        }
    }

    /// Says how much the database holds. Must come before the first load.
    pub(crate) fn set_usage(&mut self, usage: RecordUsage) {
        self.cache.set_usage(usage);
    }

    pub(crate) fn receive(
        &mut self,
        client: &Client,
        request: RecordMessage,
        post: &mut Post,
    ) -> Next {
        let missing = self.missing(&request);
        if missing.is_empty() {
            self.handle(client, &request, post);
            return Next::Nothing;
        }
        needed(&request, &self.config).for_each(|name| self.cache.hold(name));
        self.parked.insert(client.id(), (client.clone(), request));
        Next::Load(missing)
    }

    /// Continues after a [`Next::Load`] of `names`. `found` is `None` if the database failed.
    pub(crate) fn loaded(
        &mut self,
        id: ClientId,
        names: &[String],
        found: Option<HashMap<String, Record>>,
        post: &mut Post,
    ) -> Next {
        let Some((client, request)) = self.parked.remove(&id) else { return Next::Nothing };
        let filled = found.is_some_and(|mut found| {
            names.iter().all(|name| self.cache.fill(name, found.remove(name)).is_ok())
        });
        if filled {
            let missing = self.missing(&request);
            if !missing.is_empty() {
                self.parked.insert(id, (client, request));
                return Next::Load(missing);
            }
            self.handle(&client, &request, post);
        } else {
            for name in needed(&request, &self.config) {
                post.send(client.outbox(), refusal(&request, name, Action::RecordLoadError));
            }
        }
        needed(&request, &self.config).for_each(|name| self.cache.release(name));
        Next::Nothing
    }

    pub(crate) fn disconnect(&mut self, id: ClientId) {
        for name in self.subscribers.remove_client(id) {
            self.cache.release(&name);
        }
        if let Some((_, request)) = self.parked.remove(&id) {
            needed(&request, &self.config).for_each(|name| self.cache.release(name));
        }
    }

    /// Whether a client is waiting for the next commit.
    pub(crate) fn is_commit_awaited(&self) -> bool {
        !self.receipts.is_empty()
    }

    /// Everything that changed since the last commit, which must have been finished.
    pub(crate) fn begin_commit(&mut self) -> Option<Commit> {
        let changes = self.cache.take_changes();
        (!changes.is_empty())
            .then(|| Commit { changes, receipts: std::mem::take(&mut self.receipts) })
    }

    /// Changes that were not `saved` go into the next commit, since subscribers already have them.
    /// Their writers are told that they are not on disk.
    pub(crate) fn finish_commit(&mut self, commit: Commit, saved: bool, post: &mut Post) {
        self.cache.finish(commit.changes, saved);
        for Receipt { client, request } in commit.receipts {
            let name = &request.name;
            let reply = match (request.action(), saved) {
                (Action::Delete, true) => about(name, Action::DeleteSuccess),
                (Action::Delete, false) => refusal(&request, name, Action::RecordDeleteError),
                (_, true) => RecordMessage {
                    correlation_id: request.correlation_id,
                    is_write_ack: true,
                    ..about(name, Action::WriteAcknowledgement)
                },
                (_, false) => refusal(&request, name, Action::RecordUpdateError),
            };
            post.send(client.outbox(), reply);
        }
    }

    fn missing(&self, request: &RecordMessage) -> Vec<String> {
        let missing = needed(request, &self.config).filter(|name| !self.cache.is_loaded(name));
        missing.take(RECORDS_PER_LOAD).cloned().collect()
    }

    fn handle(&mut self, client: &Client, request: &RecordMessage, post: &mut Post) {
        let outcome = match Kind::of(request.action()) {
            Kind::Unknown => return post.send(client.outbox(), ParserAction::UnknownAction),
            Kind::Subscribe => return self.subscribe(client, request, post),
            Kind::Unsubscribe => return self.unsubscribe(client, request, post),
            _ if !self.config.is_valid_name(&request.name) => Err(Action::InvalidMessageData),
            Kind::Read => self.read(client, request, post),
            Kind::Write => self.write(client, request, post),
            Kind::Delete => self.delete(client, request, post),
        };
        if let Err(action) = outcome {
            let mut reply = refusal(request, &request.name, action);
            let current = self.cache.get(&request.name);
            if let Action::VersionExists | Action::InvalidVersion = action {
                reply.version = Some(current.map_or(0, |record| record.version));
            }
            if action == Action::VersionExists {
                reply.data = Some(current.map_or(EMPTY, |record| &record.data).to_owned());
            }
            post.send(client.outbox(), reply);
        }
    }
}

enum Kind {
    Subscribe,
    Unsubscribe,
    Read,
    Write,
    Delete,
    Unknown,
}

impl Kind {
    fn of(action: Action) -> Self {
        match action {
            Action::Subscribe
            | Action::SubscribeAndHead
            | Action::SubscribeAndRead
            | Action::SubscribeCreateAndRead => Self::Subscribe,
            Action::Unsubscribe => Self::Unsubscribe,
            Action::Read | Action::Head => Self::Read,
            Action::Update
            | Action::Patch
            | Action::Erase
            | Action::CreateAndUpdate
            | Action::CreateAndPatch => Self::Write,
            Action::Delete => Self::Delete,
            _ => Self::Unknown,
        }
    }
}

/// The records that must be in memory for `request`.
fn needed<'a>(request: &'a RecordMessage, config: &'a Config) -> impl Iterator<Item = &'a String> {
    let names = match Kind::of(request.action()) {
        Kind::Subscribe => request.names.as_slice(),
        Kind::Read | Kind::Write | Kind::Delete => std::slice::from_ref(&request.name),
        Kind::Unsubscribe | Kind::Unknown => &[],
    };
    names.iter().filter(|name| config.is_valid_name(name))
}

fn about(name: &str, action: Action) -> RecordMessage {
    RecordMessage { name: name.to_owned(), ..RecordMessage::new(action) }
}

fn refusal(request: &RecordMessage, name: &str, action: Action) -> RecordMessage {
    let is_error = match action {
        Action::VersionExists | Action::MultipleSubscriptions => false,
        // deepstream never marks these two, and so its client reports the refused write as done.
        Action::InvalidVersion | Action::InvalidMessageData => {
            request.is_write_ack || matches!(Kind::of(request.action()), Kind::Read)
        }
        _ => true,
    };
    RecordMessage {
        original_action: request.action,
        correlation_id: request.correlation_id.clone(),
        is_write_ack: request.is_write_ack,
        is_error,
        ..about(name, action)
    }
}
