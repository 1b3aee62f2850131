//! The state of the connection to one seat or the server: who is there, what it has, round trip and
//! loss, and when to send.

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::{FORMAT_2, Header, Mode, Occupant, OccupantId, Signed};

use crate::attestations::Offered;
use crate::budget::Budget;
use crate::limits::{
    COUNTS_INTERVAL, FORGERY_COST, FORWARD_AFTER, IDLE_QUIET_AFTER, MAX_COUNTS_IN_EVERY_PACKET,
    MAX_ROUND_TRIP, PACKET_BUDGET, QUIET_AFTER, RESEND_INTERVAL,
};
use crate::log::Log;
use crate::log_transfer::LogTransfer;
use crate::wire::{Flag, Occupants, Packet, PacketHeader, Part, Status, Tag, version_of};
use crate::{LinkStatistics, MatchTime, Refusal, Via};

pub(crate) struct Link {
    tag: Tag,
    version: u16,
    /// A longer silence of the peer's is not normal.
    quiet_after: Duration,
    own_incarnation: i64,
    own_admission: Option<Signed<Occupant>>,
    /// The seat at the other end, or `None` for the server.
    seat: Option<Seat>,
    /// The latest of that seat's occupants that is known here.
    occupant: Option<OccupantId>,
    /// That occupant's, unless it is the starter.
    admission: Option<Signed<Occupant>>,
    /// Whether the peer's newest packet was meant for this occupant of our seat.
    knows_us: bool,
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
    pub(crate) transfer: LogTransfer,
    /// The newest sequence number, and a bitmap of the packets before it that have not arrived.
    newest: (u32, u128),
    /// The newest packet's `sent_ms`, less our own time when it came.
    echo: Option<u16>,
    budget: Budget,
    sent: u32,
    last_sent: MatchTime,
    counts_sent_at: MatchTime,
}

impl Link {
    /// A link to `seat`, or else to the server. `started_at` is when this end started.
    pub(crate) fn new(
        header: &Header,
        seat: Option<Seat>,
        own_admission: Option<Signed<Occupant>>,
        started_at: MatchTime,
    ) -> Self {
        let version = version_of(header);
        let can_idle = header.rules.mode == Mode::Hosted && header.format >= FORMAT_2;
        Self {
            tag: Tag::new(header.match_id, version),
            version,
            quiet_after: if can_idle { IDLE_QUIET_AFTER } else { QUIET_AFTER },
            own_incarnation: started_at.milliseconds(),
            own_admission,
            seat,
            occupant: seat.and_then(|seat| header.starter(seat)).map(|starter| starter.id),
            admission: None,
            knows_us: false,
            status: Status::default(),
            incarnation: i64::MIN,
            last_heard: MatchTime::NEVER,
            last_heard_directly: MatchTime::NEVER,
            hears_us: false,
            owes_answer: false,
            round_trip: Duration::ZERO,
            offered: Offered::default(),
            transfer: LogTransfer::default(),
            newest: (0, 0),
            echo: None,
            budget: Budget::per_second(PACKET_BUDGET),
            sent: 0,
            last_sent: MatchTime::NEVER,
            counts_sent_at: MatchTime::NEVER,
        }
    }

    pub(crate) fn seat(&self) -> Option<Seat> {
        self.seat
    }

    /// Who is at the other end. `None` for the server, and for a seat that is not known to be taken.
    pub(crate) fn occupant(&self) -> Option<OccupantId> {
        self.occupant
    }

    pub(crate) fn admission(&self) -> Option<&Signed<Occupant>> {
        self.admission.as_ref()
    }

