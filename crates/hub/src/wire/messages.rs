//! One protobuf message per topic, with the fields that the hub uses. Numbers differ by topic.
//!
//! `data` is JSON text. Its absence means JavaScript's `undefined`, which is not `null`.

use super::actions::{
    AuthAction, ConnectionAction, EventAction, ParserAction, PresenceAction, RecordAction,
    RpcAction,
};

/// From the server, the version of an absent record. From a client, "whichever comes next".
pub(crate) const NO_VERSION: i32 = -1;

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct ParserMessage {
    #[prost(enumeration = "ParserAction", tag = "1")]
    pub(crate) action: i32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct ConnectionMessage {
    #[prost(enumeration = "ConnectionAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(string, tag = "7")]
    pub(crate) sdk_version: String,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct AuthMessage {
    #[prost(enumeration = "AuthAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(string, optional, tag = "2")]
    pub(crate) data: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct EventMessage {
    #[prost(enumeration = "EventAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(string, optional, tag = "2")]
    pub(crate) data: Option<String>,
    #[prost(string, tag = "3")]
    pub(crate) correlation_id: String,
    #[prost(bool, tag = "4")]
    pub(crate) is_error: bool,
    #[prost(bool, tag = "5")]
    pub(crate) is_ack: bool,
    #[prost(string, tag = "6")]
    pub(crate) name: String,
    #[prost(string, repeated, tag = "7")]
    pub(crate) names: Vec<String>,
    #[prost(string, tag = "8")]
    pub(crate) subscription: String,
    #[prost(enumeration = "EventAction", tag = "11")]
    pub(crate) original_action: i32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct RecordMessage {
    #[prost(enumeration = "RecordAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(string, optional, tag = "2")]
    pub(crate) data: Option<String>,
    #[prost(string, tag = "3")]
    pub(crate) correlation_id: String,
    #[prost(bool, tag = "4")]
    pub(crate) is_error: bool,
    #[prost(bool, tag = "5")]
    pub(crate) is_ack: bool,
    #[prost(string, tag = "6")]
    pub(crate) name: String,
    #[prost(string, repeated, tag = "7")]
    pub(crate) names: Vec<String>,
    #[prost(string, tag = "9")]
    pub(crate) subscription: String,
    #[prost(enumeration = "RecordAction", tag = "10")]
    pub(crate) original_action: i32,
    #[prost(bool, tag = "11")]
    pub(crate) is_write_ack: bool,
    #[prost(string, optional, tag = "12")]
    pub(crate) path: Option<String>,
    /// Optional so that 0 is written: a client takes a missing version for `undefined`.
    #[prost(int32, optional, tag = "13")]
    pub(crate) version: Option<i32>,
    #[prost(message, repeated, tag = "14")]
    pub(crate) versions: Vec<VersionEntry>,
}

/// An entry of a protobuf map. prost's own maps leave out a value of 0, and the 5.x browser
/// clients read entries by position.
#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct VersionEntry {
    #[prost(string, required, tag = "1")]
    pub(crate) name: String,
    #[prost(int32, required, tag = "2")]
    pub(crate) version: i32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct RpcMessage {
    #[prost(enumeration = "RpcAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(string, optional, tag = "2")]
    pub(crate) data: Option<String>,
    #[prost(string, tag = "3")]
    pub(crate) correlation_id: String,
    #[prost(bool, tag = "4")]
    pub(crate) is_error: bool,
    #[prost(bool, tag = "5")]
    pub(crate) is_ack: bool,
    #[prost(string, repeated, tag = "6")]
    pub(crate) names: Vec<String>,
    #[prost(string, tag = "7")]
    pub(crate) name: String,
    #[prost(enumeration = "RpcAction", tag = "9")]
    pub(crate) original_action: i32,
    #[prost(string, tag = "10")]
    pub(crate) requestor_name: String,
    #[prost(string, tag = "11")]
    pub(crate) requestor_data: String,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct PresenceMessage {
    #[prost(enumeration = "PresenceAction", tag = "1")]
    pub(crate) action: i32,
    #[prost(enumeration = "PresenceAction", tag = "3")]
    pub(crate) original_action: i32,
    #[prost(string, optional, tag = "4")]
    pub(crate) data: Option<String>,
    #[prost(string, tag = "5")]
    pub(crate) correlation_id: String,
    #[prost(bool, tag = "6")]
    pub(crate) is_error: bool,
    #[prost(bool, tag = "7")]
    pub(crate) is_ack: bool,
    #[prost(string, tag = "8")]
    pub(crate) name: String,
    #[prost(string, repeated, tag = "9")]
    pub(crate) names: Vec<String>,
}
