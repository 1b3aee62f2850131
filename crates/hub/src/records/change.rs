//! Writing, creating and deleting a record. Each form of `commit` calls [`apply`] and then
//! [`Records::answer`].

use std::time::Instant;

use tickseal_store::Record;

use super::Records;
use super::replies::{about, failure};
use crate::authorizer::{Authorizer, Verdict};
use crate::cache::Cache;
use crate::client::Client;
use crate::document::{self, EMPTY, Invalid};
use crate::outbox::Outgoing;
use crate::permissions::Permissions;
use crate::refusal::{self, Refusal};
use crate::wire::{Message, NO_VERSION, Named, RecordAction as Action, RecordMessage};

/// The change as subscribers get it, or `None` if the record already was as the request wants it.
pub(super) type ChangeResult = Result<Option<RecordMessage>, Rejected>;

pub(super) enum Rejected {
    /// A permission rule reads this other record, which is not in the cache.
    Needs(String),
    Denied(Refusal),
    /// The write's version is taken, and this is the record.
    Late(Record),
    /// The write skips a version, and the record has this one.
    Early(i32),
    InvalidData(Invalid),
    Failed(Refusal),
}

pub(super) struct Applied {
    pub(super) result: ChangeResult,
    /// How much JSON the permission rules have read.
    pub(super) rule_bytes: usize,
}

/// Authorizes a change of a loaded record, and makes it in `cache` unless too many changes wait
/// for the database. It tells no client.
pub(super) fn apply(
    cache: &mut Cache,
    permissions: Option<&Permissions>,
    writer: &Client,
    request: &RecordMessage,
    is_overloaded: bool,
    now: Instant,
) -> Applied {
    let authorizer = Authorizer::new(permissions, cache);
    let (verdict, rule_bytes) = (authorizer.check_change(writer, request), authorizer.bytes_read());
    let name = &request.name;
    let result = match (verdict, request.action()) {
        (Verdict::Needs(other), _) => Err(Rejected::Needs(other)),
        (Verdict::Refused(refusal), _) => Err(Rejected::Denied(refusal)),
        (Verdict::Allowed, _) if is_overloaded => Err(Rejected::Failed(Refusal::TooManyWrites)),
        (Verdict::Allowed, Action::Create) if cache.get(name).is_some() => Ok(None),
        (Verdict::Allowed, Action::Create) => create(cache, writer, name, now)
            .map(|()| Some(about(name, Action::Create)))
            .map_err(Rejected::Failed),
        (Verdict::Allowed, Action::Delete) if cache.get(name).is_none() => Ok(None),
        (Verdict::Allowed, Action::Delete) => {
            cache.remove(name, now);
            cache.charge_unsaved(name, writer.account());
            Ok(Some(about(name, Action::Deleted)))
        }
        (Verdict::Allowed, _) => write(cache, writer, request, now).map(Some),
    };
    Applied { result, rule_bytes }
}

pub(super) fn create(
    cache: &mut Cache,
    writer: &Client,
    name: &str,
    now: Instant,
) -> Result<(), Refusal> {
    cache.set(name, empty_record(), writer.account(), now)
}

fn empty_record() -> Record {
    Record { version: 0, data: EMPTY.into() }
}

fn write(
    cache: &mut Cache,
    writer: &Client,
    request: &RecordMessage,
    now: Instant,
) -> Result<RecordMessage, Rejected> {
    let (name, action) = (&request.name, request.action());
    let current = match (cache.get(name), action) {
        (Some(record), _) => record,
        (None, Action::CreateAndUpdate | Action::CreateAndPatch) => &empty_record(),
        (None, _) => return Err(Rejected::Failed(Refusal::RecordNotFound)),
    };
    let version = next_version(current, request.version())?;
    let data = document::after_write(request, &current.data).map_err(Rejected::InvalidData)?;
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
    let next = current.version.checked_add(1).ok_or(Rejected::Failed(Refusal::OutOfVersions))?;
    match claimed {
        _ if claimed == next || claimed == NO_VERSION => Ok(next),
        _ if claimed < next => Err(Rejected::Late(current.clone())),
        _ => Err(Rejected::Early(current.version)),
    }
}

/// Whether the client is told when its change is in the database.
pub(super) fn wants_ack(request: &RecordMessage) -> bool {
    request.action() == Action::Delete || request.is_write_ack && !request.correlation_id.is_empty()
}

impl Records {
    /// Tells the subscribers of a write or a deletion, or the writer why there was none.
    ///
    /// The broadcast is queued before the broker is unlocked, so the loser of a race gets it before
    /// its `VersionExists`. It is the broadcast that starts a client's merge.
    pub(super) fn answer(
        &mut self,
        client: &Client,
        request: &RecordMessage,
        result: ChangeResult,
        now: Instant,
        out: &mut Outgoing,
    ) {
        let name = &request.name;
        match &result {
            Ok(_) if request.action() == Action::Delete => {
                return self.announce_deletion(name, Some(client.id()), out);
            }
            Err(Rejected::Denied(_) | Rejected::Needs(_)) => {}
            _ => {
                // A client numbers its writes from its copy, which is stale unless it subscribes.
                let is_blind = || !self.registry.subscribers().holds(name, client.id());
                if matches!(result, Err(Rejected::Late(_) | Rejected::Early(_)))
                    || request.version() != NO_VERSION && is_blind()
                {
                    self.resyncs.suspect(client, name, now);
                }
                self.resyncs.schedule(client.id(), name, now);
            }
        }
        match result {
            Ok(Some(change)) => {
                self.registry.subscribers().broadcast(name, Some(client.id()), change, out);
            }
            Ok(None) => {}
            Err(rejected) => out.send(client.outbox(), rejected.reply_to(request)),
        }
    }
}

impl Rejected {
    fn reply_to(self, request: &RecordMessage) -> Message {
        let name = &request.name;
        let reply = match self {
            Self::Needs(_) => return request.refusal(name, Refusal::RuleFailed),
            Self::Denied(refusal) => return request.refusal(name, refusal),
            Self::Failed(refusal) => failure(request, name, refusal),
            Self::Late(Record { version, data }) => {
                refusal::count("version_exists");
                let (version, data) = (Some(version), Some(data.to_string()));
                RecordMessage { version, data, ..request.notice(name, Action::VersionExists) }
            }
            // deepstream never flags the next two, and so its client reports the write as done.
            Self::Early(version) => {
                refusal::count("invalid_version");
                let (version, is_error) = (Some(version), request.is_write_ack);
                RecordMessage { version, is_error, ..request.notice(name, Action::InvalidVersion) }
            }
            Self::InvalidData(Invalid(text)) => RecordMessage {
                is_error: request.is_write_ack,
                ..request.error(name, Action::InvalidMessageData, Refusal::InvalidData(text))
            },
        };
        reply.into()
    }
}
