//! What a session does with a packet.

use tickseal_sim::Seat;
use tickseal_sim::format::{Occupant, Signed};

use super::Session;
use super::phase::Phase;
use super::recovery::Equivocation;
use crate::actions::Page;
use crate::attestations::covers;
use crate::feed::CopyRequest;
use crate::limits::{MAX_COMMAND_TICKS, MAX_PACKET_BYTES};
use crate::link::Link;
use crate::wire::{Flag, Head, Part, SERVER, Window};
use crate::{MatchTime, Outcome, Refusal, Via};

impl Session {
    pub(super) fn take_packet(
        &mut self,
        via: Via,
        bytes: &[u8],
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let (from, bytes) = match (via, bytes) {
            (Via::Link(seat), _) => (Some(seat), bytes),
            (Via::Socket, [SERVER, rest @ ..]) => (None, rest),
            (Via::Socket, [seat, rest @ ..]) => (Some(Seat(*seat)), rest),
            (Via::Socket, []) => return Err(Refusal::Malformed),
        };
        let peer = self.peers.get_mut(from).filter(|_| from != Some(self.own.seat));
        let peer = peer.ok_or(Refusal::NoSuchSeat)?;
        peer.link.admit(now)?;
        if bytes.len() > MAX_PACKET_BYTES {
            return Err(Refusal::Malformed);
        }
        let packet = peer.link.decode(bytes)?;
        if let Some(admission) = &packet.occupants().admission {
            let introduced = peer.link.introduce(admission, self.ledger.header());
            introduced.map_err(|refusal| peer.link.charge(refusal, now))?;
        }
        let parts = peer.link.receive(packet, via != Via::Socket, now)?;
        let Some(parts) = parts else { return Ok(()) };
        peer.offer = None;

        // A refused part does not stop the others: commands from a fast clock must not hold up the
        // seals.
        let mut taken = Ok(());
        for part in parts {
            taken = taken.and(self.take_part(from, part, now));
            if taken.is_err_and(Refusal::is_forgery) {
                break;
            }
        }
        self.take_status(from, now);
        taken.map_err(|refusal| self.peers[from].link.charge(refusal, now))
    }

    fn take_status(&mut self, from: Option<Seat>, now: MatchTime) {
        let link @ Link { status, hears_us, .. } = &self.peers[from].link;
        if self.is_current_sealer(from) && status.has(Flag::Seals) {
            if *hears_us {
                self.succession.note_sealer_heard(now);
                self.commands.take_over(now);
            }
            self.recovery.check_progress(self.ledger.log.cursor(), status);
        }
        if let (Some(sealer), Some(occupant)) = (self.succession.own_sealer(), link.occupant())
            && status.has(Flag::Leaves)
        {
            sealer.leave(occupant);
        }
    }

    /// Whether `peer` is the sealer of the newest term, and knows that.
    fn is_current_sealer(&self, peer: Option<Seat>) -> bool {
        let link = self.link(peer);
        self.succession.terms().is_sealer_on(link) && link.status.term == self.term()
    }

