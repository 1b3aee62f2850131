//! Which nodes are alive.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, NodeId};

/// A node that is alive.
#[derive(Clone, Debug)]
pub struct Node {
    /// The node's id.
    pub id: NodeId,
    /// The keys that the node gave to [`Cluster::set_status`](crate::Cluster::set_status).
    pub status: Value,
}

/// What a node stores on the bus each time it renews its lease.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Heartbeat {
    /// Counts the node's connections to the bus, so that other nodes notice a gap however short.
    pub(crate) link: u64,
    pub(crate) status: Value,
}

#[derive(Default)]
pub(crate) struct Members(BTreeMap<NodeId, Heartbeat>);

impl Members {
    pub(crate) fn nodes(&self) -> Vec<Node> {
        self.0.iter().map(|(&id, beat)| Node { id, status: beat.status.clone() }).collect()
    }

    /// Takes the nodes that the bus lists, and returns what changed. A restarted bus lists only the
    /// nodes that have reconnected, so no node is dropped until the list `is_complete`.
    pub(crate) fn update(
        &mut self,
        own: NodeId,
        listed: BTreeMap<NodeId, Heartbeat>,
        is_complete: bool,
    ) -> Vec<Event> {
        let is_gone = |id: &NodeId, _: &mut Heartbeat| is_complete && !listed.contains_key(id);
        let mut events: Vec<_> =
            self.0.extract_if(.., is_gone).map(|(id, _)| Event::Gone(id)).collect();
        for (id, beat) in listed {
            let link = beat.link;
            if self.0.insert(id, beat).is_none_or(|known| known.link != link) && id != own {
                events.push(Event::Joined(id));
            }
        }
        events
    }

    pub(crate) fn remove(&mut self, id: NodeId) -> Option<Event> {
        self.0.remove(&id).map(|_| Event::Gone(id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_joins_again_after_a_gap_and_goes_only_by_a_complete_list() {
        let (own, other) = (NodeId(1), NodeId(2));
        let mut members = Members::default();
        let mut update = |listed: &[(NodeId, u64)], is_complete| {
            let beat = |&(id, link)| (id, Heartbeat { link, status: Value::Null });
            members.update(own, listed.iter().map(beat).collect(), is_complete)
        };
        assert_eq!(update(&[(own, 1), (other, 1)], true), [Event::Joined(other)]);
        assert_eq!(update(&[(own, 1), (other, 1)], true), []);
        assert_eq!(update(&[(own, 2)], false), []);
        assert_eq!(update(&[(own, 2), (other, 2)], false), [Event::Joined(other)]);
        assert_eq!(update(&[(own, 2)], true), [Event::Gone(other)]);
    }
}
