//! Changing and deleting records. Subscribers hear at once, and the writer when it is on disk.

use std::sync::Arc;

use tickseal_store::Record;

use super::path::Path;
use super::{EMPTY, NO_VERSION, Receipt, Records, about};
use crate::client::Client;
use crate::config::is_reserved;
use crate::json;
use crate::outbox::Post;
use crate::wire::{RecordAction as Action, RecordMessage};

impl Records {
    /// The broadcast is queued before the broker is unlocked, so whoever loses a race gets it
    /// before their `VersionExists`. It is the broadcast that starts a client's merge.
    pub(super) fn write(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        post: &mut Post,
    ) -> Result<(), Action> {
        let (name, action) = (&request.name, request.action());
        if is_reserved(name) {
            return Err(Action::MessageDenied);
        }
        let (current_version, current) = match (self.cache.get(name), action) {
            (Some(record), _) => (record.version, &*record.data),
            (None, Action::CreateAndUpdate | Action::CreateAndPatch) => (0, EMPTY),
            (None, _) => return Err(Action::RecordUpdateError),
        };
        let version = next_version(current_version, request.version())?;

        let value = request.data.as_deref().filter(|_| action != Action::Erase);
        let is_update = matches!(action, Action::Update | Action::CreateAndUpdate);
        let path = (!is_update).then(|| request.path());
        let data = self.new_data(current, path, value).ok_or(Action::InvalidMessageData)?;

        let wants_receipt = request.is_write_ack && !request.correlation_id.is_empty();
        if data.len() > self.config.max_record_bytes || (wants_receipt && self.receipts_full()) {
            return Err(Action::RecordUpdateError);
        }
        let record = Record { version, data };
        self.cache.set(name, Some(record)).map_err(|_| Action::RecordUpdateError)?;
        if wants_receipt {
            self.add_receipt(client, request);
        }

        let change = RecordMessage {
            version: Some(version),
            path: path.map(str::to_owned),
            data: value.map(str::to_owned),
            ..about(name, if is_update { Action::Update } else { Action::Patch })
        };
        self.subscribers.broadcast(name, client.id(), change, post);
        Ok(())
    }

    pub(super) fn delete(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        post: &mut Post,
    ) -> Result<(), Action> {
        let name = &request.name;
        if is_reserved(name) {
            return Err(Action::MessageDenied);
        }
        if self.receipts_full() || self.cache.set(name, None).is_err() {
            return Err(Action::RecordDeleteError);
        }
        self.add_receipt(client, request);
        self.subscribers.broadcast(name, client.id(), about(name, Action::Deleted), post);
        for subscriber in self.subscribers.holders(name).cloned().collect::<Vec<_>>() {
            self.unsubscribe_one(&subscriber, name);
        }
        Ok(())
    }

    /// The record's text after a write, or `None` if the write makes no sense or nests too deep.
    fn new_data(&self, current: &str, path: Option<&str>, value: Option<&str>) -> Option<Arc<str>> {
        if !json::is_valid_or_absent(value) {
            return None;
        }
        let depth = value.map_or(0, json::depth);
        let max_depth = self.config.max_record_depth;
        let Some(path) = path else {
            // A whole record is an object or an array.
            return value.filter(|_| (1..=max_depth).contains(&depth)).map(Arc::from);
        };
        let path = Path::parse(path, &self.config).ok()?;
        if path.depth() + depth > max_depth {
            return None;
        }
        path.apply(current, value).ok().map(Arc::from)
    }

    fn receipts_full(&self) -> bool {
        self.receipts.len() >= self.config.max_unsaved_writes
    }

    fn add_receipt(&mut self, client: &Client, request: &RecordMessage) {
        let request = RecordMessage {
            correlation_id: request.correlation_id.clone(),
            is_write_ack: request.is_write_ack,
            ..about(&request.name, request.action())
        };
        self.receipts.push(Receipt { client: client.clone(), request });
    }
}

fn next_version(current: i32, claimed: i32) -> Result<i32, Action> {
    let next = current.checked_add(1).ok_or(Action::RecordUpdateError)?;
    match claimed {
        _ if claimed == next || claimed == NO_VERSION => Ok(next),
        _ if claimed < next => Err(Action::VersionExists),
        _ => Err(Action::InvalidVersion),
    }
}
