//! What a node's handles share with its link.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::channels::{HELLO, NODES};
use crate::command::Command;
use crate::events::EventSender;
use crate::limits::MAX_QUEUED_BYTES;
use crate::members::Members;
use crate::{Event, NodeId};

pub(crate) struct LocalNode {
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
    pub(crate) bytes: usize,
}

impl LocalNode {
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
    pub(crate) fn message(&self, channel: String, payload: &[u8]) -> Command {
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
