//! Where rooms are kept. This is the only place in which a single server and a cluster differ.

mod cluster;
mod index;
mod memory;

use std::sync::Arc;

use async_trait::async_trait;
use tickseal_cluster::{Cluster, NodeId};
use tickseal_store::{RoomTable, StoreError};
use tickseal_tasks::Supervisor;

use self::cluster::ClusterStorage;
#[cfg(test)]
pub(crate) use self::cluster::row;
use self::memory::MemoryStorage;
use crate::backlog::Order;
use crate::protocol::{ListFilter, Refusal};
use crate::rules::{CallerId, Identity, QueueId, Room, RoomKey};
use crate::transaction::{LocalNode, Transaction};

/// Where a server keeps its rooms.
pub enum RoomStorage {
    /// In this process, so that a restart ends all but those that are booked. For a single server, on
    /// either database.
    Memory,
    /// In a table that the nodes share, so that they outlive each node.
    Cluster(Cluster, Arc<dyn RoomTable>),
}

/// Besides these methods, a storage applies `Change::Timeout` to each room when that is due.
#[async_trait]
pub(crate) trait Storage: Send + Sync {
    /// Carries a transaction out on one room, atomically.
    async fn update(&self, key: &RoomKey, transaction: &mut Transaction<'_>)
    -> Result<(), Refusal>;

    /// Tries an entry on the rooms of a queue until one admits it: first those in which `identity`
    /// has a seat, and then those in which most players wait. If none does, it opens `new_room`.
    async fn quick_match(
        &self,
        queue: QueueId,
        identity: Option<Identity>,
        new_room: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal>;

    /// A room as it is stored now.
    async fn room(&self, key: &RoomKey) -> Result<Option<Arc<Room>>, Refusal>;

    /// A JSON array of listings, the fullest room first.
    async fn list(&self, filter: &ListFilter) -> Result<String, Refusal>;

    /// Sends an event to connections on other nodes.
    fn forward(&self, to: &[CallerId], name: &str, json: &str) -> Result<(), Refusal>;

    /// The rooms that this server reports to its operator.
    fn own_rooms(&self) -> Vec<Arc<Room>>;

    /// Says that this server is about to stop.
    fn drain(&self);
}

impl RoomStorage {
    pub(crate) fn node_id(&self) -> NodeId {
        match self {
            Self::Memory => NodeId(0),
            Self::Cluster(cluster, _) => cluster.id(),
        }
    }

    pub(crate) fn cluster(&self) -> Option<Cluster> {
        match self {
            Self::Memory => None,
            Self::Cluster(cluster, _) => Some(cluster.clone()),
        }
    }

    pub(crate) fn order(&self) -> Order {
        match self {
            Self::Memory => Order::Relaxed,
            Self::Cluster(..) => Order::Strict,
        }
    }

    /// For a player who has lost a seat without being kicked. In a cluster, the other nodes may
    /// have taken the player's node for dead.
    pub(crate) fn lost_seat_message(&self) -> &'static str {
        match self {
            Self::Memory => "another connection has taken this seat",
            Self::Cluster(..) => "another connection has taken this seat, or it was not kept",
        }
    }

    pub(crate) fn start(
        self,
        supervisor: &Supervisor,
        node: Arc<LocalNode>,
        max_rooms: usize,
    ) -> Arc<dyn Storage> {
        match self {
            Self::Memory => MemoryStorage::start(supervisor, node, max_rooms),
            Self::Cluster(cluster, table) => {
                ClusterStorage::start(supervisor, node, &cluster, table, max_rooms)
            }
        }
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        error.log("read or store a room");
        Self::no_database()
    }
}
