//! What nodes send each other about rooms.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_cluster::{Event, Events, NodeId};

use super::{ClusterStorage, row};
use crate::protocol::{ErrorCode, Refusal, to_json};
use crate::rules::CallerId;

/// Nodes of different versions exchange these, as JSON.
#[derive(Serialize, Deserialize)]
enum Message<'a> {
    /// A room has been stored.
    Room {
        version: i64,
        #[serde(borrow)]
        state: &'a RawValue,
    },
    /// An event for some of the receiving node's connections.
    Event { name: &'a str, to: Vec<u64>, json: String },
}

impl ClusterStorage {
    /// Sends a room's stored `state` to the other nodes among `nodes`.
    pub(super) fn announce(&self, mut nodes: Vec<NodeId>, version: i64, state: &str) {
        nodes.retain(|&node| node != self.node.id);
        nodes.sort_unstable();
        nodes.dedup();
        if !nodes.is_empty()
            && let Ok(state) = serde_json::from_str(state)
        {
            let message = to_json(&Message::Room { version, state });
            for node in nodes {
                self.port.send(node, message.as_bytes());
            }
        }
    }

    pub(super) fn send_event(
        &self,
        to: &[CallerId],
        name: &str,
        json: &str,
    ) -> Result<(), Refusal> {
        if !to.is_empty() && !self.port.cluster().is_up() {
            let message = "the server cannot reach the other players' nodes: try again shortly";
            return Err(ErrorCode::Unavailable.because(message));
        }
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for id in to {
            by_node.entry(id.node).or_default().push(id.number);
        }
        for (node, to) in by_node {
            let message = Message::Event { name, to, json: json.to_owned() };
            self.port.send(node, to_json(&message).as_bytes());
        }
        Ok(())
    }

    pub(super) async fn receive(self: Arc<Self>, mut events: Events) {
        loop {
            match events.next().await {
                Event::Sent { payload, .. } => self.handle_message(&payload),
                Event::Up | Event::Joined(_) => self.repair_now.notify_one(),
                _ => {}
            }
        }
    }

    fn handle_message(&self, payload: &[u8]) {
        match serde_json::from_slice(payload) {
            Ok(Message::Room { version, state }) => {
                if let Ok(room) = row::decode(state.get()) {
                    self.node.connections.lock().room_stored(&room.key(), version, Arc::new(room));
                }
            }
            Ok(Message::Event { name, to, json }) => {
                self.node.connections.lock().send(to, name, &json);
            }
            // A node of a later version has sent it.
            Err(_) => {}
        }
    }
}
