//! The server in `mesh`: it grants a term when the sealer is lost.

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::replay::{Header, Signed, Term};

use super::{Job, Table, next_beat};
use crate::authority::Authority;
use crate::limits::{ANSWER_WITHIN, HEARTBEAT_INTERVAL, QUIET_AFTER, SOCKET_INTERVAL};
use crate::log::Cursor;
use crate::wire::{Flag, Part, Status};
use crate::{MatchTime, Refusal};

pub(super) struct Arbiter {
    authority: Authority,
    /// A grant's number is the second of the match in which it was made. So a restarted server
    /// needs no memory to avoid the numbers of the one before it.
    first_second: u32,
    last_second: u32,
    inquiry: Option<Inquiry>,
    inquiries: u32,
    /// Where a sealer has ended the match. Only a seat that has all of that may still get a term.
    end: Option<Cursor>,
}

/// The question to the sealer of `term`: is it still at work?
struct Inquiry {
    term: u32,
    since: MatchTime,
    has_given_way: bool,
}

impl Arbiter {
    pub(super) fn new(header: &Header, now: MatchTime) -> Self {
        let (authority, first_second) = (Authority::new(header), second(now) + 1);
        Self {
            authority,
            first_second,
            last_second: u32::MAX,
            inquiry: None,
            inquiries: 0,
            end: None,
        }
    }

    /// Of those who ask, the one that is best placed.
    fn asker(&self, table: &Table, now: MatchTime) -> Option<Seat> {
        let link = |seat: &Seat| &table.links[seat.index()];
        let asks = |seat: &Seat| {
            let status = &link(seat).status;
            status.has(Flag::Asks)
                && status.term == self.authority.number()
                && self.end.is_none_or(|end| status.cursor.reaches(end))
                && link(seat).was_heard(HEARTBEAT_INTERVAL, now)
        };
        let merit =
            |seat: &Seat| (!link(seat).status.has(Flag::IsHidden), link(seat).status.cursor);
        table.ledger.seats().filter(asks).max_by_key(merit)
    }

    fn grant(&mut self, table: &Table, sealer: Seat, now: MatchTime) {
        let number = second(now).saturating_mul(Term::GRANT);
        let term = Term { number, sealer };
        let is_allowed = (self.first_second..=self.last_second).contains(&second(now));
        if is_allowed && number > self.authority.number() && term.is_grant() {
            let signed = Signed::new(term, table.ledger.header().match_id, &table.key);
            self.authority.appoint(signed, table.links[sealer.index()].birth);
            self.inquiry = None;
        }
    }

    fn is_awaited(&self, table: &Table, seat: Seat) -> bool {
        let status = &table.links[seat.index()].status;
        let is_sealer = Some(seat) == self.authority.sealer();
        status.term != self.authority.number()
            || is_sealer && (self.inquiry.is_some() || !status.has(Flag::Seals))
    }
}

impl Job for Arbiter {
    fn receive(
        &mut self,
        table: &mut Table,
        from: Seat,
        parts: Vec<Part>,
        _: MatchTime,
    ) -> Result<(), Refusal> {
        let mut has_answered = false;
        for part in parts {
            match part {
                Part::Terms(terms) => self.authority.learn(terms, table.ledger.header())?,
                Part::Query(number) => has_answered = number == self.inquiries,
                _ => {}
            }
        }
        let (status, term) = (&table.links[from.index()].status, self.authority.number());
        self.inquiry.take_if(|inquiry| inquiry.term != term);
        if Some(from) == self.authority.sealer() && status.term == term {
            if status.has(Flag::Seals) && status.has(Flag::HasClose) {
                self.end.get_or_insert(status.cursor);
            }
            match &mut self.inquiry {
                Some(_) if has_answered && status.has(Flag::Seals) => self.inquiry = None,
                Some(inquiry) => inquiry.has_given_way |= has_answered,
                None => {}
            }
        }
        Ok(())
    }

