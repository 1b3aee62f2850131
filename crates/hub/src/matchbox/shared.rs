//! Matchbox rooms across nodes. No node owns one: the directory tells a newcomer who is there,
//! and from then on each peer's node knows whom that peer has met, and where.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_cluster::{Capacity, Event, Listing, NodeId, Port};
use tickseal_websocket::CloseCode;
use uuid::Uuid;

use super::{FULL, PeerEvent, Room};
use crate::limits::MAX_MATCHBOX_PEERS;
use crate::outbox::{Goodbye, Outbox, Post};

const CUT_OFF: Goodbye = Goodbye(CloseCode::Again, "The server cannot reach its other nodes.");

/// From one peer to another, through their nodes.
#[derive(Serialize, Deserialize)]
struct Note {
    from: Uuid,
    to: Uuid,
    what: What,
}

#[derive(Serialize, Deserialize)]
enum What {
    Hello {
        fills_group: bool,
    },
    Signal(Box<RawValue>),
    /// Asks after a gap. Only a peer that has left, or has never heard of the sender, answers.
    StillThere,
    Goodbye,
}

struct Peer {
    outbox: Arc<Outbox>,
    room: Room,
    met: BTreeMap<Uuid, NodeId>,
}

pub(super) struct SharedRooms {
    port: Port,
    peers: HashMap<Uuid, Peer>,
    /// Those who wait for the directory's answer, by its token.
    entering: HashMap<u64, Uuid>,
    last_token: u64,
}

impl SharedRooms {
    pub(super) fn new(port: Port) -> Self {
        Self { port, peers: HashMap::new(), entering: HashMap::new(), last_token: 0 }
    }

    pub(super) fn join(
        &mut self,
        room: &Room,
        id: Uuid,
        outbox: &Arc<Outbox>,
    ) -> Result<(), Goodbye> {
        if !self.port.cluster().is_up() {
            return Err(CUT_OFF);
        }
        let capacity = room
            .1
            .map_or(Capacity::AtMost(MAX_MATCHBOX_PEERS), |size| Capacity::Groups(size.get()));
        self.last_token += 1;
        self.entering.insert(self.last_token, id);
        self.port.try_add_member(self.last_token, &list(room), &id.to_string(), capacity);
        self.peers
            .insert(id, Peer { outbox: outbox.clone(), room: room.clone(), met: BTreeMap::new() });
        Ok(())
    }

    pub(super) fn signal(&mut self, from: Uuid, to: Uuid, data: &RawValue, post: &mut Post) {
        if let Some(&node) = self.peers.get(&from).and_then(|peer| peer.met.get(&to)) {
            self.send(node, Note { from, to, what: What::Signal(data.to_owned()) }, post);
        }
    }

    pub(super) fn leave(&mut self, from: Uuid, post: &mut Post) {
        let Some(Peer { room, met, .. }) = self.peers.remove(&from) else { return };
        self.port.remove_member(&list(&room), &from.to_string());
        for (to, node) in met {
            self.send(node, Note { from, to, what: What::Goodbye }, post);
        }
    }

    pub(super) fn receive(&mut self, event: Event, post: &mut Post) {
        match event {
            Event::Sent { from, payload } => {
                serde_json::from_slice(&payload).into_iter().for_each(|n| self.take(from, n, post));
            }
            Event::Found { token, listing, .. } => self.introduce(token, listing, post),
            Event::Down => {
                let peers = self.entering.drain().filter_map(|(_, id)| self.peers.get(&id));
                peers.for_each(|peer| peer.outbox.close(CUT_OFF));
            }
            Event::Gone(gone) => {
                for (to, from, _) in self.pairs(|node| node == gone) {
                    self.take(gone, Note { from, to, what: What::Goodbye }, post);
                }
            }
            Event::Up => self.check(|_| true, post),
            Event::Joined(joined) => self.check(|node| node == joined, post),
            Event::Published { .. } => {}
        }
    }

    fn introduce(&mut self, token: u64, listing: Listing, post: &mut Post) {
        let Some(from) = self.entering.remove(&token) else { return };
        let on = |(node, ids): (NodeId, Vec<String>)| {
            ids.into_iter().filter_map(move |id| Some((id.parse().ok()?, node)))
        };
        let earlier: BTreeMap<Uuid, NodeId> = listing.into_iter().flat_map(on).collect();
        let Some(peer) = self.peers.get_mut(&from) else { return };
        if earlier.len() >= MAX_MATCHBOX_PEERS {
            return peer.outbox.close(FULL);
        }
        post.send_frame(&peer.outbox, &PeerEvent::IdAssigned(from).frame());
        let fills_group = peer.room.1.is_some_and(|size| earlier.len() + 1 == size.get());
        if fills_group {
            self.port.remove_member(&list(&peer.room), &from.to_string());
        }
        peer.met.clone_from(&earlier);
        peer.met.insert(from, self.port.cluster().id());
        for (to, node) in earlier {
            self.send(node, Note { from, to, what: What::Hello { fills_group } }, post);
        }
    }

    fn check(&mut self, nodes: impl Fn(NodeId) -> bool, post: &mut Post) {
        for (from, to, node) in self.pairs(nodes) {
            self.send(node, Note { from, to, what: What::StillThere }, post);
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

    fn send(&mut self, node: NodeId, note: Note, post: &mut Post) {
        if node == self.port.cluster().id() {
            return self.take(node, note, post);
        }
        self.port.send(node, &serde_json::to_vec(&note).expect("ids and JSON always serialize"));
    }

    fn take(&mut self, node: NodeId, Note { from, to, what }: Note, post: &mut Post) {
        let is_hello = matches!(what, What::Hello { .. });
        let peer = self.peers.get_mut(&to).filter(|peer| is_hello || peer.met.contains_key(&from));
        let Some(peer) = peer else {
            if !matches!(what, What::Goodbye) {
                self.send(node, Note { from: to, to: from, what: What::Goodbye }, post);
            }
            return;
        };
        let event = match &what {
            What::Hello { fills_group } => {
                if *fills_group {
                    self.port.remove_member(&list(&peer.room), &to.to_string());
                }
                peer.met.insert(from, node);
                PeerEvent::NewPeer(from)
            }
            What::Signal(data) => PeerEvent::Signal { sender: from, data },
            What::StillThere => return,
            What::Goodbye => {
                peer.met.remove(&from);
                PeerEvent::PeerLeft(from)
            }
        };
        post.send_frame(&peer.outbox, &event.frame());
    }
}

/// Those who are in the room, or with `next` those who wait for their group to fill.
fn list((name, next): &Room) -> String {
    format!("{}/{name}", next.map_or(0, |size| size.get()))
}
