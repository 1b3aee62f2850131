//! Matchbox rooms across nodes. No node owns one: the directory tells a newcomer who is there,
//! and from then on each peer's node knows whom that peer has met, and where.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_cluster::{Capacity, Event, Listing, NodeId, Port};
use uuid::Uuid;

use super::{PeerEvent, Room, Rooms};
use crate::close_reason::CloseReason;
use crate::limits::MAX_MATCHBOX_PEERS;
use crate::outbox::{Outbox, Outgoing};

/// From one peer to another, through their nodes.
#[derive(Serialize, Deserialize)]
struct PeerMessage {
    from: Uuid,
    to: Uuid,
    #[serde(rename = "what")]
    kind: Kind,
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Hello {
        fills_group: bool,
    },
    Signal(Box<RawValue>),
    /// Sent after a gap. Only a peer that has left, or has never heard of the sender, answers.
    StillThere,
    Goodbye,
}

struct Peer {
    outbox: Arc<Outbox>,
    room: Room,
    met: BTreeMap<Uuid, NodeId>,
}

pub(super) struct ClusterRooms {
    port: Port,
    peers: HashMap<Uuid, Peer>,
    /// The peers that wait for the directory's answer, by its token.
    joining: HashMap<u64, Uuid>,
    last_token: u64,
}

impl Rooms for ClusterRooms {
    fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
        _: &mut Outgoing,
    ) -> Result<(), CloseReason> {
        if !self.port.cluster().is_up() {
            return Err(CloseReason::ClusterDown);
        }
        let capacity = room
            .1
            .map_or(Capacity::AtMost(MAX_MATCHBOX_PEERS), |size| Capacity::Groups(size.get()));
        self.last_token += 1;
        self.joining.insert(self.last_token, id);
        self.port.try_add_member(self.last_token, &list(room), &id.to_string(), capacity);
        self.peers
            .insert(id, Peer { outbox: outbox.clone(), room: room.clone(), met: BTreeMap::new() });
        Ok(())
    }

    fn signal(&mut self, from: Uuid, to: Uuid, data: &RawValue, out: &mut Outgoing) {
        if let Some(&node) = self.peers.get(&from).and_then(|peer| peer.met.get(&to)) {
            self.send(node, PeerMessage { from, to, kind: Kind::Signal(data.to_owned()) }, out);
        }
    }

    fn leave(&mut self, _: &Room, from: Uuid, out: &mut Outgoing) {
        let Some(Peer { room, met, .. }) = self.peers.remove(&from) else { return };
        self.port.remove_member(&list(&room), &from.to_string());
        for (to, node) in met {
            self.send(node, PeerMessage { from, to, kind: Kind::Goodbye }, out);
        }
    }
}

impl ClusterRooms {
    pub(super) fn new(port: Port) -> Self {
        Self { port, peers: HashMap::new(), joining: HashMap::new(), last_token: 0 }
    }

    pub(super) fn receive(&mut self, event: Event, out: &mut Outgoing) {
        match event {
            Event::Sent { from, payload } => {
                if let Ok(message) = serde_json::from_slice(&payload) {
                    self.deliver(from, message, out);
                }
            }
            Event::Found { token, listing, .. } => self.introduce(token, listing, out),
            Event::Down => {
                let peers = self.joining.drain().filter_map(|(_, id)| self.peers.get(&id));
                peers.for_each(|peer| peer.outbox.close(CloseReason::ClusterDown));
            }
            Event::Gone(gone) => {
                for (to, from, _) in self.pairs(|node| node == gone) {
                    self.deliver(gone, PeerMessage { from, to, kind: Kind::Goodbye }, out);
                }
            }
            Event::Up => self.check_peers(|_| true, out),
            Event::Joined(joined) => self.check_peers(|node| node == joined, out),
            Event::Published { .. } => {}
        }
    }

    fn introduce(&mut self, token: u64, listing: Listing, out: &mut Outgoing) {
        let Some(from) = self.joining.remove(&token) else { return };
        let on = |(node, ids): (NodeId, Vec<String>)| {
            ids.into_iter().filter_map(move |id| Some((id.parse().ok()?, node)))
        };
        let earlier: BTreeMap<Uuid, NodeId> = listing.into_iter().flat_map(on).collect();
        let Some(peer) = self.peers.get_mut(&from) else { return };
        if earlier.len() >= MAX_MATCHBOX_PEERS {
            return peer.outbox.close(CloseReason::MatchboxRoomFull);
        }
        out.send_frame(&peer.outbox, &PeerEvent::IdAssigned(from).frame());
        let fills_group = peer.room.1.is_some_and(|size| earlier.len() + 1 == size.get());
        if fills_group {
            self.port.remove_member(&list(&peer.room), &from.to_string());
        }
        peer.met.clone_from(&earlier);
        peer.met.insert(from, self.port.cluster().id());
        for (to, node) in earlier {
            self.send(node, PeerMessage { from, to, kind: Kind::Hello { fills_group } }, out);
        }
    }

    fn check_peers(&mut self, nodes: impl Fn(NodeId) -> bool, out: &mut Outgoing) {
        for (from, to, node) in self.pairs(nodes) {
            self.send(node, PeerMessage { from, to, kind: Kind::StillThere }, out);
        }
    }

    /// Each peer here with each that it has met on these nodes.
    fn pairs(&self, nodes: impl Fn(NodeId) -> bool) -> Vec<(Uuid, Uuid, NodeId)> {
        let all = self
            .peers
            .iter()
            .flat_map(|(&id, peer)| peer.met.iter().map(move |(&other, &node)| (id, other, node)));
        all.filter(|(_, _, node)| nodes(*node)).collect()
    }

    fn send(&mut self, node: NodeId, message: PeerMessage, out: &mut Outgoing) {
        if node == self.port.cluster().id() {
            return self.deliver(node, message, out);
        }
        self.port.send(node, &serde_json::to_vec(&message).expect("ids and JSON always serialize"));
    }

    fn deliver(
        &mut self,
        node: NodeId,
        PeerMessage { from, to, kind }: PeerMessage,
        out: &mut Outgoing,
    ) {
        let is_hello = matches!(kind, Kind::Hello { .. });
        let peer = self.peers.get_mut(&to).filter(|peer| is_hello || peer.met.contains_key(&from));
        let Some(peer) = peer else {
            if !matches!(kind, Kind::Goodbye) {
                self.send(node, PeerMessage { from: to, to: from, kind: Kind::Goodbye }, out);
            }
            return;
        };
        let event = match &kind {
            Kind::Hello { fills_group } => {
                if *fills_group {
                    self.port.remove_member(&list(&peer.room), &to.to_string());
                }
                peer.met.insert(from, node);
                PeerEvent::NewPeer(from)
            }
            Kind::Signal(data) => PeerEvent::Signal { sender: from, data },
            Kind::StillThere => return,
            Kind::Goodbye => {
                peer.met.remove(&from);
                PeerEvent::PeerLeft(from)
            }
        };
        out.send_frame(&peer.outbox, &event.frame());
    }
}

/// The directory's list of the peers in a room, or with `next` of those whose group is not full.
fn list((name, next): &Room) -> String {
    format!("{}/{name}", next.map_or(0, |size| size.get()))
}
