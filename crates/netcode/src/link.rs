//! The state of the connection to one peer: what the peer has, round trip and loss, and when to
//! send.

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::MatchId;

use crate::attestations::Offered;
use crate::budget::Budget;
use crate::limits::{
    FORGERY_COST, FORWARD_AFTER, MAX_ROUND_TRIP, PACKET_BUDGET, QUIET_AFTER, RESEND_INTERVAL,
};
use crate::wire::{Flag, Packet, PacketHeader, Part, Status, Tag};
use crate::{LinkStatistics, MatchTime, Refusal, Via};

pub(crate) struct Link {
    tag: Tag,
    own_incarnation: i64,
    /// From the newest packet.
    pub(crate) status: Status,
    pub(crate) incarnation: i64,
    pub(crate) last_heard: MatchTime,
    last_heard_directly: MatchTime,
    /// Whether the peer's newest packet shows that it receives ours.
    pub(crate) hears_us: bool,
    /// Whether a packet has come since we sent our last.
    pub(crate) owes_answer: bool,
    pub(crate) round_trip: Duration,
    pub(crate) offered: Offered,
    /// The newest sequence number, and a bitmap of the packets before it that have not arrived.
    newest: (u32, u128),
    /// The newest packet's `sent_ms`, less our own time when it came.
    echo: Option<u16>,
    budget: Budget,
    sent: u32,
    last_sent: MatchTime,
}

impl Link {
    /// `started_at` is when this end started.
    pub(crate) fn new(match_id: MatchId, started_at: MatchTime) -> Self {
        Self {
            tag: Tag::new(match_id),
            own_incarnation: started_at.milliseconds(),
            status: Status::default(),
            incarnation: i64::MIN,
            last_heard: MatchTime::NEVER,
            last_heard_directly: MatchTime::NEVER,
            hears_us: false,
            owes_answer: false,
            round_trip: Duration::ZERO,
            offered: Offered::default(),
            newest: (0, 0),
            echo: None,
            budget: Budget::per_second(PACKET_BUDGET),
            sent: 0,
            last_sent: MatchTime::NEVER,
        }
    }

    pub(crate) fn own_incarnation(&self) -> i64 {
        self.own_incarnation
    }

    /// Counts a packet against the budget, before any work is spent on it.
    pub(crate) fn admit(&mut self, now: MatchTime) -> Result<(), Refusal> {
        self.budget.spend(1, now)
    }

    /// Makes the sender pay for a refusal that was slow to find.
    pub(crate) fn charge(&mut self, refusal: Refusal, now: MatchTime) -> Refusal {
        if refusal.is_forgery() {
            self.budget.spend(FORGERY_COST, now).ok();
        }
        refusal
    }

    /// Decodes a packet, stores its sender's status, and returns its parts. A packet that has been
    /// overtaken gives `None`: the newer one repeats what is still lacking.
    pub(crate) fn receive(
        &mut self,
        bytes: &[u8],
        is_direct: bool,
        now: MatchTime,
    ) -> Result<Option<Vec<Part>>, Refusal> {
        let Packet { header, status, parts } = Packet::decode(bytes, self.tag)?;
        if is_direct {
            self.last_heard_directly = now;
        }
        if header.incarnation > self.incarnation || !self.was_heard(QUIET_AFTER, now) {
            (self.incarnation, self.newest) =
                (header.incarnation, (header.sequence.saturating_sub(1), 0));
        }
        let (newest, lost) = &mut self.newest;
        if header.incarnation != self.incarnation {
            return Ok(None);
        }
        if let Some(age) = newest.checked_sub(header.sequence) {
            *lost &= !1u128.unbounded_shl(age);
            return Ok(None);
        }
        // Shift in a one for each packet that was skipped, and a zero for this one.
        *lost = !(!*lost).unbounded_shl(header.sequence - *newest) & !1;
        *newest = header.sequence;

        let now_ms = now.milliseconds() as u16;
        self.echo = Some(u16::from_le_bytes(header.sent_ms).wrapping_sub(now_ms));
        self.hears_us = header.echo_ms.is_some();
        if let Some(echo) = header.echo_ms {
            let sample = (now_ms.wrapping_sub(u16::from_le_bytes(echo)) as i16).max(0);
            let sample = Duration::from_millis(sample as u64).min(MAX_ROUND_TRIP);
            let weight = if self.round_trip.is_zero() { 1 } else { 8 };
            self.round_trip = (self.round_trip * (weight - 1) + sample) / weight;
        }
        (self.status, self.last_heard, self.owes_answer) = (status, now, true);
        Ok(Some(parts))
    }

    pub(crate) fn was_heard(&self, within: Duration, now: MatchTime) -> bool {
        now < self.last_heard + within
    }

    pub(crate) fn hears_directly(&self, now: MatchTime) -> bool {
        now < self.last_heard_directly + FORWARD_AFTER
    }

    /// Whether the direct link fails in either direction, so that the server must forward.
    pub(crate) fn needs_forwarding(&self, now: MatchTime) -> bool {
        !(self.hears_directly(now) && self.status.has(Flag::HearsDirectly))
    }

    /// Whether it is time for a packet, when one should go every `interval`.
    pub(crate) fn is_due(&self, interval: Duration, now: MatchTime) -> bool {
        let least = if self.was_heard(QUIET_AFTER, now) { Duration::ZERO } else { RESEND_INTERVAL };
        // A clock that was set back must not silence the link.
        now >= self.last_sent + interval.max(least) || now < self.last_sent
    }

    /// Wraps `status` and `parts` in the next packet.
    pub(crate) fn send(&mut self, status: Status, parts: Vec<Part>, now: MatchTime) -> Packet {
        (self.sent, self.last_sent, self.owes_answer) = (self.sent + 1, now, false);
        let now_ms = now.milliseconds() as u16;
        let echo = self.echo.filter(|_| self.was_heard(QUIET_AFTER, now));
        let header = PacketHeader {
            tag: self.tag,
            incarnation: self.own_incarnation,
            sequence: self.sent,
            sent_ms: now_ms.to_le_bytes(),
            echo_ms: echo.map(|echo| echo.wrapping_add(now_ms).to_le_bytes()),
        };
        Packet { header, status: status.with(Flag::HearsDirectly, self.hears_directly(now)), parts }
    }

    pub(crate) fn statistics(&self, peer: Option<Seat>, now: MatchTime) -> LinkStatistics {
        let link = peer.filter(|_| self.hears_directly(now)).map(Via::Link);
        LinkStatistics {
            peer,
            via: self.was_heard(2 * QUIET_AFTER, now).then(|| link.unwrap_or(Via::Socket)),
            round_trip: self.round_trip,
            loss: self.newest.1.count_ones() as f32 / u128::BITS as f32,
        }
    }
}
