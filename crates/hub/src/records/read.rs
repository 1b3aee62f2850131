//! Reading records and subscribing to them.

use std::time::Instant;

use tickseal_store::Record;

use super::{EMPTY, NO_VERSION, Records, UNSAVED, about, failure, whole};
use crate::broker::Next;
use crate::client::{Client, ClientId, Sdk};
use crate::limits::CROWDED_BYTES;
use crate::outbox::Post;
use crate::peers::RecordNews;
use crate::wire::{Message, Named, RecordAction as Action, RecordMessage, Refusal, VersionEntry};

impl Records {
    pub(super) fn read(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        now: Instant,
        post: &mut Post,
    ) {
        let name = &request.name;
        let mut reply = match request.action() {
            Action::Head => self.head_response(name),
            _ if self.cache.get(name).is_none() => request.error(name, Action::RecordNotFound, ""),
            _ => self.read_response(name),
        };
        reply.correlation_id.clone_from(&request.correlation_id);
        post.send(client.outbox(), reply);
        // A subscriber reads only to merge.
        if self.audience.subscribers().holds(name, client.id()) {
            self.doubts.raise(client, name, now);
            if client.sdk() == Sdk::Before5_2 {
                self.doubts.confirm(client.id(), name, now);
            }
        }
    }

    /// Takes as many names as make a fair amount of output, and leaves the rest in `request`.
    pub(super) fn subscribe(
        &mut self,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        post: &mut Post,
    ) -> Next {
        let mut names = std::mem::take(&mut request.names).into_iter();
        let sends_data = !matches!(request.action(), Action::Subscribe | Action::SubscribeAndHead);
        let (was_empty, mut held, mut bytes) = (names.len() == 0, Vec::new(), 0);
        while bytes <= CROWDED_BYTES
            && let Some(name) = names.next()
        {
            if self.subscribe_one(client, request, &name, now, post) {
                let record = self.cache.get(&name).filter(|_| sends_data);
                bytes += record.map_or(0, |record| record.data.len());
                held.push(name);
            }
        }
        if was_empty || !held.is_empty() {
            self.answer_subscription(client, request, held, post);
        }
        request.names = names.collect();
        if request.names.is_empty() { Next::Nothing } else { Next::Continue }
    }

    /// Says whether the client now holds the name, and tells it if not.
    fn subscribe_one(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        name: &str,
        now: Instant,
        post: &mut Post,
    ) -> bool {
        match self.audience.subscribe(name, client, now, post) {
            Ok(()) => {
                self.cache.hold(name);
                if self.audience.subscribers().holders(name).nth(1).is_none() {
                    self.cache.charge_to(name, client.account());
                }
            }
            Err(refusal) => {
                post.send(client.outbox(), request.refusal(name, refusal));
                if refusal != Refusal::Repeated {
                    return false;
                }
            }
        }
        match request.action() {
            Action::SubscribeCreateAndRead if self.cache.get(name).is_none() => {
                let created = match &self.sharing {
                    Some(sharing) => Err(sharing.uncreated(client.id()).unwrap_or(UNSAVED)),
                    None => {
                        let record = Record { version: 0, data: EMPTY.into() };
                        self.cache.set(name, record, client.account(), now)
                    }
                };
                if let Err(reason) = created {
                    self.unsubscribe_one(client.id(), name, post);
                    post.send(client.outbox(), failure(request, name, reason));
                    return false;
                }
            }
            // That is how a client comes back after a lost connection.
            Action::SubscribeAndHead => {
                self.doubts.raise(client, name, now);
                if client.sdk() == Sdk::V5_2 {
                    self.doubts.confirm(client.id(), name, now);
                }
            }
            _ => {}
        }
        true
    }

    fn answer_subscription(
        &self,
        client: &Client,
        request: &RecordMessage,
        held: Vec<String>,
        post: &mut Post,
    ) {
        let outbox = client.outbox();
        let ack = ack(request, held.clone());
        match request.action() {
            Action::Subscribe => post.send(outbox, ack),
            Action::SubscribeAndHead => {
                let mut bulk = RecordMessage::new(Action::HeadResponseBulk);
                let mut absent = Vec::new();
                for name in held {
                    match self.cache.get(&name) {
                        Some(&Record { version, .. }) => {
                            bulk.versions.push(VersionEntry { name, version });
                        }
                        None => absent.push(name),
                    }
                }
                post.send(outbox, bulk);
                post.send(outbox, ack);
                absent.iter().for_each(|name| post.send(outbox, self.head_response(name)));
            }
            _ => {
                post.send(outbox, ack);
                held.iter().for_each(|name| post.send(outbox, self.read_response(name)));
            }
        }
    }

    pub(super) fn unsubscribe(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        post: &mut Post,
    ) {
        request.names.iter().for_each(|name| self.unsubscribe_one(client.id(), name, post));
        post.send(client.outbox(), ack(request, request.names.clone()));
    }

    pub(super) fn unsubscribe_one(&mut self, client: ClientId, name: &str, post: &mut Post) {
        if self.audience.unsubscribe(name, client, post) {
            self.end_subscription(name);
        }
    }

    /// Sends subscribers what has just been loaded afresh, after another program wrote it. Takes
    /// as many names as make a fair amount of output, and leaves the rest in `request`.
    pub(super) fn notify(&mut self, request: &mut RecordMessage, post: &mut Post) -> Next {
        // A name given a thousand times must not cost subscribers a thousand copies.
        request.names.sort_unstable();
        request.names.dedup();
        let mut bytes = 0;
        while bytes <= CROWDED_BYTES
            && let Some(name) = &request.names.pop()
        {
            match self.cache.get(name) {
                // The load has told this node's subscribers of any difference.
                _ if self.sharing.is_some() => self.publish(name, RecordNews::default()),
                Some(record) => {
                    bytes += record.data.len();
                    self.audience.subscribers().broadcast(name, None, whole(name, record), post);
                }
                None => self.announce_deletion(name, None, post),
            }
        }
        if request.names.is_empty() { Next::Acknowledge(request.ack()) } else { Next::Continue }
    }

    fn head_response(&self, name: &str) -> RecordMessage {
        let version = self.cache.get(name).map_or(NO_VERSION, |record| record.version);
        RecordMessage { version: Some(version), ..about(name, Action::HeadResponse) }
    }

    fn read_response(&self, name: &str) -> RecordMessage {
        let record = self.cache.get(name);
        RecordMessage {
            version: Some(record.map_or(NO_VERSION, |record| record.version)),
            data: Some(record.map_or(EMPTY, |record| &record.data).to_owned()),
            ..about(name, Action::ReadResponse)
        }
    }
}

/// Unlike those of other topics, it repeats the names.
fn ack(request: &RecordMessage, names: Vec<String>) -> Message {
    RecordMessage { is_ack: true, names, ..request.reply("", request.action()) }.into()
}
