//! Connects the nodes of a cluster through Redis: who is alive, and messages between them.
//!
//! It knows nothing of what the messages mean, and needs no database. Each part of the server
//! opens a [`Port`]. Whatever a node does through any of them reaches Redis in one order, over the
//! one connection that `link` keeps. When that breaks, messages are lost, and every part that may
//! have missed one gets an [`Event`] that says so. Redis keeps only the leases and the
//! `directory`, and each node can write its part of both again.

mod cluster;
mod directory;
mod events;
mod limits;
mod link;
mod members;
mod port;

pub use cluster::{Cluster, ConnectError, Down};
pub use directory::{Capacity, Listing};
pub use events::{Event, Events};
pub use limits::LEASE;
pub use members::{Node, NodeId};
pub use port::Port;
