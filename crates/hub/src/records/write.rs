//! Changing and deleting records. Subscribers hear at once, and the writer when it is on disk.

use std::borrow::Cow;
use std::time::Instant;

use serde::Deserialize;
use serde_json::value::RawValue;
use tickseal_store::Record;

use super::patch;
use super::path::{Invalid, Path};
use super::{Cache, EMPTY, NO_VERSION, Receipt, Records, about, confirmation, failure};
use crate::client::Client;
use crate::json;
use crate::limits::{MAX_PATCHES, MAX_RECORD_DEPTH, MAX_UNSAVED_WRITES};
use crate::memory::{Pool, TOO_MANY_WAITING};
use crate::outbox::Post;
use crate::wire::{RecordAction as Action, RecordMessage};

pub(super) enum Rejected {
    /// Its version is taken, and this is the record.
    Late(Record),
    /// It skips a version, and the record has this one.
    Early(i32),
    InvalidData(Invalid),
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
        let result = match wants_receipt(request) && self.receipts.len() >= MAX_UNSAVED_WRITES {
            true => Err(Rejected::Failed(TOO_MANY_WAITING)),
            false => apply(&mut self.cache, client, request, now),
        };
        let is_done = result.is_ok();
        self.answer_write(client, request, result, now, post);
        if is_done && wants_receipt(request) {
            self.confirm_when_saved(client, request, post);
        }
    }

    /// Tells the subscribers of a change, or the writer why there was none.
    pub(super) fn answer_write(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        result: Result<RecordMessage, Rejected>,
        now: Instant,
        post: &mut Post,
    ) {
        let name = &request.name;
        // A client numbers its writes from its copy, which is out of date while it is unsubscribed.
        let is_blind = || !self.audience.subscribers().holds(name, client.id());
        if matches!(result, Err(Rejected::Late(_) | Rejected::Early(_)))
            || request.version() != NO_VERSION && is_blind()
        {
            self.doubts.raise(client, name, now);
        }
        self.doubts.confirm(client.id(), name, now);

        let reply = match result {
            Ok(change) => {
                return self.audience.subscribers().broadcast(
                    name,
                    Some(client.id()),
                    change,
                    post,
                );
            }
            Err(Rejected::Failed(reason)) => failure(request, name, reason),
            Err(Rejected::Late(Record { version, data })) => RecordMessage {
                version: Some(version),
                data: Some(data.to_string()),
                ..request.notice(name, Action::VersionExists)
            },
            // deepstream never flags the next two, and so its client reports the write as done.
            Err(Rejected::Early(version)) => RecordMessage {
                version: Some(version),
                is_error: request.is_write_ack,
                ..request.notice(name, Action::InvalidVersion)
            },
            Err(Rejected::InvalidData(Invalid(reason))) => RecordMessage {
                is_error: request.is_write_ack,
                ..request.error(name, Action::InvalidMessageData, reason)
            },
        };
        post.send(client.outbox(), reply);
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
        self.cache.charge_unsaved(name, client.account());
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
        let bytes = size_of::<Receipt>() + request.name.len() + request.correlation_id.len();
        let charge = client.account().charge(Pool::Unsaved, bytes);
        self.receipts.push(Receipt { client: client.clone(), request, _charge: charge });
    }
}

/// Whether another write has already taken the version that this one claims.
pub(crate) fn is_late(request: &RecordMessage, record: &Record) -> bool {
    request.version() != NO_VERSION && request.version() <= record.version
}

pub(super) fn wants_receipt(request: &RecordMessage) -> bool {
    request.is_write_ack && !request.correlation_id.is_empty()
}

/// Makes a write in the cache, and gives the change as subscribers get it.
pub(super) fn apply(
    cache: &mut Cache,
    writer: &Client,
    request: &RecordMessage,
    now: Instant,
) -> Result<RecordMessage, Rejected> {
    let (name, action) = (&request.name, request.action());
    let current = match (cache.get(name), action) {
        (Some(record), _) => record,
        (None, Action::CreateAndUpdate | Action::CreateAndPatch) => {
            &Record { version: 0, data: EMPTY.into() }
        }
        (None, _) => return Err(Rejected::Failed("The record does not exist.")),
    };
    let version = next_version(current, request.version())?;
    let data = written(request, &current.data).map_err(Rejected::InvalidData)?;
    let record = Record { version, data: data.into() };
    cache.set(name, record.clone(), writer.account(), now).map_err(Rejected::Failed)?;

    // Several patches go out as the whole record, which clients of every version understand.
    let (action, path, data) = match action {
        Action::Erase => (Action::Patch, request.path.clone(), None),
        Action::Patch | Action::CreateAndPatch => {
            (Action::Patch, request.path.clone(), request.data.clone())
        }
        _ => (Action::Update, None, Some(record.data.to_string())),
    };
    Ok(RecordMessage { version: Some(version), path, data, ..about(name, action) })
}

fn next_version(current: &Record, claimed: i32) -> Result<i32, Rejected> {
    let next = current.version.checked_add(1);
    let next = next.ok_or(Rejected::Failed("The record is out of versions."))?;
    match claimed {
        _ if claimed == next || claimed == NO_VERSION => Ok(next),
        _ if claimed < next => Err(Rejected::Late(current.clone())),
        _ => Err(Rejected::Early(current.version)),
    }
}

#[derive(Deserialize)]
struct Patch<'a> {
    path: String,
    #[serde(borrow, default, deserialize_with = "json::present")]
    data: Option<&'a RawValue>,
}

/// The record's text after a write, or `None` if the write is invalid.
pub(crate) fn outcome<'a>(request: &'a RecordMessage, current: &'a str) -> Option<Cow<'a, str>> {
    written(request, current).ok()
}

fn written<'a>(request: &'a RecordMessage, current: &'a str) -> Result<Cow<'a, str>, Invalid> {
    let value = request.data.as_deref().filter(|_| request.action() != Action::Erase);
    if !json::is_valid_or_absent(value) {
        return Err(Invalid(json::NOT_JSON));
    }
    match request.action() {
        Action::Update | Action::CreateAndUpdate => match json::depth(request.data()) {
            0 => Err(Invalid("A whole record must be an object or an array.")),
            1..=MAX_RECORD_DEPTH => Ok(request.data().into()),
            _ => Err(Invalid::TOO_DEEP),
        },
        Action::PatchMulti => {
            let patches: Vec<Patch<'_>> = serde_json::from_str(request.data())
                .map_err(|_| Invalid("The data must be a list of objects with path and data."))?;
            if !(1..=MAX_PATCHES).contains(&patches.len()) {
                return Err(Invalid("One write must have from 1 to 64 paths."));
            }
            let parsed = patches
                .iter()
                .map(|Patch { path, data }| parse_patch(path, data.map(RawValue::get)));
            let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
            patch::apply(current, &parsed).map(Cow::from)
        }
        _ => patch::apply(current, &[parse_patch(request.path(), value)?]).map(Cow::from),
    }
}

fn parse_patch<'a>(
    path: &'a str,
    value: Option<&'a str>,
) -> Result<(Path<'a>, Option<&'a str>), Invalid> {
    let path = Path::parse(path)?;
    let fits = path.depth() + value.map_or(0, json::depth) <= MAX_RECORD_DEPTH;
    if fits { Ok((path, value)) } else { Err(Invalid::TOO_DEEP) }
}
