//! Changing and deleting records. Subscribers hear at once, and the writer when it is on disk.

use std::borrow::Cow;
use std::time::Instant;

use serde::Deserialize;
use serde_json::value::RawValue;
use tickseal_store::Record;

use super::path::Path;
use super::{EMPTY, NO_VERSION, Receipt, Records, about, confirmation, failure};
use crate::client::Client;
use crate::json;
use crate::limits::{MAX_PATCHES, MAX_RECORD_DEPTH, MAX_UNSAVED_WRITES};
use crate::outbox::Post;
use crate::wire::{RecordAction as Action, RecordMessage};

const TOO_MANY_WAITING: &str = "Too many writes are waiting for the server's disk.";

enum Rejected {
    /// With the version that the record has.
    Version(Action, i32),
    InvalidData,
    Failed(&'static str),
}

impl Records {
    /// The broadcast is queued before the broker is unlocked, so whoever loses a race gets it
    /// before their `VersionExists`. It is the broadcast that starts a client's merge.
    pub(super) fn write(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        now: Instant,
        post: &mut Post,
    ) {
        let name = &request.name;
        let result = self.try_write(client, request, now, post);
        // A client numbers its writes from its copy, which is out of date while it is unsubscribed.
        let is_blind = || !self.audience.subscribers().holds(name, client.id());
        if matches!(result, Err(Rejected::Version(..)))
            || request.version() != NO_VERSION && is_blind()
        {
            self.doubts.raise(client, name, now);
        }
        self.doubts.confirm(client.id(), name, now);

        let reply = match result {
            Ok(()) => return,
            Err(Rejected::Failed(reason)) => failure(request, name, reason),
            Err(Rejected::Version(Action::VersionExists, version)) => RecordMessage {
                version: Some(version),
                data: Some(self.cache.get(name).map_or(EMPTY, |record| &record.data).to_owned()),
                ..request.notice(name, Action::VersionExists)
            },
            // deepstream never flags the next two, and so its client reports the write as done.
            Err(Rejected::Version(action, version)) => RecordMessage {
                version: Some(version),
                is_error: request.is_write_ack,
                ..request.notice(name, action)
            },
            Err(Rejected::InvalidData) => RecordMessage {
                is_error: request.is_write_ack,
                ..request.notice(name, Action::InvalidMessageData)
            },
        };
        post.send(client.outbox(), reply);
    }

    fn try_write(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        now: Instant,
        post: &mut Post,
    ) -> Result<(), Rejected> {
        let (name, action) = (&request.name, request.action());
        let (current_version, current) = match (self.cache.get(name), action) {
            (Some(record), _) => (record.version, &*record.data),
            (None, Action::CreateAndUpdate | Action::CreateAndPatch) => (0, EMPTY),
            (None, _) => return Err(Rejected::Failed("The record does not exist.")),
        };
        let version = next_version(current_version, request.version())?;
        let data = outcome(request, current).ok_or(Rejected::InvalidData)?;
        let record = Record { version, data: data.into() };

        let wants_receipt = request.is_write_ack && !request.correlation_id.is_empty();
        if wants_receipt && self.receipts.len() >= MAX_UNSAVED_WRITES {
            return Err(Rejected::Failed(TOO_MANY_WAITING));
        }
        self.cache.set(name, record.clone(), now).map_err(Rejected::Failed)?;

        // Several patches go out as the whole record, which clients of every version understand.
        let (action, path, data) = match action {
            Action::Erase => (Action::Patch, request.path.clone(), None),
            Action::Patch | Action::CreateAndPatch => {
                (Action::Patch, request.path.clone(), request.data.clone())
            }
            _ => (Action::Update, None, Some(record.data.to_string())),
        };
        let change = RecordMessage { version: Some(version), path, data, ..about(name, action) };
        self.audience.subscribers().broadcast(name, Some(client.id()), change, post);
        if wants_receipt {
            self.confirm_when_saved(client, request, post);
        }
        Ok(())
    }

    pub(super) fn delete(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        now: Instant,
        post: &mut Post,
    ) {
        let name = &request.name;
        if self.receipts.len() >= MAX_UNSAVED_WRITES || self.cache.is_behind() {
            return post.send(client.outbox(), failure(request, name, TOO_MANY_WAITING));
        }
        self.cache.hold(name);
        self.cache.remove(name, now);
        self.announce_deletion(name, Some(client.id()), post);
        self.confirm_when_saved(client, request, post);
        self.cache.release(name);
    }

    fn confirm_when_saved(&mut self, client: &Client, request: &RecordMessage, post: &mut Post) {
        if !self.cache.is_unsaved(&request.name) {
            return post.send(client.outbox(), confirmation(request));
        }
        let request = RecordMessage {
            is_write_ack: request.is_write_ack,
            ..request.reply(&request.name, request.action())
        };
        self.receipts.push(Receipt { client: client.clone(), request });
    }
}

/// Whether another write has already taken the version that this one claims.
pub(crate) fn is_late(request: &RecordMessage, record: &Record) -> bool {
    request.version() != NO_VERSION && request.version() <= record.version
}

fn next_version(current: i32, claimed: i32) -> Result<i32, Rejected> {
    let next = current.checked_add(1).ok_or(Rejected::Failed("The record is out of versions."))?;
    match claimed {
        _ if claimed == next || claimed == NO_VERSION => Ok(next),
        _ if claimed < next => Err(Rejected::Version(Action::VersionExists, current)),
        _ => Err(Rejected::Version(Action::InvalidVersion, current)),
    }
}

#[derive(Deserialize)]
struct Patch<'a> {
    path: String,
    #[serde(borrow, default, deserialize_with = "json::present")]
    data: Option<&'a RawValue>,
}

/// The record's text after a write, or `None` if the write makes no sense or nests too deep.
pub(crate) fn outcome<'a>(request: &'a RecordMessage, current: &'a str) -> Option<Cow<'a, str>> {
    let value = request.data.as_deref().filter(|_| request.action() != Action::Erase);
    if !json::is_valid_or_absent(value) {
        return None;
    }
    match request.action() {
        // A whole record is an object or an array.
        Action::Update | Action::CreateAndUpdate => value
            .filter(|value| (1..=MAX_RECORD_DEPTH).contains(&json::depth(value)))
            .map(Cow::from),
        Action::PatchMulti => {
            let patches: Vec<Patch<'_>> = serde_json::from_str(value?).ok()?;
            (1..=MAX_PATCHES).contains(&patches.len()).then_some(())?;
            patches.iter().try_fold(Cow::from(current), |record, Patch { path, data }| {
                patch(&record, path, data.map(RawValue::get)).map(Cow::from)
            })
        }
        _ => patch(current, request.path(), value).map(Cow::from),
    }
}

fn patch(record: &str, path: &str, value: Option<&str>) -> Option<String> {
    let path = Path::parse(path).ok()?;
    let fits = path.depth() + value.map_or(0, json::depth) <= MAX_RECORD_DEPTH;
    fits.then(|| path.apply(record, value).ok())?
}
