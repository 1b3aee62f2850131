//! What a node needs of a bus. Everything above these traits is the same code on every bus.

use crate::command::Command;
use crate::inbound::Inbound;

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
