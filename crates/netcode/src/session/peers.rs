//! What a session knows of the other seats and the server.

use std::ops::{Index, IndexMut};

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Occupant, Signed};

use crate::MatchTime;
use crate::budget::Budget;
use crate::limits::BLOCK_BUDGET;
use crate::link::Link;
use crate::wire::Head;

/// Another seat, or the server.
pub(super) struct Peer {
    pub(super) link: Link,
    /// Limits what is sent to the peer. One that acknowledges nothing would otherwise get whole
    /// windows without end.
    pub(super) budget: Budget,
    /// The head of the log that the peer offers to a new sealer.
    pub(super) offer: Option<Signed<Head>>,
    /// Whether this sealer's newest head has yet to be sent to the peer.
    pub(super) lacks_head: bool,
}

/// Indexed by seat, or by `None` for the server. The session's own entry is unused.
pub(super) struct Peers(Vec<Peer>);

impl Peers {
    pub(super) fn new(
        header: &Header,
        own_admission: Option<&Signed<Occupant>>,
        started_at: MatchTime,
    ) -> Self {
        let peer = |seat| Peer {
            link: Link::new(header, seat, own_admission.cloned(), started_at),
            budget: Budget::per_second(BLOCK_BUDGET),
            offer: None,
            lacks_head: false,
        };
        Self([None].into_iter().chain(Seat::all(header.size).map(Some)).map(peer).collect())
    }

    pub(super) fn get_mut(&mut self, peer: Option<Seat>) -> Option<&mut Peer> {
        self.0.get_mut(place(peer))
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Peer> {
        self.0.iter_mut()
    }
}

impl Index<Option<Seat>> for Peers {
    type Output = Peer;

    fn index(&self, peer: Option<Seat>) -> &Peer {
        &self.0[place(peer)]
    }
}

impl IndexMut<Option<Seat>> for Peers {
    fn index_mut(&mut self, peer: Option<Seat>) -> &mut Peer {
        &mut self.0[place(peer)]
    }
}

fn place(peer: Option<Seat>) -> usize {
    peer.map_or(0, |seat| seat.index() + 1)
}
