//! Decides, name by name, whether a client may do what a message asks: first the hub's own rules
//! on names, which nothing overrides, then the operator's permissions.

use std::cell::Cell;

use crate::client::Client;
use crate::config::is_reserved;
use crate::limits::{
    ENTRY_OVERHEAD, NAMES_PER_PART, RULE_BYTES_PER_TURN, is_valid_name, is_valid_user_id,
};
use crate::outbox::Post;
use crate::permissions::{Permissions, Question, Right, Stop};
use crate::records::{self, Cache};
use crate::wire::{
    EventAction, Message, PresenceAction, RecordAction, RecordMessage, Refusal, RpcAction,
};

const BAD_NAME: Refusal = Refusal::Denied("The name is empty, too long or has a NUL in it.");
const RESERVED: Refusal = Refusal::Denied("Names that start with tickseal/ are the server's.");
pub(crate) const NOT_PERMITTED: &str = "The permissions do not allow this.";
const FORBIDDEN: Refusal = Refusal::Denied(NOT_PERMITTED);

/// What a message is about.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Name,
    Names,
    /// Everyone's presence. Only the pattern `*` matches that.
    Everyone,
}

pub(crate) enum Screening {
    /// Some of the message is left to carry out.
    Passed,
    Refused,
    /// These records must be in memory to tell.
    Needs(Vec<String>),
    /// The rules have read enough for one turn at the broker's lock. Call again.
    Unfinished,
}

/// The verdicts on a message's first names, kept while its screening is unfinished.
#[derive(Default)]
pub(crate) struct Verdicts(Vec<Verdict>);

struct Verdict {
    /// Which rights a name needs depends on whether its record exists.
    existed: bool,
    /// As from [`Gate::judge`].
    outcome: Result<Result<(), Refusal>, String>,
}

pub(crate) struct Gate<'a> {
    permissions: Option<&'a Permissions>,
    cache: &'a Cache,
    bytes_read: Cell<usize>,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(permissions: Option<&'a Permissions>, cache: &'a Cache) -> Self {
        Self { permissions, cache, bytes_read: Cell::new(0) }
    }

    /// How much JSON the rules have read so far.
    pub(crate) fn bytes_read(&self) -> usize {
        self.bytes_read.get()
    }

    /// Refuses the names that may not pass and takes them out of the message.
    pub(crate) fn screen(
        &self,
        client: &Client,
        message: &mut Message,
        Verdicts(verdicts): &mut Verdicts,
        post: &mut Post,
    ) -> Screening {
        let Some((right, target, names)) = purpose(message) else { return Screening::Passed };
        let needs_records = matches!(message, Message::Record(_))
            && !matches!(right, Right::ListenToRecords | Right::Notify);
        let is_valid = if right == Right::Presence { is_valid_user_id } else { is_valid_name };
        let own = names.iter().filter(|name| needs_records && is_valid_name(name));
        if own.clone().any(|name| !self.cache.is_loaded(name)) {
            verdicts.clear();
            return Screening::Needs(own.cloned().collect());
        }

        for (place, name) in names.iter().enumerate() {
            let existed = needs_records && self.cache.get(name).is_some();
            if verdicts.get(place).is_some_and(|verdict| verdict.existed == existed) {
                continue;
            }
            if self.bytes_read() > RULE_BYTES_PER_TURN {
                return Screening::Unfinished;
            }
            let outcome = match target {
                Target::Everyone => self.judge(client, message, right, ""),
                _ if !is_valid(name) => Ok(Err(BAD_NAME)),
                _ => self.judge(client, message, right, name),
            };
            match verdicts.get_mut(place) {
                Some(outdated) => *outdated = Verdict { existed, outcome },
                None => verdicts.push(Verdict { existed, outcome }),
            }
        }

        let (mut refused, mut missing) = (Vec::new(), Vec::new());
        for (place, verdict) in std::mem::take(verdicts).into_iter().enumerate() {
            match verdict.outcome {
                Ok(Ok(())) => {}
                Ok(Err(refusal)) => refused.push((place, refusal)),
                Err(record) => missing.push(record),
            }
        }
        if !missing.is_empty() {
            return Screening::Needs(own.cloned().chain(missing).collect());
        }
        if refused.is_empty() {
            return Screening::Passed;
        }

        let Some(request) = message.as_named() else { return Screening::Refused };
        if target != Target::Names {
            post.send(client.outbox(), request.refusal(request.name(), refused[0].1));
            return Screening::Refused;
        }
        let mut refused = refused.into_iter().peekable();
        for (place, name) in std::mem::take(request.names_mut()).into_iter().enumerate() {
            match refused.next_if(|(refused, _)| *refused == place) {
                // Only a message that cannot be handled in parts has more.
                Some(_) if refused.len() >= NAMES_PER_PART => {}
                Some((_, refusal)) => post.send(client.outbox(), request.refusal(&name, refusal)),
                None => request.names_mut().push(name),
            }
        }
        if request.names().is_empty() { Screening::Refused } else { Screening::Passed }
    }

    /// The same for a message about one valid name, whose record is in memory. It tells nobody.
    pub(crate) fn judge_one(
        &self,
        client: &Client,
        message: &Message,
    ) -> Result<Result<(), Refusal>, String> {
        match purpose(message) {
            Some((right, _, [name])) => self.judge(client, message, right, name),
            _ => Ok(Ok(())),
        }
    }

    /// The verdict on one name, or the record that a rule is waiting for.
    fn judge(
        &self,
        client: &Client,
        message: &Message,
        right: Right,
        name: &str,
    ) -> Result<Result<(), Refusal>, String> {
        let asked = match message {
            Message::Record(request) => self.record_rights(request, right, name),
            Message::Event(request) => [Some((right, request.action)), None, None],
            Message::Rpc(request) => [Some((right, request.action)), None, None],
            Message::Presence(request) => [Some((right, request.action)), None, None],
            _ => [None; 3],
        };
        for (right, action) in asked.into_iter().flatten() {
            if right.changes_things() && is_reserved(name) {
                return Ok(Err(RESERVED));
            }
            let Some(permissions) = self.permissions else { continue };
            let (user, cache, bytes_read) = (client.user(), self.cache, &self.bytes_read);
            bytes_read.update(|bytes| bytes + ENTRY_OVERHEAD);
            let question = Question { right, name, action, user, message, cache, bytes_read };
            match permissions.allow(&question) {
                Ok(true) => {}
                Ok(false) => return Ok(Err(FORBIDDEN)),
                Err(Stop::Thrown) => return Ok(Err(Refusal::RuleFailed)),
                Err(Stop::Missing(record)) => return Err(record),
            }
        }
        Ok(Ok(()))
    }

    /// The rights that a request needs, each with the `action` that its rule sees.
    fn record_rights(
        &self,
        request: &RecordMessage,
        right: Right,
        name: &str,
    ) -> [Option<(Right, i32)>; 3] {
        use RecordAction::*;
        let (creates, seen_as) = match request.action() {
            SubscribeCreateAndRead => (self.cache.get(name).is_none(), Read),
            CreateAndUpdate => (true, Update),
            CreateAndPatch => (true, Patch),
            Erase | PatchMulti => (false, Patch),
            action => (false, action),
        };
        // The answer to a write that comes too late holds the whole record.
        let reads = right == Right::Write
            && self.permissions.is_some()
            && self.cache.get(name).is_some_and(|record| records::is_late(request, record));
        [
            creates.then_some((Right::Create, Create.into())),
            Some((right, seen_as.into())),
            reads.then_some((Right::Read, Read.into())),
        ]
    }
}

