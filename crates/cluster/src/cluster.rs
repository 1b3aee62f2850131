//! This node's handle on the cluster, and the state behind it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tickseal_tasks::Supervisor;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::bus::{Bus, BusError, Command};
use crate::events::EventSender;
use crate::limits::{CONGESTED_BYTES, MAX_QUEUED_BYTES};
use crate::link::{self, Link};
use crate::members::Members;
use crate::{Event, Events, Node, NodeId, Port};

/// The channel on which nodes say [`HELLO`] and [`GOODBYE`].
pub(crate) const NODES: &str = "nodes";
/// Asks every node for a heartbeat, by which it reads the list of nodes again.
pub(crate) const HELLO: &[u8] = b"hello";
const GOODBYE: &[u8] = b"goodbye";

/// The bus is unreachable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this node has lost its link to the others")]
pub struct Down;

/// This node's membership of a cluster. Clones are handles on the same one.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) id: NodeId,
    pub(crate) state: Mutex<State>,
    pub(crate) wake_link: Notify,
    /// Cancelled under the lock of `state`, together with queueing the goodbye.
    pub(crate) left: CancellationToken,
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` while the link is down.
    pub(crate) batch: Option<Batch>,
    /// The earliest time at which other nodes may see this one as gone.
    pub(crate) lease_ends: Option<Instant>,
    /// The list of nodes has changed, so the next heartbeat should not wait for its time.
    pub(crate) is_heartbeat_due: bool,
    /// Each channel, with how often it was subscribed to.
    pub(crate) channels: HashMap<String, usize>,
    /// This node's entries in the directory.
    pub(crate) entries: BTreeSet<String>,
    pub(crate) ports: HashMap<&'static str, EventSender>,
    pub(crate) members: Members,
    pub(crate) status: Map<String, Value>,
}

/// The commands that go to the bus next, and the callers who wait for them.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) commands: Vec<Command>,
    pub(crate) flushes: Vec<oneshot::Sender<()>>,
    bytes: usize,
}

impl Cluster {
    /// Joins as node `id`, and from then on keeps the link up.
    pub(crate) async fn join(
        bus: impl Bus,
        id: NodeId,
        supervisor: &Supervisor,
    ) -> Result<Self, BusError> {
        let (state, wake_link, left) = Default::default();
        let node = Arc::new(Inner { id, state, wake_link, left });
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

    /// Opens the port `name`, a plain word that no other part uses.
    pub fn port(&self, name: &'static str) -> (Port, Events) {
        let (sender, events) = EventSender::new();
        self.0.state.lock().ports.insert(name, sender);
        (Port::open(self.clone(), name), events)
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

impl Inner {
    /// Drops the command if the link is down, and takes the link down if too much is queued.
    pub(crate) fn queue(&self, state: &mut State, command: Command) {
        let Some(batch) = &mut state.batch else { return };
        batch.bytes += command.size();
        batch.commands.push(command);
        if batch.bytes > MAX_QUEUED_BYTES {
            state.batch = None;
        }
        self.wake_link.notify_one();
    }

    /// Every message starts with its sender's id.
    fn message(&self, channel: String, payload: &[u8]) -> Command {
        Command::Publish { channel, message: [&self.id.0.to_be_bytes(), payload].concat() }
    }

    pub(crate) fn publish(&self, channel: String, payload: &[u8]) {
        let message = self.message(channel, payload);
        self.queue(&mut self.state.lock(), message);
    }

    pub(crate) fn say_hello(&self) {
        self.state.lock().is_heartbeat_due = true;
        self.publish(NODES.to_owned(), HELLO);
    }
}

impl State {
    pub(crate) fn send_to_all_ports(&self, event: &Event) {
        for port in self.ports.values() {
            port.send(event.clone());
        }
    }
}
