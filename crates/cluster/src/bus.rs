//! What a node needs of a bus. Everything above these traits is the same code on every bus.

use crate::directory::Query;
use crate::inbound::Inbound;
use crate::limits::MESSAGE_OVERHEAD;

/// Why a connection could not be made, or is of no further use.
pub(crate) type BusError = Box<dyn std::error::Error + Send + Sync>;

/// A server that passes messages on, and keeps the nodes' leases and directory entries.
pub(crate) trait Bus: Send + Sync + 'static {
    type Connection: Connection;

    /// Connects the node of `inbound`, which receives messages until the connection is dropped.
    fn connect(
        &self,
        inbound: Inbound,
    ) -> impl Future<Output = Result<Self::Connection, BusError>> + Send;
}

/// One node's connection. Its subscriptions end with it, and its lease and entries do not.
pub(crate) trait Connection: Send + Sync + 'static {
    /// Carries out the commands in their order.
    fn execute(
        &mut self,
        commands: Vec<Command>,
    ) -> impl Future<Output = Result<(), BusError>> + Send;

    /// Replaces all of the node's directory entries in one step.
    fn replace_entries(
        &mut self,
        entries: Vec<String>,
    ) -> impl Future<Output = Result<(), BusError>> + Send;

    /// Drops the leases that have run out, renews the node's own, and returns the id and heartbeat
    /// of every live node. If the node has no lease, it gets one only if this heartbeat `is_first`
    /// on the connection, and otherwise the list is empty.
    fn heartbeat(
        &mut self,
        heartbeat: String,
        is_first: bool,
    ) -> impl Future<Output = Result<Vec<(String, String)>, BusError>> + Send;
}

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
