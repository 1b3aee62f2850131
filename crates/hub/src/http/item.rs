//! One item of an HTTP API request, as a message.

use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::json::{self, Object};
use crate::wire::{
    EventAction, EventMessage, Message, NO_VERSION, PresenceAction, PresenceMessage, RecordAction,
    RecordMessage, RpcAction, RpcMessage,
};

const PROPERTIES: [&str; 11] = [
    "topic",
    "action",
    "eventName",
    "rpcName",
    "recordName",
    "recordNames",
    "listName",
    "names",
    "data",
    "path",
    "version",
];

struct Item<'a> {
    topic: String,
    properties: Object<'a>,
}

/// The message for an item, or what is wrong with it. The correlation id is the item's place in
/// the request.
pub(crate) fn to_message(text: &str, place: usize) -> Result<Message, String> {
    let item = Item::parse(text)?;
    let action: String = item.required("action", "string")?;
    let correlation_id = place.to_string();
    let data = item.properties.raw("data").map(RawValue::to_string);
    let record =
        |action| RecordMessage { correlation_id: place.to_string(), ..RecordMessage::new(action) };
    let record_name = || item.name(if item.topic == "list" { "listName" } else { "recordName" });
    let about = |action| record_name().map(|name| RecordMessage { name, ..record(action) });

    Ok(match (item.topic.as_str(), action.as_str()) {
        ("event", "emit") => {
            let name = item.name("eventName")?;
            EventMessage { name, data, correlation_id, ..EventMessage::new(EventAction::Emit) }
                .into()
        }
        ("rpc", "make") => {
            let name = item.name("rpcName")?;
            RpcMessage { name, data, correlation_id, ..RpcMessage::new(RpcAction::Request) }.into()
        }
        ("record" | "list", "read") => about(RecordAction::Read)?.into(),
        ("record" | "list", "delete") => about(RecordAction::Delete)?.into(),
        ("record", "head") => about(RecordAction::Head)?.into(),
        ("record", "notify") => {
            let names = item.required("recordNames", "array of strings")?;
            RecordMessage { names, ..record(RecordAction::Notify) }.into()
        }
        (topic @ ("record" | "list"), "write") => {
            let path = item.optional::<String>("path", "string")?.filter(|path| !path.is_empty());
            let text = data.as_deref().ok_or_else(|| item.missing("data"))?;
            if topic == "list" {
                item.required::<Vec<String>>("data", "array of strings")?;
            }
            let action = match path {
                Some(_) if topic == "list" => return Err("a list takes no path".to_owned()),
                Some(_) => RecordAction::CreateAndPatch,
                None if json::depth(text) > 0 => RecordAction::CreateAndUpdate,
                None => return Err(wrong_type("data", "object or array")),
            };
            let version = Some(item.version()?);
            RecordMessage { path, data, version, is_write_ack: true, ..about(action)? }.into()
        }
        ("presence", "query") => {
            let names = item.optional::<Vec<String>>("names", "array of strings")?;
            let action = names.as_ref().map_or(PresenceAction::QueryAll, |_| PresenceAction::Query);
            let names = names.unwrap_or_default();
            PresenceMessage { names, correlation_id, ..PresenceMessage::new(action) }.into()
        }
        (topic, action) => return Err(format!("there is no action {action:?} on {topic:?}")),
    })
}

impl<'a> Item<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let properties = Object::parse(text).map_err(|_| "property '' should be object")?;
        if let Some(unknown) = properties.keys().find(|key| !PROPERTIES.contains(key)) {
            return Err(format!("property {unknown:?} is not known"));
        }
        let item = Self { topic: "undefined".to_owned(), properties };
        Ok(Self { topic: item.required("topic", "string")?, ..item })
    }

    /// `null` counts as absent. `kind` describes `T` in the error.
    fn optional<T: DeserializeOwned>(&self, key: &str, kind: &str) -> Result<Option<T>, String> {
        let Some(value) = self.properties.raw(key) else { return Ok(None) };
        json::parse_lossy(value.get()).map_err(|_| wrong_type(key, kind))
    }

    fn required<T: DeserializeOwned>(&self, key: &str, kind: &str) -> Result<T, String> {
        self.optional(key, kind)?.ok_or_else(|| self.missing(key))
    }

    fn missing(&self, key: &str) -> String {
        format!("property '{key}' is required for topic '{}'", self.topic.escape_debug())
    }

    fn name(&self, key: &str) -> Result<String, String> {
        let name: String = self.required(key, "string")?;
        if name.is_empty() {
            return Err(format!("property '.{key}' should NOT be shorter than 1 characters"));
        }
        Ok(name)
    }

    /// JavaScript has one type of number, so `2.0` and `1e21` are integers too.
    fn version(&self) -> Result<i32, String> {
        match self.optional::<f64>("version", "integer")? {
            None | Some(0.0) => Ok(NO_VERSION),
            Some(version) if version.fract() == 0.0 => Ok(version as i32),
            Some(_) => Err(wrong_type("version", "integer")),
        }
    }
}

fn wrong_type(key: &str, kind: &str) -> String {
    format!("property '.{key}' should be {kind}")
}