    /// Gives the link to a later occupant of its seat, and forgets all about the earlier one.
    pub(crate) fn introduce(
        &mut self,
        admission: &Signed<Occupant>,
        header: &Header,
    ) -> Result<(), Refusal> {
        let Occupant { id, seat, .. } = admission.body;
        if self.admission() == Some(admission) {
            return Ok(());
        }
        // Before the signature, since this refusal costs its sender nothing.
        if Some(seat) == self.seat && Some(id) < self.occupant {
            return Err(Refusal::Replaced);
        }
        if Some(seat) != self.seat
            || Some(id) == self.occupant
            || header.check_admission(admission).is_err()
        {
            return Err(Refusal::BadAdmission);
        }
        let fresh = Self::new(header, self.seat, self.own_admission.take(), MatchTime::default());
        // The newcomer may have had packets from this end already, so their numbers go on.
        let Self { own_incarnation, sent, budget, .. } = std::mem::replace(self, fresh);
        (self.own_incarnation, self.sent, self.budget) = (own_incarnation, sent, budget);
        (self.occupant, self.admission) = (Some(id), Some(admission.clone()));
        Ok(())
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

    pub(crate) fn decode(&self, bytes: &[u8]) -> Result<Packet, Refusal> {
        Packet::decode(bytes, self.tag, self.version)
    }

    /// Stores the status of a packet's sender, and returns its parts. A packet that has been
    /// overtaken gives `None`: the newer one repeats what is still lacking.
    pub(crate) fn receive(
        &mut self,
        packet: Packet,
        is_direct: bool,
        now: MatchTime,
    ) -> Result<Option<Vec<Part>>, Refusal> {
        let Occupants { sender, receiver, .. } = *packet.occupants();
        if sender < id_of(&self.admission) {
            return Err(Refusal::Replaced);
        }
        if sender > id_of(&self.admission) || self.seat.is_some() && self.occupant.is_none() {
            return Err(Refusal::NoSuchSeat);
        }
        let Packet { header, mut status, parts } = packet;
        if is_direct {
            self.last_heard_directly = now;
        }
        if header.incarnation > self.incarnation || !self.was_heard(self.quiet_after, now) {
            (self.incarnation, self.newest) =
                (header.incarnation, (header.sequence.saturating_sub(1), 0));
            self.status.attested.clear();
            self.transfer = LogTransfer::default();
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
        self.knows_us = receiver == id_of(&self.own_admission);
        self.hears_us = self.knows_us && header.echo_ms.is_some();
        if let Some(echo) = header.echo_ms.filter(|_| self.knows_us) {
            let sample = (now_ms.wrapping_sub(u16::from_le_bytes(echo)) as i16).max(0);
            let sample = Duration::from_millis(sample as u64).min(MAX_ROUND_TRIP);
            let weight = if self.round_trip.is_zero() { 1 } else { 8 };
            self.round_trip = (self.round_trip * (weight - 1) + sample) / weight;
        }
        // Long counts are not in every packet. They hold for as long as the log is the same.
        if status.attested.is_empty()
            && self.status.attested.len() > MAX_COUNTS_IN_EVERY_PACKET
            && status.cursor.term == self.status.cursor.term
        {
            status.attested = std::mem::take(&mut self.status.attested);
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
        !(self.hears_directly(now) && self.knows_us && self.status.has(Flag::HearsDirectly))
    }

    /// Whether it is time for a packet, when one should go every `interval`.
    pub(crate) fn is_due(&self, interval: Duration, now: MatchTime) -> bool {
        let least =
            if self.was_heard(self.quiet_after, now) { Duration::ZERO } else { RESEND_INTERVAL };
        // A clock that was set back must not silence the link.
        now >= self.last_sent + interval.max(least) || now < self.last_sent
    }

    /// The next piece of `log` for the peer.
    pub(crate) fn log_parts(&mut self, log: &Log, now: MatchTime) -> Vec<Part> {
        self.transfer.parts(log, self.status.cursor, self.round_trip, now)
    }

    /// Wraps `status` and `parts` in the next packet.
    pub(crate) fn send(
        &mut self,
        mut status: Status,
        mut parts: Vec<Part>,
        now: MatchTime,
    ) -> Packet {
        if !(self.counts_sent_at..self.counts_sent_at + COUNTS_INTERVAL).contains(&now) {
            self.counts_sent_at = now;
        } else if status.attested.len() > MAX_COUNTS_IN_EVERY_PACKET {
            status.attested.clear();
        }
        // A peer that has gone quiet may come back as a new page, which knows nobody.
        let is_known = self.knows_us && self.was_heard(self.quiet_after, now);
        let occupants = Occupants {
            sender: id_of(&self.own_admission),
            receiver: id_of(&self.admission),
            admission: self.own_admission.as_ref().filter(|_| !is_known).cloned().map(Box::new),
        };
        if occupants != Occupants::default() {
            parts.insert(0, Part::Occupants(occupants));
        }

        (self.sent, self.last_sent, self.owes_answer) = (self.sent + 1, now, false);
        let now_ms = now.milliseconds() as u16;
        let echo = self.echo.filter(|_| self.was_heard(self.quiet_after, now));
        let header = PacketHeader {
            tag: self.tag,
            incarnation: self.own_incarnation,
            sequence: self.sent,
            sent_ms: now_ms.to_le_bytes(),
            echo_ms: echo.map(|echo| echo.wrapping_add(now_ms).to_le_bytes()),
        };
        Packet { header, status: status.with(Flag::HearsDirectly, self.hears_directly(now)), parts }
    }

    pub(crate) fn statistics(&self, now: MatchTime) -> LinkStatistics {
        let link = self.seat.filter(|_| self.hears_directly(now)).map(Via::Link);
        LinkStatistics {
            peer: self.seat,
            via: self
                .was_heard(self.quiet_after + QUIET_AFTER, now)
                .then(|| link.unwrap_or(Via::Socket)),
            round_trip: self.round_trip,
            loss: self.newest.1.count_ones() as f32 / u128::BITS as f32,
        }
    }
}

fn id_of(admission: &Option<Signed<Occupant>>) -> Option<OccupantId> {
    admission.as_ref().map(|admission| admission.body.id)
}
