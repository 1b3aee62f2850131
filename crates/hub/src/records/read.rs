//! Reading records and subscribing to them.

use std::time::Instant;

use tickseal_store::Record;

use super::Records;
use super::commit::Commit;
use super::replies::{about, failure};
use crate::client::{Client, ClientId, Sdk};
use crate::document::EMPTY;
use crate::limits::CONGESTED_BYTES;
use crate::next::Next;
use crate::outbox::Outgoing;
use crate::refusal::Refusal;
use crate::wire::{
    Message, NO_VERSION, Named, RecordAction as Action, RecordMessage, VersionEntry,
};

impl Records {
    pub(super) fn read(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let name = &request.name;
        let mut reply = match request.action() {
            Action::Head => self.head_response(name),
            _ if self.cache.get(name).is_none() => {
                request.error(name, Action::RecordNotFound, Refusal::RecordNotFound)
            }
            _ => self.read_response(name),
        };
        reply.correlation_id.clone_from(&request.correlation_id);
        out.send(client.outbox(), reply);
        // A subscriber reads only to merge.
        if self.registry.subscribers().holds(name, client.id()) {
            self.resyncs.suspect(client, name, now);
            if client.sdk() == Sdk::Before5_2 {
                self.resyncs.schedule(client.id(), name, now);
            }
        }
    }

    /// Takes as many names as make a fair amount of output, and leaves the rest in `request`.
    pub(super) fn subscribe(
        &mut self,
        commit: &mut dyn Commit,
        client: &Client,
        request: &mut RecordMessage,
        now: Instant,
        out: &mut Outgoing,
    ) -> Next {
        let mut names = std::mem::take(&mut request.names).into_iter();
        let sends_data = !matches!(request.action(), Action::Subscribe | Action::SubscribeAndHead);
        let (was_empty, mut held, mut bytes) = (names.len() == 0, Vec::new(), 0);
        while bytes <= CONGESTED_BYTES
            && let Some(name) = names.next()
        {
            if self.subscribe_one(commit, client, request, &name, now, out) {
                let record = self.cache.get(&name).filter(|_| sends_data);
                bytes += record.map_or(0, |record| record.data.len());
                held.push(name);
            }
        }
        if was_empty || !held.is_empty() {
            self.answer_subscription(client, request, held, out);
        }
        request.names = names.collect();
        if request.names.is_empty() { Next::Nothing } else { Next::Continue }
    }

    /// Says whether the client now holds the name, and tells it if not.
    fn subscribe_one(
        &mut self,
        commit: &mut dyn Commit,
        client: &Client,
        request: &RecordMessage,
        name: &str,
        now: Instant,
        out: &mut Outgoing,
    ) -> bool {
        match self.registry.subscribe(name, client, now, out) {
            Ok(()) => {
                self.cache.hold(name);
                if self.registry.subscribers().holders(name).nth(1).is_none() {
                    self.cache.charge_to(name, client.account());
                }
            }
            Err(refusal) => {
                out.send(client.outbox(), request.refusal(name, refusal));
                if refusal != Refusal::AlreadySubscribed {
                    return false;
                }
            }
        }
        match request.action() {
            Action::SubscribeCreateAndRead if self.cache.get(name).is_none() => {
                if let Err(refusal) = commit.create(&mut self.cache, client, name, now) {
                    self.unsubscribe_one(client.id(), name, out);
                    out.send(client.outbox(), failure(request, name, refusal));
                    return false;
                }
            }
            // That is how a client comes back after a lost connection.
            Action::SubscribeAndHead => {
                self.resyncs.suspect(client, name, now);
                if client.sdk() == Sdk::V5_2 {
                    self.resyncs.schedule(client.id(), name, now);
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
        out: &mut Outgoing,
    ) {
        let outbox = client.outbox();
        let ack = ack(request, held.clone());
        match request.action() {
            Action::Subscribe => out.send(outbox, ack),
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
                out.send(outbox, bulk);
                out.send(outbox, ack);
                absent.iter().for_each(|name| out.send(outbox, self.head_response(name)));
            }
            _ => {
                out.send(outbox, ack);
                held.iter().for_each(|name| out.send(outbox, self.read_response(name)));
            }
        }
    }

    pub(super) fn unsubscribe(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        out: &mut Outgoing,
    ) {
        request.names.iter().for_each(|name| self.unsubscribe_one(client.id(), name, out));
        out.send(client.outbox(), ack(request, request.names.clone()));
    }

    pub(super) fn unsubscribe_one(&mut self, client: ClientId, name: &str, out: &mut Outgoing) {
        if self.registry.unsubscribe(name, client, out) {
            self.end_subscription(name);
        }
    }

    /// Sends subscribers what has just been reloaded, after another program wrote it. Takes
    /// as many names as make a fair amount of output, and leaves the rest in `request`.
    pub(super) fn notify(
        &mut self,
        commit: &mut dyn Commit,
        request: &mut RecordMessage,
        out: &mut Outgoing,
    ) -> Next {
        // A name given a thousand times must not cost subscribers a thousand copies.
        request.names.sort_unstable();
        request.names.dedup();
        let mut bytes = 0;
        while bytes <= CONGESTED_BYTES
            && let Some(name) = &request.names.pop()
        {
            bytes += commit.announce_reloaded(self, name, out);
        }
        if request.names.is_empty() { Next::Ack(request.ack()) } else { Next::Continue }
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

/// Unlike the acknowledgements of other topics, it repeats the names.
fn ack(request: &RecordMessage, names: Vec<String>) -> Message {
    RecordMessage { is_ack: true, names, ..request.reply("", request.action()) }.into()
}
