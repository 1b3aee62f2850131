//! What one node's hub says to another's. Nodes of two versions meet during an upgrade, so tags
//! are never used again, and a message that is not understood is dropped.

use bytes::Bytes;
use prost::Message as _;

use crate::wire::{RecordMessage, RpcMessage};

#[derive(prost::Message)]
struct Envelope {
    #[prost(oneof = "NodeMessage", tags = "1, 2, 3, 4, 5, 6")]
    message: Option<NodeMessage>,
}

#[derive(prost::Oneof)]
pub(crate) enum NodeMessage {
    /// An event as its subscribers get it.
    #[prost(bytes = "bytes", tag = "1")]
    Event(Bytes),
    #[prost(message, tag = "2")]
    Record(RecordUpdate),
    /// A user's first connection to the sender.
    #[prost(string, tag = "3")]
    Joined(String),
    /// The end of a user's last connection to the sender.
    #[prost(string, tag = "4")]
    Left(String),
    /// A request for one of the receiver's providers, or what its caller is to be told.
    #[prost(message, tag = "5")]
    Rpc(RpcMessage),
    #[prost(message, tag = "6")]
    Listening(ListenUpdate),
}

impl NodeMessage {
    pub(super) fn into_bytes(self) -> Vec<u8> {
        Envelope { message: Some(self) }.encode_to_vec()
    }

    pub(crate) fn from_bytes(bytes: Bytes) -> Option<Self> {
        Envelope::decode(bytes).ok()?.message
    }
}

/// A record's row has been committed.
#[derive(Clone, prost::Message)]
pub(crate) struct RecordUpdate {
    #[prost(sfixed64, tag = "1")]
    pub(crate) incarnation: i64,
    /// What subscribers are sent. Without it, the record has to be loaded.
    #[prost(message, optional, tag = "2")]
    pub(crate) change: Option<RecordMessage>,
}

#[derive(prost::Message)]
pub(crate) struct ListenUpdate {
    /// Otherwise it is about events.
    #[prost(bool, tag = "1")]
    pub(crate) is_of_records: bool,
    #[prost(enumeration = "ListenUpdateKind", tag = "2")]
    pub(crate) kind: i32,
    #[prost(string, repeated, tag = "3")]
    pub(crate) names: Vec<String>,
    /// These names replace all of their kind that the sender gave before.
    #[prost(bool, tag = "4")]
    pub(crate) is_complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(crate) enum ListenUpdateKind {
    Unknown = 0,
    /// The sender is new or has had a gap, and asks for the receiver's patterns.
    Hello = 1,
    /// The sender's clients listen with these patterns.
    Listening = 2,
    NotListening = 3,
    /// The sender's clients have subscribed to these names, which the receiver's patterns match.
    Wanted = 4,
    NotWanted = 5,
    /// The sender's clients provide these names, which the receiver wanted.
    Provided = 6,
    NotProvided = 7,
    /// The sender has released its claim to these names.
    Released = 8,
}
