//! What a session does with a packet.

use tickseal_sim::Seat;
use tickseal_sim::replay::Signed;

use super::{Role, Session};
use crate::attestations::place;
use crate::limits::MAX_COMMAND_TICKS;
use crate::link::Link;
use crate::log::Cursor;
use crate::window::Window;
use crate::wire::{Flag, Head, Packet, Part, SERVER};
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
        let peer = self.peers.get_mut(place(from)).filter(|_| from != Some(self.seat));
        let peer = peer.ok_or(Refusal::NoSuchSeat)?;
        peer.link.admit(now)?;
        let Some(parts) = peer.link.hear(Packet::decode(bytes)?, via != Via::Socket, now)? else {
            return Ok(());
        };
        peer.offer = None;

        // Each part stands alone: a clock that runs ahead must not hold up the seals.
        let mut taken = Ok(());
        for part in parts {
            taken = taken.and(self.take_part(from, part, now));
            if taken.is_err_and(Refusal::is_forgery) {
                break;
            }
        }
        self.take_status(from, now);
        taken.map_err(|refusal| self.peers[place(from)].link.charge(refusal, now))
    }

    fn take_status(&mut self, from: Option<Seat>, now: MatchTime) {
        let Link { status, hears_us, .. } = &self.peers[place(from)].link;
        if self.is_leader(from) && status.has(Flag::Seals) {
            if *hears_us {
                self.last_led = self.last_led.max(now);
                self.commands.take_over(now);
            }
            let own = self.ledger.log.cursor();
            let is_abreast = own.term == status.term && own >= status.cursor;
            self.forgotten.take_if(|forgotten| is_abreast || own.sealed > *forgotten);
        }
        if let (Role::Sealing(sealer), Some(seat)) = (&mut self.role, from)
            && status.has(Flag::Leaves)
        {
            sealer.leave(seat);
        }
    }

    /// Whether `peer` is the sealer of the newest term, and knows that.
    fn is_leader(&self, peer: Option<Seat>) -> bool {
        peer == self.authority.sealer() && self.link(peer).status.term == self.authority.number()
    }

    fn take_part(&mut self, from: Option<Seat>, part: Part, now: MatchTime) -> Result<(), Refusal> {
        let is_from_leader = self.is_leader(from);
        match (part, from) {
            (Part::Terms(terms), _) => return self.learn_terms(terms, now),
            (Part::Query(number), None) => self.query = Some(number),
            _ if self.outcome.is_some() => {}
            (Part::Heir { term, birth }, _) => self.inherit(from, term, birth, now),
            (Part::Commands(window), Some(seat)) => return self.take_commands(seat, &window, now),
            (part @ (Part::Openings { .. } | Part::Seals { .. }), _) if is_from_leader => {
                return self.follow(part, now);
            }
            (part @ (Part::Openings { .. } | Part::Seals { .. }), Some(seat)) => {
                return self.fetch(seat, part, now);
            }
            (Part::Head(head), _) if is_from_leader => self.take_head(head),
            (Part::Head(head), _) => self.peers[place(from)].offer = Some(head),
            (Part::Checkpoints(checkpoints), _) if is_from_leader || self.is_sealing() => {
                return self.ledger.admit(checkpoints);
            }
            (Part::Close(close, counts), _)
                if is_from_leader && self.ledger.closed_at().is_none() =>
            {
                let have = self.ledger.attestations.counts();
                // It was sent on a status that a rewind may have outdated.
                let has_all = have.iter().zip(&counts).all(|(have, needed)| have >= needed)
                    && self.ledger.log.cursor().term == self.authority.number()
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

    fn take_commands(
        &mut self,
        from: Seat,
        window: &Window,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let mut inputs = window.reports(MAX_COMMAND_TICKS)?.into_iter();
        inputs.try_for_each(|(tick, input)| self.take_input(from, tick, input, now))
    }

    /// Takes a piece of the sealer's log.
    fn follow(&mut self, part: Part, now: MatchTime) -> Result<(), Refusal> {
        if self.ledger.closed_at().is_some() {
            return Ok(());
        }
        let (sealed, newest) = (self.ledger.log.sealed(), self.authority.number());
        let (log, header) = self.ledger.log_and_header();
        let mut followed = Ok(());
        match part {
            Part::Openings { base, openings } => followed = log.adopt(base, openings, header),
            Part::Seals { term, window } if term == newest => {
                for seal in log.news(term, &window)? {
                    let is_retracted = self.discarded.as_ref().is_some_and(|earlier| {
                        earlier.term_of(seal.tick) == term
                            && earlier
                                .inputs(seal.tick)
                                .is_some_and(|inputs| *inputs != seal.inputs)
                    });
                    if is_retracted || self.commands.is_forged_in(&seal, self.seat) {
                        self.outcome = Some(Outcome::Forged);
                    }
                    if self.outcome.is_some() || self.schedule.is_too_early(seal.tick, now) {
                        return Err(Refusal::BadSeal);
                    }
                    log.append(&seal)?;
                    self.pending.forget_through(seal.tick);
                    self.last_progress = self.last_progress.max(now);
                }
            }
            _ => {}
        }
        self.follow_cut(sealed);
        followed
    }

    /// Takes a piece of the log that this seat, as the next sealer, has asked `from` for.
    fn fetch(&mut self, from: Seat, part: Part, now: MatchTime) -> Result<(), Refusal> {
        let Role::Gathering(gathering) = &mut self.role else { return Ok(()) };
        let Some(fetch) = gathering.fetch.as_mut().filter(|fetch| fetch.from == from) else {
            return Ok(());
        };
        match part {
            Part::Openings { base, openings } => {
                fetch.log.adopt(base, openings, self.ledger.header())
            }
            Part::Seals { term, window } => {
                fetch.log.news(term, &window)?.iter().try_for_each(|seal| {
                    let is_early = self.schedule.is_too_early(seal.tick, now);
                    if is_early || self.commands.is_forged_in(seal, self.seat) {
                        return Err(Refusal::BadSeal);
                    }
                    fetch.log.append(seal)
                })
            }
            _ => Ok(()),
        }
    }

    /// Its signature is checked by whoever it is offered to.
    fn take_head(&mut self, head: Signed<Head>) {
        let own = self.ledger.log.cursor();
        if head.body.term != own.term
            || own.term != self.authority.number()
            || head.body.tick > own.sealed
        {
            return;
        }
        if self.ledger.log.holds(&head.body) {
            self.head.0 = Some(head);
        } else if self.ledger.closed_at().is_none() {
            self.start_over();
        }
    }

    /// The sealer has signed another log than this seat has. That may be the doing of an earlier
    /// sealer, or of a seat that signed two checkpoints for one tick, so it gets a second chance.
    fn start_over(&mut self) {
        let (term, sealed) = (self.authority.number(), self.ledger.log.sealed());
        let earlier = self.discarded.replace(self.ledger.log.clone());
        if earlier.is_some_and(|earlier| earlier.cursor().term == term) {
            self.outcome = Some(Outcome::Forged);
            return;
        }
        self.ledger.log.cut_back(Cursor::default());
        self.forgotten = Some(sealed);
        self.follow_cut(sealed);
    }
}
