//! A steady load of acknowledged writes, and the check that none of them is lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tickseal_cluster::NodeId;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Node, until};
use crate::tests::harness::TestClient;
use crate::tests::records::{about, acked, open, value};
use crate::wire::{Message, RecordAction as Action, RecordMessage};

const RECORDS: [&str; 3] = ["load/0", "load/1", "load/2"];
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// Each node has two writers, who all add keys to the same records, and a subscriber to those.
pub(super) struct Load {
    state: Arc<Mutex<State>>,
    stop: CancellationToken,
    writers: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct State {
    keys: usize,
    /// The number of each key whose write was acknowledged, and by which node.
    acknowledged: Vec<(usize, NodeId)>,
    refusals: HashMap<NodeId, Vec<(Action, String)>>,
    /// The version and value of each record, as the node's subscriber has them.
    copies: HashMap<NodeId, [(i32, Value); 3]>,
}

impl Load {
    pub(super) async fn start(nodes: [&Node; 2]) -> Self {
        let (state, stop) = (Arc::<Mutex<State>>::default(), CancellationToken::new());
        for node in nodes {
            let mut client = node.log_in("subscriber").await;
            for name in RECORDS {
                open(&mut client, name, 0, "{}").await;
            }
            state.lock().copies.insert(node.id, RECORDS.map(|_| (0, json!({}))));
            node.supervisor.spawn("subscriber", subscribe(client, node.id, state.clone()));
        }
        let mut writers = Vec::new();
        for node in [nodes, nodes].concat() {
            let writer = write(node.log_in("writer").await, node.id, state.clone(), stop.clone());
            writers.push(node.supervisor.spawn_until("writer", &stop, writer));
        }
        Self { state, stop, writers }
    }

    pub(super) fn refusals(&self, node: &Node) -> Vec<(Action, String)> {
        self.state.lock().refusals.get(&node.id).cloned().unwrap_or_default()
    }

    /// Waits until each of these nodes has acknowledged further writes.
    pub(super) async fn flowing(&self, nodes: &[&Node]) {
        let start = self.state.lock().acknowledged.len();
        let has_written = |node: &&Node| {
            let state = self.state.lock();
            state.acknowledged[start..].iter().filter(|(_, by)| *by == node.id).count() >= 20
        };
        until("writes to be acknowledged", || nodes.iter().all(has_written)).await;
    }

    /// Ends the load, and checks the records and the subscribers of these nodes.
    pub(super) async fn check(&mut self, nodes: &[&Node]) {
        self.stop.cancel();
        for writer in self.writers.drain(..) {
            writer.await.unwrap();
        }
        // First, since a read would bring the copies of its own node up to date.
        let copies = |node: &Node| self.state.lock().copies[&node.id].clone();
        let agree = || nodes.iter().all(|node| copies(node) == copies(nodes[0]));
        until("the subscribers to agree", agree).await;

        let (mut reader, mut stored) = (nodes[0].log_in("reader").await, Vec::new());
        for name in RECORDS {
            reader.send(about(Action::Read, name)).await;
            let Some(Message::Record(read)) = reader.next().await else { panic!("no record") };
            stored.push((read.version(), serde_json::from_str::<Value>(read.data()).unwrap()));
        }
        for (key, _) in &self.state.lock().acknowledged {
            assert_eq!(stored[key % RECORDS.len()].1[format!("k{key}")], 1, "k{key} is lost");
        }
        until("the last version", || nodes.iter().all(|node| copies(node) == *stored)).await;
        assert!(nodes.iter().all(|node| node.supervisor.failure().is_none()));
    }
}

async fn subscribe(client: TestClient, node: NodeId, state: Arc<Mutex<State>>) {
    while let Some(Message::Record(change)) = client.receive().await {
        let index = RECORDS.iter().position(|name| *name == change.name).unwrap();
        let mut state = state.lock();
        let (version, data) = &mut state.copies.get_mut(&node).unwrap()[index];
        let new = serde_json::from_str(change.data()).unwrap();
        if change.action() == Action::Patch {
            assert_eq!(change.version(), *version + 1);
            data[change.path()] = new;
        } else {
            assert!(change.version() > *version, "{change:?} after {version}");
            *data = new;
        }
        *version = change.version();
    }
}

async fn write(
    mut client: TestClient,
    node: NodeId,
    state: Arc<Mutex<State>>,
    stop: CancellationToken,
) {
    while !stop.is_cancelled() {
        let key = {
            let mut state = state.lock();
            state.keys += 1;
            state.keys
        };
        let patch = acked(value(Action::Patch, RECORDS[key % RECORDS.len()], -1, "1"));
        client.send(RecordMessage { path: Some(format!("k{key}")), ..patch }).await;
        let Some(Message::Record(answer)) = client.receive().await else { panic!("no answer") };
        match answer.action() {
            Action::WriteAcknowledgement => state.lock().acknowledged.push((key, node)),
            error => {
                state.lock().refusals.entry(node).or_default().push((error, answer.data().into()));
            }
        }
        sleep(WRITE_INTERVAL).await;
    }
}
