//! Cuts a message with many names into parts, so that other messages can be handled between them.

use crate::limits::{ENTRY_OVERHEAD, MAX_BATCH_NAMES, NAMES_PER_PART};
use crate::wire::{EventAction, Message, PresenceAction, RecordAction, RecordKind, RpcAction};

/// The time that a part may take, and estimates of what takes it, all in nanoseconds.
const PART_NANOS: usize = 1000 * NAMES_PER_PART;
const NANOS_PER_NAME: usize = 1000;
const NANOS_PER_MATCH: usize = 20;
const NANOS_PER_MATCHED_BYTE: usize = 2;

/// What is left of a message.
pub(crate) struct Batch {
    /// Without its names.
    message: Message,
    names: std::vec::IntoIter<String>,
    /// The latest part's acknowledgement. One answers the whole message.
    pub(crate) ack: Option<Message>,
}

impl Batch {
    /// Leaves the first part in `message`. Each name will be matched against `patterns` patterns.
    pub(crate) fn split(message: &mut Message, patterns: usize) -> Option<Box<Self>> {
        let names = is_divisible(message).then(|| message.as_named())??.names_mut();
        let length = part_length(names.iter(), patterns);
        if length == names.len() {
            return None;
        }
        let mut names = std::mem::take(names).into_iter();
        let empty = message.clone();
        message.as_named()?.names_mut().extend(names.by_ref().take(length));
        Some(Box::new(Self { message: empty, names, ack: None }))
    }

    pub(crate) fn message(&self) -> &Message {
        &self.message
    }

    pub(crate) fn next_part(&mut self, patterns: usize) -> Option<Message> {
        let length = part_length(self.names.as_slice(), patterns);
        let mut part = (length > 0).then(|| self.message.clone())?;
        part.as_named()?.names_mut().extend(self.names.by_ref().take(length));
        Some(part)
    }
}

/// The memory that a message's names take until it has been handled, beside their bytes on the
/// wire. It is 0 for a few, and for too many, which are refused at once.
pub(crate) fn weight(message: &mut Message) -> usize {
    match message.as_named().map_or(&[][..], |named| named.names()) {
        names if !(32..=MAX_BATCH_NAMES).contains(&names.len()) => 0,
        names => {
            let decoded: usize =
                names.iter().map(|name| 2 * size_of::<String>() + name.len()).sum();
            decoded
                + names
                    .iter()
                    .take(NAMES_PER_PART)
                    .map(|name| ENTRY_OVERHEAD + 3 * name.len())
                    .sum::<usize>()
        }
    }
}

/// How many of the first names make one turn at the broker's lock.
pub(crate) fn part_length(
    names: impl IntoIterator<Item = impl AsRef<str>>,
    patterns: usize,
) -> usize {
    let mut nanos = 0;
    let fits = |length: &usize| {
        let has_time = nanos < PART_NANOS;
        nanos += NANOS_PER_NAME + patterns * (NANOS_PER_MATCH + NANOS_PER_MATCHED_BYTE * length);
        has_time
    };
    names.into_iter().map(|name| name.as_ref().len()).take_while(fits).count()
}

/// Whether its names are handled one by one.
fn is_divisible(message: &Message) -> bool {
    match message {
        Message::Event(request) => {
            matches!(request.action(), EventAction::Subscribe | EventAction::Unsubscribe)
        }
        Message::Record(request) => {
            matches!(request.action().kind(), RecordKind::Subscribe | RecordKind::Notify)
                || request.action() == RecordAction::Unsubscribe
        }
        Message::Rpc(request) => {
            matches!(request.action(), RpcAction::Provide | RpcAction::Unprovide)
        }
        Message::Presence(request) => {
            matches!(request.action(), PresenceAction::Subscribe | PresenceAction::Unsubscribe)
        }
        Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => false,
    }
}
