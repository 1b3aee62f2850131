//! Rooms that the nodes of a cluster share. They belong to no node, and so outlive each.
//!
//! A room is a row. To `change` it, a node reads it into a lobby of its own, lets the rules of a
//! single server act on that, and writes it back unless another node was quicker. It then tells the
//! nodes that have `guests` in the room. That `news` may be lost, and a node may die, so every node
//! also does the `upkeep` by what the database says.

mod change;
mod guests;
mod news;
mod requests;
mod upkeep;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use tickseal_cluster::{NodeId, Port};
use tickseal_live::Live;
use tickseal_store::{ClusterStore, StoreError};
use tickseal_tasks::KeyedMutex;
use tokio::sync::Notify;

use self::guests::Guests;
use super::protocol::{Code, Refusal};

pub(super) struct Shared {
    store: ClusterStore,
    port: Port,
    node: NodeId,
    live: Arc<Live>,
    pub(super) guests: Mutex<Guests>,
    /// By room: this node's own changes do not race each other.
    changes: KeyedMutex,
    /// By the queue of quick rooms. Taken before a turn of `changes`.
    searches: KeyedMutex,
    max_rooms: usize,
    /// Those of all nodes at the last upkeep, and what this one has added and deleted since.
    rooms: AtomicUsize,
    /// News may have been lost, so the upkeep is due now.
    gap: Notify,
}

impl Shared {
    pub(super) fn new(store: ClusterStore, port: Port, live: Arc<Live>, max_rooms: usize) -> Self {
        let node = port.cluster().id();
        Self {
            store,
            port,
            node,
            live,
            guests: Mutex::new(Guests::new(node)),
            changes: KeyedMutex::default(),
            searches: KeyedMutex::default(),
            max_rooms,
            rooms: AtomicUsize::new(0),
            gap: Notify::new(),
        }
    }
}

fn unavailable() -> Refusal {
    Code::Unavailable.because("the server cannot reach its database: try again in a few seconds")
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        error.log("read or store a room");
        unavailable()
    }
}
