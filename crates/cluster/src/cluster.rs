//! This node's handle on the cluster.

use std::sync::Arc;

use serde_json::Value;
use tickseal_tasks::Supervisor;
use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::bus::{Bus, BusError};
use crate::channels::{GOODBYE, NODES};
use crate::command::Command;
use crate::limits::CONGESTED_BYTES;
use crate::link::{self, Link};
use crate::state::LocalNode;
use crate::{Node, NodeId};

/// The bus is unreachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this node has lost its link to the others")]
pub struct Down;

/// This node's membership of a cluster. Clones are handles on the same one.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<LocalNode>);

impl Cluster {
    /// Joins as node `id`, and from then on keeps the link up.
    pub(crate) async fn join(
        bus: impl Bus,
        id: NodeId,
        supervisor: &Supervisor,
    ) -> Result<Self, BusError> {
        let (state, wake_link, left) = Default::default();
        let node = Arc::new(LocalNode { id, state, wake_link, left });
        let link = Link::open(&node, &bus, 0).await?;
        supervisor.spawn_until("cluster link", &node.left, link::keep_up(link, bus));
        Ok(Self(node))
    }

    /// This node.
    pub fn id(&self) -> NodeId {
        self.0.id
    }

    /// Whether the bus is reachable and this node's lease holds.
    pub fn is_up(&self) -> bool {
        let state = self.0.state.lock();
        state.batch.is_some() && state.lease_ends.is_some_and(|end| Instant::now() < end)
    }

    /// Whether so much waits for the bus that senders should [`Cluster::flush`] before they go on.
    pub fn is_congested(&self) -> bool {
        self.0.state.lock().batch.as_ref().is_some_and(|batch| batch.bytes > CONGESTED_BYTES)
    }

    /// Sets one key of the status that heartbeats carry.
    pub fn set_status(&self, key: &str, value: Value) {
        self.0.state.lock().status.insert(key.to_owned(), value);
    }

    /// Makes the other nodes read the status at once. It costs every node a heartbeat, so it is
    /// not for figures that change often.
    pub fn announce(&self) {
        self.0.say_hello();
    }

    /// The live nodes with this one, by id. While the link is down, those that were last known.
    pub fn nodes(&self) -> Vec<Node> {
        self.0.state.lock().members.nodes()
    }

    /// Waits until the bus has carried out all that this node asked of it so far.
    pub async fn flush(&self) -> Result<(), Down> {
        let (done, flushed) = oneshot::channel();
        self.0.state.lock().batch.as_mut().ok_or(Down)?.flushes.push(done);
        self.0.wake_link.notify_one();
        flushed.await.map_err(|_| Down)
    }

    /// Tells the other nodes that this one is gone, so that they need not wait out its lease.
    pub async fn leave(&self) {
        {
            let state = &mut self.0.state.lock();
            self.0.left.cancel();
            self.0.queue(state, Command::ReleaseLease);
            self.0.queue(state, self.0.message(NODES.to_owned(), GOODBYE));
        }
        // The link ends once it has sent that, which also ends this wait.
        _ = self.flush().await;
    }
}
