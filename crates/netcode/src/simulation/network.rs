//! A network that delays and loses packets, in virtual time.

use std::collections::BTreeMap;
use std::time::Duration;

use tickseal_sim::{Rng, Seat};

use crate::MatchTime;

/// What happens to each packet, on every link alike.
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

pub(super) struct Datagram {
    pub(super) from: Seat,
    pub(super) to: Seat,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Network {
    conditions: Conditions,
    rng: Rng,
    /// By arrival, and then by a number that no two share.
    in_flight: BTreeMap<(MatchTime, u64), Datagram>,
}

impl Network {
    pub(super) fn new(conditions: Conditions, rng: Rng) -> Self {
        Self { conditions, rng, in_flight: BTreeMap::new() }
    }

    pub(super) fn send(&mut self, from: Seat, to: Seat, bytes: &[u8], now: MatchTime) {
        let Conditions { delay, jitter, loss, duplication } = self.conditions;
        if self.rng.unit() < loss {
            return;
        }
        for _ in 0..=u8::from(self.rng.unit() < duplication) {
            let extra = Duration::from_micros(self.rng.below(jitter.as_micros() as u32).into());
            let datagram = Datagram { from, to, bytes: bytes.to_vec() };
            self.in_flight.insert((now + delay + extra, self.rng.draws()), datagram);
        }
    }

    pub(super) fn poll(&mut self, now: MatchTime) -> Option<Datagram> {
        self.in_flight.first_entry().filter(|next| next.key().0 <= now).map(|next| next.remove())
    }
}
