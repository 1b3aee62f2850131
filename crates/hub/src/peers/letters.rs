//! What one node's hub says to another's. Nodes of two versions meet during an upgrade, so numbers
//! are never used again, and a letter that is not understood is dropped.

use bytes::Bytes;

use crate::wire::{RecordMessage, RpcMessage};

#[derive(prost::Message)]
pub(crate) struct Letter {
    #[prost(oneof = "Body", tags = "1, 2, 3, 4, 5, 6")]
    pub(crate) body: Option<Body>,
}

#[derive(prost::Oneof)]
pub(crate) enum Body {
    /// An event as its subscribers get it.
    #[prost(bytes = "bytes", tag = "1")]
    Event(Bytes),
    #[prost(message, tag = "2")]
    Record(RecordNews),
    /// A user's first connection to the sender, or the end of their last.
    #[prost(string, tag = "3")]
    Joined(String),
    #[prost(string, tag = "4")]
    Left(String),
    /// A request for one of the receiver's providers, or what its caller is to be told.
    #[prost(message, tag = "5")]
    Rpc(RpcMessage),
    #[prost(message, tag = "6")]
    Listening(ListenNote),
}

/// A record's row has been committed.
#[derive(Clone, prost::Message)]
pub(crate) struct RecordNews {
    #[prost(sfixed64, tag = "1")]
    pub(crate) life: i64,
    /// What subscribers are sent. Without it, the record has to be loaded.
    #[prost(message, optional, tag = "2")]
    pub(crate) change: Option<RecordMessage>,
}

#[derive(prost::Message)]
pub(crate) struct ListenNote {
    /// Otherwise it is about events.
    #[prost(bool, tag = "1")]
    pub(crate) is_of_records: bool,
    #[prost(enumeration = "NoteKind", tag = "2")]
    pub(crate) kind: i32,
    #[prost(string, repeated, tag = "3")]
    pub(crate) names: Vec<String>,
    /// These names replace all of their kind that the sender gave before.
    #[prost(bool, tag = "4")]
    pub(crate) is_complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub(crate) enum NoteKind {
    Unknown = 0,
    /// The sender is new or has had a gap, and asks for the receiver's patterns.
    Hello = 1,
    /// Its clients listen with these patterns.
    Listening = 2,
    NotListening = 3,
    /// Its clients have subscribed to these names, which the receiver's patterns match.
    Wanted = 4,
    NotWanted = 5,
    /// Its clients provide these names, which the receiver wanted.
    Provided = 6,
    NotProvided = 7,
    /// It has given up its turn at these names.
    Free = 8,
}
