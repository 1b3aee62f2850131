//! What a session sends.

use std::time::Duration;

use tickseal_sim::Seat;

use super::{Peer, Role, Session};
use crate::attestations::place;
use crate::limits::{HEARTBEAT_INTERVAL, SEND_INTERVAL, SOCKET_INTERVAL};
use crate::wire::{Flag, Part, SERVER, Status};
use crate::{MatchTime, Via};

impl Session {
    pub(super) fn packets(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        let has_news = self.commands.take_news();
        let mut packets = Vec::new();
        for to in self.other_seats().map(Some).chain([None]) {
            let interval = self.interval(to, has_news, now);
            let is_due = interval.is_some_and(|interval| self.link(to).is_due(interval, now));
            if !is_due || self.peers[place(to)].budget.is_spent(now) {
                continue;
            }
            let (status, parts) = (self.status_for(to, now), self.parts_for(to, now));
            let Peer { link, budget, .. } = &mut self.peers[place(to)];
            let frame = link.send(status, parts, now).frame(to.map_or(SERVER, |seat| seat.0));
            budget.spend_blocks(&frame, now).expect("it is not spent");
            packets.extend(to.map(|seat| (Via::Link(seat), frame[1..].to_vec())));
            if to.is_none() || link.needs_detour(now) {
                packets.push((Via::Socket, frame));
            }
        }
        packets
    }

    /// How often `to` should get a packet, if at all.
    fn interval(&self, to: Option<Seat>, has_news: bool, now: MatchTime) -> Option<Duration> {
        let link = self.link(to);
        let has_close = link.status.has(Flag::HasClose);
        if self.outcome.is_some() {
            // The sealer repeats its close until it is acknowledged. The others only answer.
            let is_wanted = self.is_sealing() && !has_close
                || link.owes_answer && (!has_close || link.status.has(Flag::Seals));
            return (is_wanted && self.ledger.closed_at().is_some()).then_some(SOCKET_INTERVAL);
        }
        let is_arbiter_idle = self.is_mesh()
            && self.query.is_none()
            && !self.wants_to_close
            && link.status.term == self.authority.number()
            && !self.asks(now);
        Some(match to {
            None if is_arbiter_idle => HEARTBEAT_INTERVAL,
            None => SOCKET_INTERVAL,
            Some(_) if has_news => Duration::ZERO,
            Some(_) => SEND_INTERVAL,
        })
    }

    fn status_for(&self, to: Option<Seat>, now: MatchTime) -> Status {
        let fetch = match &self.role {
            Role::Gathering(gathering) => gathering.fetch.as_ref(),
            _ => None,
        };
        let fetch = fetch.filter(|fetch| Some(fetch.from) == to);
        let cursor = fetch.map_or(&self.ledger.log, |fetch| &fetch.log).cursor();
        let is_to_sealer = to == self.authority.sealer();
        let mut status = Status::new(self.authority.number(), cursor)
            .with(Flag::Pulls, fetch.is_some())
            .with(Flag::Seals, !matches!(self.role, Role::Following) && self.is_at_work())
            .with(Flag::CanSeal, self.can_seal(now))
            .with(Flag::IsHidden, self.is_hidden)
            .with(Flag::Asks, to.is_none() && self.asks(now))
            .with(Flag::Leaves, self.leaving_since.is_some())
            .with(Flag::HasClose, self.ledger.closed_at().is_some());
        if to.is_none() && self.wants_to_close {
            status = status.with(Flag::HasClose, true);
            status.cursor.sealed = self.timeline.confirmed().tick;
        }
        if is_to_sealer || self.is_sealing() && to.is_some() {
            status.attested = self.ledger.attestations.counts();
        }
        status
    }

    fn is_at_work(&self) -> bool {
        self.outcome.is_none() || self.ledger.closed_at().is_some()
    }

    fn parts_for(&mut self, to: Option<Seat>, now: MatchTime) -> Vec<Part> {
        let (term, log, is_sealing) =
            (self.authority.number(), &self.ledger.log, self.is_sealing());
        let is_to_sealer = to == self.authority.sealer();
        let peer = &mut self.peers[place(to)];
        let theirs = &peer.link.status;
        let mut parts = self.authority.supply(to, theirs.term, theirs.has(Flag::Seals));
        if to.is_none() && !is_to_sealer {
            parts.extend(self.query.take().map(Part::Query));
            return parts;
        }

        if self.signed_off_at.is_none() || is_to_sealer {
            // Only the sealer can lack commands that are sealed here: when it drops those seals.
            let sealed = if is_to_sealer { 0 } else { log.sealed() };
            parts.extend(self.commands.supply(theirs.cursor.sealed.max(sealed)));
        }
        // A packet brings the term with it, so whoever lags takes what follows as the sealer's.
        if is_sealing || is_to_sealer && theirs.term == term && theirs.has(Flag::Pulls) {
            parts.extend(log.supply(theirs.cursor));
        }
        let is_offer = is_to_sealer && log.cursor().term != term;
        if is_offer || is_sealing && std::mem::take(&mut peer.lacks_head) {
            let head = self.head.0.as_ref().filter(|head| log.holds(&head.body));
            parts.extend(head.cloned().map(Part::Head));
        }
        if is_sealing || is_to_sealer {
            parts.extend(self.ledger.attest_to(&mut peer.link, is_sealing, now));
        }
        parts
    }
}
