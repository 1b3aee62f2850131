//! A network that delays and loses packets, in virtual time.

use std::collections::BTreeMap;
use std::time::Duration;

use tickseal_sim::{Rng, Seat};

use crate::MatchTime;

/// What happens to each packet, on every link and socket alike. A real socket loses nothing, but
/// its frames are dropped at either end when it is slow or down.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// The least time one way.
    pub delay: Duration,
    /// Up to this much more, at random, which also reorders packets.
    pub jitter: Duration,
    /// The share that is lost, from 0 to 1.
    pub loss: f32,
    /// The share that arrives twice, from 0 to 1.
    pub duplication: f32,
}

/// `from` and `to` are seats, or `None` for the server.
#[derive(Clone)]
pub(super) struct Datagram {
    pub(super) from: Option<Seat>,
    pub(super) to: Option<Seat>,
    pub(super) bytes: Vec<u8>,
}

/// The network between all seats and the server.
pub struct Network {
    /// May change at any time.
    pub conditions: Conditions,
    /// Nothing gets from the first of such a pair to the second. `None` is the server.
    pub cuts: Vec<(Option<Seat>, Option<Seat>)>,
    /// While set, it collects what the server sends to each seat, lost or not.
    pub from_server: Option<Vec<(Seat, Vec<u8>)>>,
    rng: Rng,
    /// By time of arrival, and then by a unique number.
    in_flight: BTreeMap<(MatchTime, u64), Datagram>,
}

impl Network {
    pub(super) fn new(conditions: Conditions, rng: Rng) -> Self {
        Self { conditions, cuts: Vec::new(), from_server: None, rng, in_flight: BTreeMap::new() }
    }

    pub(super) fn send(&mut self, datagram: Datagram, now: MatchTime) {
        let Conditions { delay, jitter, loss, duplication } = self.conditions;
        if let (Some(sent), None, Some(to)) = (&mut self.from_server, datagram.from, datagram.to) {
            sent.push((to, datagram.bytes.clone()));
        }
        if self.cuts.contains(&(datagram.from, datagram.to)) || self.rng.unit() < loss {
            return;
        }
        let copies = 1 + usize::from(self.rng.unit() < duplication);
        for datagram in std::iter::repeat_n(datagram, copies) {
            let extra = Duration::from_micros(self.rng.below(jitter.as_micros() as u32).into());
            self.in_flight.insert((now + delay + extra, self.rng.draws()), datagram);
        }
    }

    pub(super) fn poll(&mut self, now: MatchTime) -> Option<Datagram> {
        self.in_flight.first_entry().filter(|next| next.key().0 <= now).map(|next| next.remove())
    }
}
