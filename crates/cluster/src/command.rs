//! What a node asks of the bus, in a form that any bus can carry out.

use crate::limits::{MESSAGE_OVERHEAD, QUERY_OVERHEAD};

/// A request that has no reply, or whose reply comes as a message.
pub(crate) enum Command {
    Subscribe(String),
    Unsubscribe(String),
    /// Goes to every subscriber of the channel, the sender included.
    Publish {
        channel: String,
        message: Vec<u8>,
    },
    AddEntry(String),
    RemoveEntry(String),
    Query(Box<Query>),
    ReleaseLease,
}

impl Command {
    /// Roughly the bytes that it takes while it is queued.
    pub(crate) fn size(&self) -> usize {
        let content = match self {
            Self::Subscribe(name)
            | Self::Unsubscribe(name)
            | Self::AddEntry(name)
            | Self::RemoveEntry(name) => name.len(),
            Self::Publish { channel, message } => channel.len() + message.len(),
            Self::Query(query) => query.size(),
            Self::ReleaseLease => 0,
        };
        MESSAGE_OVERHEAD + content
    }
}

/// When a list takes no further member.
#[derive(Clone, Copy)]
pub enum Capacity {
    /// While it has this many.
    AtMost(usize),
    /// Never: the member that brings it to this many removes the others, and is not added. Their
    /// nodes must be told, and call `Port::remove_member` too.
    Groups(usize),
}

/// A request for a list. The bus publishes the answer, in the form that `inbound` reads.
pub(crate) struct Query {
    pub(crate) answer_channel: String,
    pub(crate) token: u64,
    pub(crate) list: String,
    /// An entry of the list is this, followed by the member.
    pub(crate) entry_prefix: String,
    pub(crate) kind: QueryKind,
}

pub(crate) enum QueryKind {
    All,
    Only(Vec<String>),
    TryAdd(String, Capacity),
}

impl Query {
    fn size(&self) -> usize {
        let members = match &self.kind {
            QueryKind::All => 0,
            QueryKind::Only(members) => members.iter().map(|m| size_of::<String>() + m.len()).sum(),
            QueryKind::TryAdd(member, _) => member.len(),
        };
        QUERY_OVERHEAD + self.list.len() + self.entry_prefix.len() + members
    }
}
