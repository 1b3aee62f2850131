//! The messages about records that the hub sends in more than one place.

use tickseal_store::Record;

use crate::client::Client;
use crate::outbox::Outgoing;
use crate::refusal::Refusal;
use crate::wire::{Message, RecordAction as Action, RecordKind, RecordMessage};

/// Answers a message of any topic whose records, or whose rules' records, could not be loaded.
pub(crate) fn refuse_unloaded(
    client: &Client,
    message: &mut Message,
    refusal: Refusal,
    out: &mut Outgoing,
) {
    let Some(request) = message.as_named() else { return };
    let names = match request.names() {
        [] => vec![request.name().to_owned()],
        names => names.to_vec(),
    };
    for name in &names {
        if let Message::Record(request) = message {
            let mut reply = failure(request, name, refusal);
            // Only deepstream's client cannot take a reason in the answer to a read.
            if !client.outbox().has_socket() {
                reply.data = Some(serde_json::json!(refusal.text()).to_string());
            }
            out.send(client.outbox(), reply);
        } else if let Some(request) = message.as_named() {
            out.send(client.outbox(), request.refusal(name, Refusal::RuleFailed));
        }
    }
}

/// The protocol also has errors for creating and deleting, but clients ignore those and wait.
pub(super) fn failure(request: &RecordMessage, name: &str, refusal: Refusal) -> RecordMessage {
    let action = match request.action().kind() {
        RecordKind::Read => Action::RecordLoadError,
        RecordKind::Notify => Action::RecordNotifyError,
        RecordKind::Write => Action::RecordUpdateError,
        _ => Action::MessageDenied,
    };
    request.error(name, action, refusal)
}

pub(super) fn ack_of_change(request: &RecordMessage) -> RecordMessage {
    match request.action() {
        Action::Delete => request.reply(&request.name, Action::DeleteSuccess),
        _ => RecordMessage {
            is_write_ack: true,
            ..request.reply(&request.name, Action::WriteAcknowledgement)
        },
    }
}

pub(super) fn about(name: &str, action: Action) -> RecordMessage {
    RecordMessage { name: name.to_owned(), ..RecordMessage::new(action) }
}

/// An update that holds the whole record.
pub(super) fn whole(name: &str, Record { version, data }: &Record) -> RecordMessage {
    let (version, data) = (Some(*version), Some(data.to_string()));
    RecordMessage { version, data, ..about(name, Action::Update) }
}
