//! Reading records and subscribing to them.

use std::collections::HashSet;

use tickseal_store::Record;

use super::{EMPTY, NO_VERSION, Records, about, refusal};
use crate::client::Client;
use crate::config::is_reserved;
use crate::outbox::Post;
use crate::subscriptions::Added;
use crate::wire::{RecordAction as Action, RecordMessage, VersionEntry};

impl Records {
    pub(super) fn read(
        &self,
        client: &Client,
        request: &RecordMessage,
        post: &mut Post,
    ) -> Result<(), Action> {
        let reply = match request.action() {
            Action::Head => self.head_response(&request.name),
            _ if self.cache.get(&request.name).is_none() => return Err(Action::RecordNotFound),
            _ => self.read_response(&request.name),
        };
        post.send(client.outbox(), reply);
        Ok(())
    }

    pub(super) fn subscribe(&mut self, client: &Client, request: &RecordMessage, post: &mut Post) {
        let outbox = client.outbox();
        let create = request.action() == Action::SubscribeCreateAndRead;
        let mut held = Vec::new();
        for name in &request.names {
            let outcome = self.subscribe_one(client, name, create);
            if let Ok(()) | Err(Action::MultipleSubscriptions) = outcome {
                held.push(name.clone());
            }
            if let Err(action) = outcome {
                post.send(outbox, refusal(request, name, action));
            }
        }
        if held.is_empty() && !request.names.is_empty() {
            return;
        }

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
                // A name given a thousand times must not cost a thousand copies of its record.
                let mut seen = HashSet::new();
                for name in held.iter().filter(|name| seen.insert(*name)) {
                    post.send(outbox, self.read_response(name));
                }
            }
        }
    }

    pub(super) fn unsubscribe(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        post: &mut Post,
    ) {
        request.names.iter().for_each(|name| self.unsubscribe_one(client, name));
        post.send(client.outbox(), ack(request, request.names.clone()));
    }

    pub(super) fn unsubscribe_one(&mut self, client: &Client, name: &str) {
        if self.subscribers.remove(name, client.id()) {
            self.cache.release(name);
        }
    }

    fn subscribe_one(&mut self, client: &Client, name: &str, create: bool) -> Result<(), Action> {
        if !self.config.is_valid_name(name) {
            return Err(Action::InvalidMessageData);
        }
        let create = create && self.cache.get(name).is_none();
        if create && is_reserved(name) {
            return Err(Action::MessageDenied);
        }
        let outcome = match self.subscribers.add(name, client) {
            Added::OverLimit => return Err(Action::MessageDenied),
            Added::Repeated => Err(Action::MultipleSubscriptions),
            Added::New => {
                self.cache.hold(name);
                Ok(())
            }
        };
        if create && self.cache.set(name, Some(Record { version: 0, data: EMPTY.into() })).is_err()
        {
            if outcome.is_ok() {
                self.unsubscribe_one(client, name);
            }
            return Err(Action::RecordCreateError);
        }
        outcome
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

fn ack(request: &RecordMessage, names: Vec<String>) -> RecordMessage {
    RecordMessage {
        is_ack: true,
        correlation_id: request.correlation_id.clone(),
        names,
        ..RecordMessage::new(request.action())
    }
}