    fn update(&mut self, table: &mut Table, now: MatchTime) {
        let (Some(asker), Some(sealer)) = (self.asker(table, now), self.authority.sealer()) else {
            self.inquiry = None;
            return;
        };
        let inquiry = self.inquiry.get_or_insert_with(|| {
            self.inquiries += 1;
            Inquiry { term: self.authority.number(), since: now, has_given_way: false }
        });
        let patience = ANSWER_WITHIN + 2 * table.links[sealer.index()].round_trip;
        if inquiry.has_given_way || now >= inquiry.since + patience {
            self.grant(table, asker, now);
        }
    }

    fn allow_grants(&mut self, after: MatchTime, until: MatchTime) {
        self.first_second = self.first_second.max(second(after).saturating_add(1));
        self.last_second = second(until);
    }

    fn term(&self) -> Option<Term> {
        self.authority.term()
    }

    fn next_update(&self, table: &Table, now: MatchTime) -> MatchTime {
        let is_busy = |seat: Seat| {
            let link = &table.links[seat.index()];
            link.was_heard(QUIET_AFTER, now)
                && (link.status.has(Flag::Asks) || self.is_awaited(table, seat))
        };
        let is_busy = table.ledger.seats().any(is_busy);
        next_beat(now, if is_busy { SOCKET_INTERVAL } else { HEARTBEAT_INTERVAL })
    }

    fn interval(&self, table: &Table, to: Seat) -> Option<Duration> {
        let is_awaited = self.is_awaited(table, to);
        Some(if is_awaited { SOCKET_INTERVAL / 2 } else { HEARTBEAT_INTERVAL - SOCKET_INTERVAL })
    }

    fn packet_for(&mut self, table: &mut Table, to: Seat, _: MatchTime) -> (Status, Vec<Part>) {
        let theirs = &table.links[to.index()].status;
        let mut parts = self.authority.supply(Some(to), theirs.term, theirs.has(Flag::Seals));
        if self.inquiry.is_some() && Some(to) == self.authority.sealer() {
            parts.push(Part::Query(self.inquiries));
        }
        let status = Status::new(self.authority.number(), self.end.unwrap_or_default());
        (status.with(Flag::HasClose, self.end.is_some()), parts)
    }
}

/// Counted from 1, and 0 before the start.
fn second(now: MatchTime) -> u32 {
    (now.0.div_euclid(1_000_000) + 1).clamp(0, u32::MAX.into()) as u32
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tickseal_sim::Hex;
    use tickseal_sim::replay::{FORMAT, Mode, Player, Rules, SecretKey};

    use super::*;
    use crate::simulation::MemoryArchive;
    use crate::{Archive, Server};

    /// The terms that a server grants which is asked all the time.
    fn grants(after_ms: i64, until_ms: i64) -> Vec<u32> {
        let (key, time) = (SecretKey::from_seed(&[1; 32]), |ms| MatchTime(ms * 1000));
        let (name, user, options) = (String::new(), String::new(), String::new());
        let module = Hex([0; 32]).into();
        let header = Header {
            format: FORMAT,
            issuer: key.public(),
            match_id: Hex([0; 16]),
            rules: Rules {
                deadline_ms: 400,
                mode: Mode::Mesh,
                module,
                options,
                tick_micros: 16_667,
            },
            sealer: Some(Seat(0)),
            seats: vec![Player { authenticated: false, key: key.public(), name, user }],
            seed: Hex(Default::default()),
            start_ms: 0,
        };
        let mut arbiter = Arbiter::new(&header, time(0));
        let archive: Arc<dyn Archive> = Arc::new(MemoryArchive::default());
        let server =
            Server::new(header.sign(&key), key, Box::new(|| unreachable!()), &archive, time(0));
        arbiter.allow_grants(time(after_ms), time(until_ms));
        let mut terms = Vec::new();
        for ms in (0..10_000).step_by(100) {
            arbiter.grant(&server.table, Seat(0), time(ms));
            terms.push(arbiter.authority.number());
        }
        terms.dedup();
        terms.split_off(1)
    }

    #[test]
    fn servers_that_take_turns_never_grant_the_same_term() {
        for change_ms in [2000, 2001, 2500, 2999] {
            assert_eq!(grants(0, change_ms), [2000, 3000]);
            assert_eq!(grants(change_ms, 4500), [4000, 5000]);
        }
    }
}