/// The right that a message needs and the names that it needs it for. `None` for giving something
/// up, for answers to the hub's own questions, and for actions that no topic knows.
fn purpose(message: &Message) -> Option<(Right, Target, &[String])> {
    use Target::*;
    let ((right, target), name, names) = match message {
        Message::Event(request) => {
            let purpose = match request.action() {
                EventAction::Emit => (Right::Publish, Name),
                EventAction::Subscribe => (Right::Subscribe, Names),
                EventAction::Listen => (Right::ListenToEvents, Name),
                _ => return None,
            };
            (purpose, &request.name, &request.names)
        }
        Message::Record(request) => {
            let purpose = match records::Kind::of(request.action()) {
                records::Kind::Subscribe => (Right::Read, Names),
                records::Kind::Read => (Right::Read, Name),
                records::Kind::Write => (Right::Write, Name),
                records::Kind::Delete => (Right::Delete, Name),
                records::Kind::Notify => (Right::Notify, Names),
                _ if request.action() == RecordAction::Listen => (Right::ListenToRecords, Name),
                _ => return None,
            };
            (purpose, &request.name, &request.names)
        }
        Message::Rpc(request) => {
            let purpose = match request.action() {
                RpcAction::Request => (Right::Request, Name),
                RpcAction::Provide => (Right::Provide, Names),
                _ => return None,
            };
            (purpose, &request.name, &request.names)
        }
        Message::Presence(request) => {
            let purpose = match request.action() {
                PresenceAction::Query | PresenceAction::Subscribe => (Right::Presence, Names),
                PresenceAction::QueryAll | PresenceAction::SubscribeAll => {
                    (Right::Presence, Everyone)
                }
                _ => return None,
            };
            (purpose, &request.name, &request.names)
        }
        Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => return None,
    };
    Some((right, target, if target == Names { names } else { std::slice::from_ref(name) }))
}
