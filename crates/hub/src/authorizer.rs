//! Decides, name by name, whether a client may do what a message asks: first the hub's own rules
//! on names, which nothing overrides, then the operator's permissions.

use std::cell::Cell;

use crate::cache::Cache;
use crate::client::Client;
use crate::limits::{
    ENTRY_OVERHEAD, NAMES_PER_PART, RULE_BYTES_PER_TURN, is_reserved, is_valid_name,
    is_valid_user_id,
};
use crate::outbox::Outgoing;
use crate::permissions::{Permissions, Question, Right, Stop, Subject};
use crate::refusal::Refusal;
use crate::wire::{
    EventAction, Message, NO_VERSION, PresenceAction, RecordAction, RecordKind, RecordMessage,
    RpcAction,
};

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
pub(crate) struct Verdicts(Vec<KeptVerdict>);

struct KeptVerdict {
    /// Which rights a name needs depends on whether its record exists.
    existed: bool,
    verdict: Verdict,
}

/// The decision on one name.
pub(crate) enum Verdict {
    Allowed,
    Refused(Refusal),
    /// A rule reads this record, which is not in memory.
    Needs(String),
}

/// What a message asks for.
struct Purpose<'a> {
    right: Right,
    target: Target,
    names: &'a [String],
    subject: Subject<'a>,
}

pub(crate) struct Authorizer<'a> {
    permissions: Option<&'a Permissions>,
    cache: &'a Cache,
    bytes_read: Cell<usize>,
}

impl<'a> Authorizer<'a> {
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
        out: &mut Outgoing,
    ) -> Screening {
        let Some(Purpose { right, target, names, subject }) = Purpose::of(message) else {
            return Screening::Passed;
        };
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
            if verdicts.get(place).is_some_and(|kept| kept.existed == existed) {
                continue;
            }
            if self.bytes_read() > RULE_BYTES_PER_TURN {
                return Screening::Unfinished;
            }
            let verdict = match target {
                Target::Everyone => self.check(client, subject, right, ""),
                _ if !is_valid(name) => Verdict::Refused(Refusal::BadName),
                _ => self.check(client, subject, right, name),
            };
            match verdicts.get_mut(place) {
                Some(outdated) => *outdated = KeptVerdict { existed, verdict },
                None => verdicts.push(KeptVerdict { existed, verdict }),
            }
        }

        let (mut refused, mut missing) = (Vec::new(), Vec::new());
        for (place, kept) in std::mem::take(verdicts).into_iter().enumerate() {
            match kept.verdict {
                Verdict::Allowed => {}
                Verdict::Refused(refusal) => refused.push((place, refusal)),
                Verdict::Needs(record) => missing.push(record),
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
            out.send(client.outbox(), request.refusal(request.name(), refused[0].1));
            return Screening::Refused;
        }
        let mut refused = refused.into_iter().peekable();
        for (place, name) in std::mem::take(request.names_mut()).into_iter().enumerate() {
            match refused.next_if(|(refused, _)| *refused == place) {
                // Bounds the replies to a message that cannot be handled in parts.
                Some(_) if refused.len() >= NAMES_PER_PART => {}
                Some((_, refusal)) => out.send(client.outbox(), request.refusal(&name, refusal)),
                None => request.names_mut().push(name),
            }
        }
        if request.names().is_empty() { Screening::Refused } else { Screening::Passed }
    }

    /// Decides on a change of one record, which is in memory. It tells no client. A creation is
    /// allowed, since the subscription that asks for it has been screened.
    pub(crate) fn check_change(&self, client: &Client, request: &RecordMessage) -> Verdict {
        match record_purpose(request) {
            Some((right, _)) => self.check(client, Subject::Record(request), right, &request.name),
            None => Verdict::Allowed,
        }
    }

    fn check(&self, client: &Client, subject: Subject<'_>, right: Right, name: &str) -> Verdict {
        let asked = match subject {
            Subject::Record(request) => self.record_rights(request, right, name),
            Subject::Other { action, .. } => [Some((right, action)), None, None],
        };
        for (right, action) in asked.into_iter().flatten() {
            if right.changes_things() && is_reserved(name) {
                return Verdict::Refused(Refusal::ReservedName);
            }
            let Some(permissions) = self.permissions else { continue };
            let (user, cache, bytes_read) = (client.user(), self.cache, &self.bytes_read);
            bytes_read.update(|bytes| bytes + ENTRY_OVERHEAD);
            let question = Question { right, name, action, user, subject, cache, bytes_read };
            match permissions.allow(&question) {
                Ok(true) => {}
                Ok(false) => return Verdict::Refused(Refusal::NotPermitted),
                Err(Stop::Thrown) => return Verdict::Refused(Refusal::RuleFailed),
                Err(Stop::Missing(record)) => return Verdict::Needs(record),
            }
        }
        Verdict::Allowed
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
            && request.version() != NO_VERSION
            && self.cache.get(name).is_some_and(|record| request.version() <= record.version);
        [
            creates.then_some((Right::Create, Create.into())),
            Some((right, seen_as.into())),
            reads.then_some((Right::Read, Read.into())),
        ]
    }
}

impl<'a> Purpose<'a> {
    /// `None` for giving something up, for answers to the hub's own questions, and for actions that
    /// no topic knows.
    fn of(message: &'a Message) -> Option<Self> {
        use Target::*;
        let ((right, target), name, names, subject) = match message {
            Message::Event(request) => {
                let purpose = match request.action() {
                    EventAction::Emit => (Right::Publish, Name),
                    EventAction::Subscribe => (Right::Subscribe, Names),
                    EventAction::Listen => (Right::ListenToEvents, Name),
                    _ => return None,
                };
                let (action, data) = (request.action, request.data.as_deref());
                (purpose, &request.name, &request.names, Subject::Other { action, data })
            }
            Message::Record(request) => {
                (record_purpose(request)?, &request.name, &request.names, Subject::Record(request))
            }
            Message::Rpc(request) => {
                let purpose = match request.action() {
                    RpcAction::Request => (Right::Request, Name),
                    RpcAction::Provide => (Right::Provide, Names),
                    _ => return None,
                };
                let (action, data) = (request.action, request.data.as_deref());
                (purpose, &request.name, &request.names, Subject::Other { action, data })
            }
            Message::Presence(request) => {
                let target = match request.action() {
                    PresenceAction::Query | PresenceAction::Subscribe => Names,
                    PresenceAction::QueryAll | PresenceAction::SubscribeAll => Everyone,
                    _ => return None,
                };
                let subject = Subject::Other { action: request.action, data: None };
                ((Right::Presence, target), &request.name, &request.names, subject)
            }
            Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => return None,
        };
        let names = if target == Names { names } else { std::slice::from_ref(name) };
        Some(Self { right, target, names, subject })
    }
}

fn record_purpose(request: &RecordMessage) -> Option<(Right, Target)> {
    Some(match request.action().kind() {
        RecordKind::Subscribe => (Right::Read, Target::Names),
        RecordKind::Read => (Right::Read, Target::Name),
        RecordKind::Write => (Right::Write, Target::Name),
        RecordKind::Delete => (Right::Delete, Target::Name),
        RecordKind::Notify => (Right::Notify, Target::Names),
        _ if request.action() == RecordAction::Listen => (Right::ListenToRecords, Target::Name),
        _ => return None,
    })
}
