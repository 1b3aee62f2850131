//! What a session sends.

use std::time::Duration;

use tickseal_sim::Seat;

use super::Session;
use super::peers::Peer;
use crate::limits::{
    HEARTBEAT_INTERVAL, REQUEST_TERM_AFTER, SEND_INTERVAL, SILENT_AFTER, SOCKET_INTERVAL,
};
use crate::log_transfer::LogTransfer;
use crate::wire::{Flag, Part, SERVER, Status};
use crate::{MatchTime, Via};

impl Session {
    pub(super) fn packets(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        let has_changed = self.commands.take_has_changed();
        let mut packets = Vec::new();
        for to in self.other_seats().map(Some).chain([None]) {
            let interval = self.interval(to, has_changed, now);
            let interval =
                interval.map(|usual| self.action_interval(to).unwrap_or(usual).min(usual));
            let is_due = interval.is_some_and(|interval| self.link(to).is_due(interval, now));
            if !is_due || self.peers[to].budget.is_spent(now) {
                continue;
            }
            let (status, parts) = (self.status_for(to, now), self.parts_for(to, now));
            let Peer { link, budget, .. } = &mut self.peers[to];
            let frame = link.send(status, parts, now).frame(to.map_or(SERVER, |seat| seat.0));
            budget.spend_blocks(&frame, now).expect("it is not spent");
            packets.extend(to.map(|seat| (Via::Link(seat), frame[1..].to_vec())));
            if to.is_none() || link.needs_forwarding(now) {
                packets.push((Via::Socket, frame));
            }
        }
        packets
    }

    /// How often `to` should get a packet, if at all.
    fn interval(&self, to: Option<Seat>, has_changed: bool, now: MatchTime) -> Option<Duration> {
        let link = self.link(to);
        // Whoever comes to a vacant seat speaks first. Only a log that is up to date knows which
        // seats are vacant.
        if to.is_some_and(|seat| self.ledger.log.is_vacant(seat))
            && to != self.sealer()
            && !link.was_heard(SILENT_AFTER, now)
            && self.is_up_to_date(now)
        {
            return None;
        }
        if to.is_none()
            && self.succession.is_sealing()
            && self.copy_request.is_due(&self.ledger.log)
        {
            return Some(Duration::ZERO);
        }
        if to.is_none() && self.must_lodge() {
            return Some(Duration::ZERO);
        }
        let has_close = link.status.has(Flag::HasClose);
        if self.phase.has_ended() {
            // The sealer repeats its close until it is acknowledged. The others only answer.
            let is_wanted = self.succession.is_sealing() && !has_close
                || link.owes_answer && (!has_close || link.status.has(Flag::Seals));
            return (is_wanted && self.ledger.closed_at().is_some()).then_some(SOCKET_INTERVAL);
        }
        let is_arbiter_idle = self.is_mesh()
            && self.probe.is_none()
            && !self.succession.is_closing()
            && link.status.term == self.term()
            && !self.requests_term(now);
        Some(match to {
            None if is_arbiter_idle => HEARTBEAT_INTERVAL,
            None => SOCKET_INTERVAL,
            Some(_) if has_changed => Duration::ZERO,
            Some(_) => SEND_INTERVAL,
        })
    }

    fn status_for(&mut self, to: Option<Seat>, now: MatchTime) -> Status {
        let fetched = self.succession.log_from(to).map(|log| log.cursor());
        // A sealer whose session has ended without a close must be replaced.
        let is_active = !self.phase.has_ended() || self.ledger.closed_at().is_some();
        let mut status = Status::new(self.term(), fetched.unwrap_or(self.ledger.log.cursor()))
            .with(Flag::RequestsLog, fetched.is_some())
            .with(Flag::Seals, !self.succession.is_following() && is_active)
            .with(Flag::CanSeal, self.can_seal(now))
            .with(Flag::IsHidden, self.is_hidden)
            .with(Flag::RequestsTerm, to.is_none() && self.requests_term(now))
            .with(Flag::Leaves, self.asks_to_leave(now))
            .with(Flag::HasClose, self.ledger.closed_at().is_some());
        if to.is_none() && self.succession.is_closing() {
            status = status.with(Flag::HasClose, true);
            status.cursor.sealed = self.timeline.confirmed().tick;
        }
        if to == self.sealer() || self.succession.is_sealing() && to.is_some() {
            status.attested = self.ledger.attestations.counts();
        }
        status
    }

    /// Whether this seat could take over as the sealer now.
    fn can_seal(&self, now: MatchTime) -> bool {
        self.is_eligible() && self.is_up_to_date(now)
    }

    /// Whether this seat wants the server to make it the sealer.
    fn requests_term(&self, now: MatchTime) -> bool {
        self.is_mesh()
            && self.is_eligible()
            && self.succession.is_following()
            && now > (self.succession.sealer_heard_at() + REQUEST_TERM_AFTER).max(self.awake_at)
    }

    fn is_eligible(&self) -> bool {
        self.is_in_the_game()
            && !self.recovery.is_under_way()
            && self.leaving_since.is_none()
            && !self.phase.has_ended()
    }

    fn parts_for(&mut self, to: Option<Seat>, now: MatchTime) -> Vec<Part> {
        // The sealer may be a newcomer that has not yet shown itself on this link.
        let is_to_sealer = to == self.sealer();
        let asks_for_seat = is_to_sealer && self.asks_for_seat(now);
        let offer = is_to_sealer.then(|| self.action_offer(now)).flatten();
        let lodged = to.is_none().then(|| self.lodge(now)).flatten();
        let receipt = self.succession.own_sealer().and_then(|sealer| {
            sealer.actions.take_receipt(&self.peers[to].link, &self.ledger.log, 0)
        });
        let (term, log, is_sealing) = (self.term(), &self.ledger.log, self.succession.is_sealing());
        let peer = &mut self.peers[to];
        let theirs = &peer.link.status;
        let mut parts = self.succession.terms().missing_parts(&peer.link, log);
        if to.is_none() && !is_to_sealer {
            parts.extend(self.probe.take().map(Part::Probe));
            parts.extend(lodged);
            if is_sealing {
                parts.extend(self.copy_request.answer(log, self.succession.is_closing(), now));
            }
            return parts;
        }

        parts.extend(asks_for_seat.then_some(Part::Join));
        parts.extend(receipt.map(Part::Receipt));
        if self.phase.is_playing() || is_to_sealer {
            // Only the sealer can lack commands that are sealed here: when it drops those seals.
            let sealed = if is_to_sealer { 0 } else { log.sealed() };
            parts.extend(self.commands.missing_part(theirs.cursor.sealed.max(sealed)));
        }
        if is_to_sealer {
            self.reported = self.commands.newest();
            parts.extend(offer.map(Part::Actions));
        }
        // The newest term is in the same packet, so a peer that is behind accepts these seals as
        // the sealer's.
        if is_sealing || is_to_sealer && theirs.term == term && theirs.has(Flag::RequestsLog) {
            parts.extend(peer.link.log_parts(log, now));
        } else {
            peer.link.transfer = LogTransfer::default();
        }
        let is_offer = is_to_sealer && log.cursor().term != term;
        if is_offer || is_sealing && std::mem::take(&mut peer.lacks_head) {
            parts.extend(self.succession.head_of(log).cloned().map(Part::Head));
        }
        if is_sealing || is_to_sealer {
            parts.extend(self.ledger.checkpoints_for(&mut peer.link, is_sealing, now));
        }
        parts
    }
}
