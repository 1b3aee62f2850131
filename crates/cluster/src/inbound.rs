//! Sorts the messages that come from the bus into the ports' queues.

use std::sync::Arc;

use bytes::{Buf, Bytes};

use crate::channels::{ANSWERS, HELLO, NODES, PUBLISHED, SENT};
use crate::state::LocalNode;
use crate::{Event, NodeId};

/// Where a connection delivers what it receives. Its methods never wait.
pub(crate) struct Inbound(pub(crate) Arc<LocalNode>);

impl Inbound {
    pub(crate) fn node(&self) -> NodeId {
        self.0.id
    }

    /// Takes a message. One that a port has no room for takes the link down, so that the loss is
    /// reported as a gap.
    pub(crate) fn receive(&self, channel: &str, mut payload: Bytes) {
        let Ok(from) = payload.try_get_u64().map(NodeId) else { return };
        if channel == NODES {
            return self.hello_or_goodbye(from, &payload);
        }
        let Some((port, event)) = self.parse(channel, from, payload) else { return };
        let is_full = self.0.state.lock().ports.get(port).is_some_and(|port| !port.send(event));
        if is_full {
            self.disconnect();
        }
    }

    /// Takes the link down. It then reconnects.
    pub(crate) fn disconnect(&self) {
        self.0.state.lock().batch = None;
        self.0.wake_link.notify_one();
    }

    /// The port that a message is for, and its event.
    fn parse<'a>(&self, name: &'a str, from: NodeId, payload: Bytes) -> Option<(&'a str, Event)> {
        if let Some((port, channel)) = name.split_once(PUBLISHED) {
            let event = || Event::Published { from, channel: channel.to_owned(), payload };
            (from != self.0.id).then(|| (port, event()))
        } else if let Some((port, _)) = name.split_once(ANSWERS) {
            Some((port, parse_answer(&payload)?))
        } else {
            Some((name.split_once(SENT)?.0, Event::Sent { from, payload }))
        }
    }

    fn hello_or_goodbye(&self, from: NodeId, payload: &[u8]) {
        let mut state = self.0.state.lock();
        if payload == HELLO {
            state.is_heartbeat_due = true;
            self.0.wake_link.notify_one();
        } else if from != self.0.id
            && let Some(gone) = state.members.remove(from)
        {
            state.send_to_all_ports(&gone);
        }
    }
}

/// Reads the directory's `[token, list, [[member..., node]...]]`.
fn parse_answer(json: &[u8]) -> Option<Event> {
    let (token, list, nodes): (String, String, Vec<Vec<String>>) =
        serde_json::from_slice(json).ok()?;
    let node = |mut row: Vec<String>| Some((row.pop()?.parse().ok()?, row));
    let listing = nodes.into_iter().filter_map(node).collect();
    Some(Event::Found { token: token.parse().ok()?, list, listing })
}
