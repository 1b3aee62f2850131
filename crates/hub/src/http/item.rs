//! One item of an HTTP API request as a message, and the answer to it as a result.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::json;
use crate::records::NO_VERSION;
use crate::wire::{
    EventAction, EventMessage, Message, PresenceAction, PresenceMessage, RecordAction,
    RecordMessage, RpcAction, RpcMessage,
};

/// Every topic numbers its failures from here.
const FIRST_ERROR: i32 = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Item<'a> {
    topic: String,
    action: String,
    event_name: Option<String>,
    rpc_name: Option<String>,
    record_name: Option<String>,
    record_names: Option<Vec<String>>,
    list_name: Option<String>,
    names: Option<Vec<String>>,
    #[serde(borrow, default, deserialize_with = "json::present")]
    data: Option<&'a RawValue>,
    path: Option<String>,
    version: Option<i32>,
}

/// The message for an item. Its correlation id is the item's place in the request.
pub(crate) fn to_message(text: &str, place: usize) -> Result<Message, String> {
    if !text.starts_with('{') {
        return Err("it is not an object".to_owned());
    }
    let item: Item<'_> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let (correlation_id, data) = (place.to_string(), item.data.map(|data| data.get().to_owned()));
    let record =
        |action| RecordMessage { correlation_id: place.to_string(), ..RecordMessage::new(action) };
    let record_name = || match item.topic.as_str() {
        "list" => required(&item.list_name, "listName"),
        _ => required(&item.record_name, "recordName"),
    };
    let about = |action| record_name().map(|name| RecordMessage { name, ..record(action) });

    Ok(match (item.topic.as_str(), item.action.as_str()) {
        ("event", "emit") => {
            let name = required(&item.event_name, "eventName")?;
            EventMessage { name, data, correlation_id, ..EventMessage::new(EventAction::Emit) }
                .into()
        }
        ("rpc", "make") => {
            let name = required(&item.rpc_name, "rpcName")?;
            RpcMessage { name, data, correlation_id, ..RpcMessage::new(RpcAction::Request) }.into()
        }
        ("record" | "list", "read") => about(RecordAction::Read)?.into(),
        ("record" | "list", "delete") => about(RecordAction::Delete)?.into(),
        ("record", "head") => about(RecordAction::Head)?.into(),
        ("record", "notify") => {
            let names = item.record_names.ok_or("recordNames is missing")?;
            RecordMessage { names, ..record(RecordAction::Notify) }.into()
        }
        (topic @ ("record" | "list"), "write") => {
            let path = item.path.clone().filter(|path| !path.is_empty());
            let text = data.as_deref().ok_or("data is missing")?;
            let action = match path {
                _ if topic == "list" && serde_json::from_str::<Vec<String>>(text).is_err() => {
                    return Err("a list's data must be an array of strings".to_owned());
                }
                Some(_) if topic == "list" => return Err("a list takes no path".to_owned()),
                Some(_) => RecordAction::CreateAndPatch,
                None if json::depth(text) > 0 => RecordAction::CreateAndUpdate,
                None => return Err("without a path, data must be an object or an array".to_owned()),
            };
            let version = Some(item.version.filter(|version| *version != 0).unwrap_or(NO_VERSION));
            RecordMessage { path, data, version, is_write_ack: true, ..about(action)? }.into()
        }
        ("presence", "query") => {
            let action =
                item.names.as_ref().map_or(PresenceAction::QueryAll, |_| PresenceAction::Query);
            let names = item.names.unwrap_or_default();
            PresenceMessage { names, correlation_id, ..PresenceMessage::new(action) }.into()
        }
        (topic, action) => return Err(format!("there is no action {action:?} on {topic:?}")),
    })
}

fn required(name: &Option<String>, field: &str) -> Result<String, String> {
    name.clone()
        .filter(|name| !name.is_empty())
        .ok_or_else(|| format!("{field} is missing or empty"))
}

/// What came of one item.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    error_event: Option<i32>,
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
        Self {
            error: to_raw_value(reason).ok(),
            error_topic: Some("connection"),
            ..Self::default()
        }
    }

    pub(super) fn bytes(&self) -> usize {
        let parts = [&self.data, &self.users, &self.error, &self.current_data];
        parts.into_iter().flatten().map(|part| part.get().len()).sum()
    }

    /// The place of the item that a message settles, and how.
    pub(super) fn of(message: Message) -> Option<(usize, Self)> {
        let (correlation_id, outcome) = match message {
            Message::Event(reply) => {
                let outcome =
                    Self::failure("event", reply.action, reply.data, "The event is not valid.");
                (reply.correlation_id, outcome)
            }
            Message::Rpc(reply) => (reply.correlation_id.clone(), Self::of_rpc(reply)?),
            Message::Record(reply) => (reply.correlation_id.clone(), Self::of_record(reply)),
            Message::Presence(reply) => {
                let outcome = match reply.action() {
                    PresenceAction::QueryResponse => {
                        Self { users: raw(reply.data), ..Self::success() }
                    }
                    PresenceAction::QueryAllResponse => {
                        Self { users: to_raw_value(&reply.names).ok(), ..Self::success() }
                    }
                    _ => Self::failure("presence", reply.action, reply.data, "The query failed."),
                };
                (reply.correlation_id, outcome)
            }
            Message::Parser(_) | Message::Connection(_) | Message::Auth(_) => return None,
        };
        Some((correlation_id.parse().ok()?, outcome))
    }

    fn of_rpc(reply: RpcMessage) -> Option<Self> {
        Some(match reply.action() {
            RpcAction::Accept => return None,
            RpcAction::Response => Self { data: raw(reply.data), ..Self::success() },
            RpcAction::RequestError => {
                Self { error: raw(reply.data), error_topic: Some("rpc"), ..Self::default() }
            }
            _ => Self::failure("rpc", reply.action, reply.data, "Nobody provides this RPC."),
        })
    }

    fn of_record(reply: RecordMessage) -> Self {
        let failure = |data, otherwise| Self::failure("record", reply.action, data, otherwise);
        match reply.action() {
            _ if reply.action < FIRST_ERROR => {
                Self { data: raw(reply.data), version: reply.version, ..Self::success() }
            }
            RecordAction::VersionExists | RecordAction::InvalidVersion => Self {
                current_version: reply.version,
                current_data: raw(reply.data),
                ..failure(None, "The version is not the record's next.")
            },
            RecordAction::RecordNotFound => failure(None, "The record does not exist."),
            RecordAction::InvalidMessageData => {
                failure(None, "The path or the data is not usable.")
            }
            RecordAction::RecordLoadError => failure(None, "The record could not be loaded."),
            _ => failure(reply.data, "The permissions do not allow this."),
        }
    }

    fn failure(topic: &'static str, action: i32, reason: Option<String>, otherwise: &str) -> Self {
        let error = raw(reason).or_else(|| to_raw_value(otherwise).ok());
        Self { error, error_topic: Some(topic), error_event: Some(action), ..Self::default() }
    }
}

fn raw(json: Option<String>) -> Option<Box<RawValue>> {
    RawValue::from_string(json?).ok()
}