    fn take_part(&mut self, from: Option<Seat>, part: Part, now: MatchTime) -> Result<(), Refusal> {
        let is_from_sealer = self.is_current_sealer(from);
        match (part, from) {
            (Part::Admissions(admissions), _) => return self.learn(from, &admissions),
            (Part::Terms(terms), _) => {
                return self.succession.learn(terms, &self.ledger, &mut self.peers, now);
            }
            (Part::Probe(number), None) => self.probe = Some(number),
            (Part::CopyRequest(cursor), None) => self.copy_request = CopyRequest::new(cursor, now),
            _ if self.phase.has_ended() => {}
            (Part::Appointment { term, incarnation }, _)
                if incarnation == self.link(from).own_incarnation()
                    && !self.recovery.is_under_way() =>
            {
                self.succession.accept(from, term, now);
            }
            (Part::Commands(window), _) => return self.take_commands(from, &window, now),
            (Part::Actions(offer), _) => return self.take_offer(Page::on(self.link(from))?, offer),
            (Part::Receipt(receipt), _)
                if is_from_sealer && receipt.incarnation == self.link(from).own_incarnation() =>
            {
                self.outbox.take_receipt(self.term(), receipt);
            }
            (Part::Join, _) => {
                let admission = self.peers[from].link.admission();
                if let (Some(sealer), Some(admission)) = (self.succession.own_sealer(), admission) {
                    return sealer.admit(admission, &mut self.ledger.log);
                }
            }
            (part, _) if part.is_of_log() && is_from_sealer => return self.follow(part, now),
            (part, Some(seat)) if part.is_of_log() => return self.fetch(seat, part, now),
            (Part::Head(head), _) if is_from_sealer => self.take_head(head),
            (Part::Head(head), _) => self.peers[from].offer = Some(head),
            (Part::Checkpoints(checkpoints), _)
                if is_from_sealer || self.succession.is_sealing() =>
            {
                return self.ledger.admit(checkpoints);
            }
            (Part::Close(close, counts), _)
                if is_from_sealer && self.ledger.closed_at().is_none() =>
            {
                // The close was sent in answer to a status that a rewind may have outdated.
                let has_all = covers(&self.ledger.attestations.counts(), &counts)
                    && self.ledger.log.cursor().term == self.term()
                    && self.ledger.log.sealed() >= close.body.tick;
                if has_all && !self.ledger.take_close(close, counts) {
                    self.start_over();
                    return Err(Refusal::BadSeal);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Keeps the keys of the sealers whose terms follow in the packet.
    fn learn(
        &mut self,
        from: Option<Seat>,
        admissions: &[Signed<Occupant>],
    ) -> Result<(), Refusal> {
        for log in
            [Some(&mut self.ledger.log), self.succession.log_from(from)].into_iter().flatten()
        {
            admissions.iter().try_for_each(|admission| log.learn(admission))?;
        }
        Ok(())
    }

    fn take_commands(
        &mut self,
        from: Option<Seat>,
        window: &Window,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let Some(from) = self.link(from).occupant() else { return Ok(()) };
        let mut inputs = window.reports(MAX_COMMAND_TICKS)?.into_iter();
        inputs.try_for_each(|(tick, input)| self.take_input(from, tick, input, now))
    }

    /// Takes a piece of the sealer's log.
    fn follow(&mut self, part: Part, now: MatchTime) -> Result<(), Refusal> {
        if self.ledger.closed_at().is_some() {
            return Ok(());
        }
        let (sealed, newest) = (self.ledger.log.sealed(), self.term());
        let (log, header) = self.ledger.log_and_header();
        let mut followed = Ok(());
        match part {
            Part::TermStarts { base, term_starts } => {
                followed = log.adopt(base, term_starts, header)
            }
            seals if log.cursor().term == newest => {
                for next in log.new_ticks(seals)? {
                    if self.recovery.contradicts(&next, newest)
                        || self.commands.is_forged_in(&next, log, &self.own)
                        || self.outbox.is_forged_in(&next, &self.commands)
                    {
                        self.phase = Phase::Ended(Outcome::Forged);
                    }
                    if self.phase.has_ended() || self.schedule.is_too_early(next.seal.tick, now) {
                        return Err(Refusal::BadSeal);
                    }
                    log.append(&next)?;
                    self.outbox.follow(log);
                    self.pending.forget_through(next.seal.tick);
                    self.last_progress = self.last_progress.max(now);
                }
            }
            _ => {}
        }
        self.rewind_to_log(sealed);
        followed
    }

    /// Takes a piece of the log that this seat, as the next sealer, has asked `from` for.
    fn fetch(&mut self, from: Seat, part: Part, now: MatchTime) -> Result<(), Refusal> {
        let Some(log) = self.succession.log_from(Some(from)) else { return Ok(()) };
        match part {
            Part::TermStarts { base, term_starts } => {
                log.adopt(base, term_starts, self.ledger.header())
            }
            seals => log.new_ticks(seals)?.iter().try_for_each(|next| {
                let is_early = self.schedule.is_too_early(next.seal.tick, now);
                if is_early
                    || self.commands.is_forged_in(next, log, &self.own)
                    || self.outbox.is_forged_in(next, &self.commands)
                {
                    return Err(Refusal::BadSeal);
                }
                log.append(next)
            }),
        }
    }

    /// Checks this seat's log against the sealer's head.
    fn take_head(&mut self, head: Signed<Head>) {
        let own = self.ledger.log.cursor();
        if head.body.term != own.term || own.term != self.term() || head.body.tick > own.sealed {
            return;
        }
        if self.ledger.log.holds(&head.body) {
            self.succession.keep_head(head);
        } else if self.ledger.closed_at().is_none() {
            self.start_over();
        }
    }

    /// Fetches the log again, because the sealer has signed a different one than this seat has.
    fn start_over(&mut self) {
        let (term, sealed) = (self.term(), self.ledger.log.sealed());
        match self.recovery.restart(&mut self.ledger.log, term) {
            Ok(()) => self.rewind_to_log(sealed),
            Err(Equivocation) => self.phase = Phase::Ended(Outcome::Forged),
        }
    }
}
