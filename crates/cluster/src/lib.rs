//! Connects the nodes of a cluster through a bus: which nodes are alive, and messages between them.
//!
//! It knows nothing of what the messages mean, and needs no database. Each part of the server
//! opens a [`Port`]. Whatever a node does through any port reaches the bus in one order, over the
//! one connection that `link` keeps. When that breaks, messages are lost, and every part that may
//! have missed one gets an [`Event`] that says so. The bus keeps only the leases and the
//! `directory`, and each node can write its part of both again.
//!
//! The bus is Redis. With the `testing` feature it can also be a `MemoryBus`, on which several
//! nodes run in one process, in tokio's virtual time. `tests/contract.rs` shows its use.

mod bus;
mod channels;
mod cluster;
mod command;
mod directory;
mod events;
mod inbound;
mod limits;
mod link;
mod members;
#[cfg(any(test, feature = "testing"))]
mod memory_bus;
mod node_id;
mod port;
mod redis_bus;
mod state;
#[cfg(test)]
mod tests;

pub use cluster::{Cluster, Down};
pub use command::Capacity;
pub use events::{Event, Events, Listing};
pub use limits::LEASE;
pub use members::Node;
#[cfg(any(test, feature = "testing"))]
pub use memory_bus::MemoryBus;
pub use node_id::NodeId;
pub use port::Port;
pub use redis_bus::ConnectError;
