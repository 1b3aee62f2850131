//! The result of one item of an HTTP API request. Programs match on the errors, so these have
//! deepstream's wording and fields. Where deepstream has no such error, the hub gives its reason.

use std::fmt::Debug;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::json;
use crate::refusal::Refusal;
use crate::wire::{
    EventAction, EventMessage, Message, PresenceAction, PresenceMessage, RecordAction,
    RecordMessage, RpcAction, RpcMessage,
};

/// Every topic numbers its failures from here.
const FIRST_ERROR: i32 = 100;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Outcome {
    pub(super) success: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    users: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_topic: Option<&'static str>,
    /// A name for a refused event and for a request's timeout. Otherwise the protocol's number.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_event: Option<Value>,
    /// For a refused event.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_action: Option<&'static str>,
    /// The number of the denied action, in the other topics.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<i32>,
    /// The name of the record or the RPC, for an error that has no sentence of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    error_params: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    current_version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    current_data: Option<Box<RawValue>>,
}

impl Outcome {
    pub(super) fn success() -> Self {
        Self { success: true, ..Self::default() }
    }

    /// The hub gave up on the item. It may have been carried out all the same.
    pub(super) fn abandoned(reason: &str) -> Self {
        Self { error: quoted(reason), error_topic: Some("connection"), ..Self::default() }
    }

    pub(super) fn timed_out() -> Self {
        Self {
            error_event: Some(json!("HTTP_REQUEST_TIMEOUT")),
            ..Self::abandoned("Request exceeded timeout before a response was received.")
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let parts = [&self.data, &self.users, &self.error, &self.current_data];
        let name = self.error_params.as_ref().map_or(0, String::len);
        name + parts.into_iter().flatten().map(|part| part.get().len()).sum::<usize>()
    }

    /// The place of the item that a message settles, and how. `items` is the request's `body`.
    pub(super) fn of(mut message: Message, items: &[&RawValue]) -> Option<(usize, Self)> {
        let place: usize = message.as_named()?.correlation_id().parse().ok()?;
        let outcome = match message {
            Message::Event(reply) => Self::of_event(reply),
            Message::Rpc(reply) => Self::of_rpc(reply)?,
            Message::Record(reply) => Self::of_record(reply, items.get(place)?),
            Message::Presence(reply) => Self::of_presence(reply),
            Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => return None,
        };
        Some((place, outcome))
    }

    /// deepstream reports a rule that throws as a denial here.
    fn of_event(reply: EventMessage) -> Self {
        let (event, reason) = match reply.action() {
            EventAction::MessageDenied => (EventAction::MessageDenied, own_reason(reply.data)),
            EventAction::MessagePermissionError => (EventAction::MessageDenied, None),
            other => (other, raw(reply.data).or_else(|| quoted("The event is not valid."))),
        };
        Self {
            error: reason.or_else(|| quoted("Message denied. Action 'emit' is not permitted.")),
            error_topic: Some("event"),
            error_event: Some(constant_name(event).into()),
            error_action: Some("emit"),
            ..Self::default()
        }
    }

    fn of_rpc(reply: RpcMessage) -> Option<Self> {
        let failure = Self::failure("rpc", reply.action);
        let (action, asked, name) = (reply.action(), reply.original_action(), reply.name);
        Some(match action {
            RpcAction::Accept => return None,
            RpcAction::Response => Self { data: raw(reply.data), ..Self::success() },
            RpcAction::RequestError => {
                Self { error: raw(reply.data), error_event: None, ..failure }
            }
            RpcAction::NoRpcProvider => {
                failure.saying(&format!("No provider was available to handle the RPC \"{name}\"."))
            }
            RpcAction::ResponseTimeout => {
                failure.saying("The RPC response timeout was exceeded by the provider.")
            }
            RpcAction::MessageDenied => failure.denied(asked, reply.data),
            RpcAction::AcceptTimeout | RpcAction::MessagePermissionError => {
                failure.other(action, name, None)
            }
            _ => failure.other(action, name, reply.data),
        })
    }

    fn of_record(reply: RecordMessage, item: &RawValue) -> Self {
        let failure = Self::failure("record", reply.action);
        let (action, asked, version) = (reply.action(), reply.original_action(), reply.version());
        let name = reply.name;
        let conflict = |problem: &str, current_data| {
            let error =
                format!("Record update failed. Version {version} {problem} for record \"{name}\".");
            let failure = Self::failure("record", reply.action).saying(&error);
            Self { current_version: Some(version), current_data, ..failure }
        };
        match action {
            _ if reply.action < FIRST_ERROR => {
                Self { data: raw(reply.data), version: reply.version, ..Self::success() }
            }
            RecordAction::VersionExists => conflict("exists", raw(reply.data)),
            // deepstream gives back the data of the refused write, and not the record's.
            RecordAction::InvalidVersion => {
                let data = json::member(item.get(), "data").ok().flatten();
                conflict("is not valid", raw(data.map(str::to_owned)))
            }
            RecordAction::RecordNotFound => failure
                .saying(&format!("Record read failed. Record \"{name}\" could not be found.")),
            RecordAction::MessageDenied => failure.denied(asked, reply.data),
            RecordAction::MessagePermissionError => failure.other(action, name, None),
            _ => failure.other(action, name, reply.data),
        }
    }

    fn of_presence(reply: PresenceMessage) -> Self {
        let failure = Self::failure("presence", reply.action);
        match reply.action() {
            PresenceAction::QueryResponse => Self { users: raw(reply.data), ..Self::success() },
            PresenceAction::QueryAllResponse => {
                Self { users: to_raw_value(&reply.names).ok(), ..Self::success() }
            }
            PresenceAction::MessageDenied => failure.denied(reply.original_action(), reply.data),
            other => failure.other(other, reply.name, None),
        }
    }

    fn failure(topic: &'static str, event: i32) -> Self {
        Self { error_topic: Some(topic), error_event: Some(event.into()), ..Self::default() }
    }

    fn saying(self, error: &str) -> Self {
        Self { error: quoted(error), ..self }
    }

    fn denied(self, action: impl Copy + Debug + Into<i32>, reason: Option<String>) -> Self {
        let name = constant_name(action);
        let error = format!("Message denied. Action \"{name}\" is not permitted.");
        let error = own_reason(reason).or_else(|| quoted(&error));
        Self { error, action: Some(action.into()), ..self }
    }

    fn other(self, event: impl Debug, name: String, reason: Option<String>) -> Self {
        let error = format!("An error occurred: {}.", constant_name(event));
        Self { error: raw(reason).or_else(|| quoted(&error)), error_params: Some(name), ..self }
    }
}

/// deepstream's name for an action: `MESSAGE_DENIED` for `MessageDenied`.
fn constant_name(action: impl Debug) -> String {
    let camel_case = format!("{action:?}");
    let mut name = String::new();
    for letter in camel_case.chars() {
        // It writes `CREATEANDUPDATE` and the like as one word.
        if letter.is_ascii_uppercase() && !name.is_empty() && !camel_case.contains("And") {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    name
}

/// The reason for a denial, unless the permissions denied it.
fn own_reason(reason: Option<String>) -> Option<Box<RawValue>> {
    raw(reason).filter(|reason| reason.get().trim_matches('"') != Refusal::NotPermitted.text())
}

fn quoted(text: &str) -> Option<Box<RawValue>> {
    to_raw_value(text).ok()
}

fn raw(json: Option<String>) -> Option<Box<RawValue>> {
    RawValue::from_string(json?).ok()
}
