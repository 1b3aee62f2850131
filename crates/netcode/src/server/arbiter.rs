//! The server in `mesh`: it grants a term when the sealer is lost, fetches the log for watchers, and
//! takes the checkpoints that seats lodge.

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Signed, Term};

use super::{MatchState, ModeHandler, TermCause, TermChange};
use crate::limits::{
    ANSWER_WITHIN, FEED_INTERVAL, HEARTBEAT_INTERVAL, QUIET_AFTER, SOCKET_INTERVAL,
};
use crate::log::Log;
use crate::terms::KnownTerms;
use crate::wire::{Cursor, Flag, Part, Status};
use crate::{MatchTime, Refusal};

pub(super) struct Arbiter {
    terms: KnownTerms,
    /// A grant's number is the second of the match in which it was made. So a restarted server
    /// needs no memory to avoid the numbers of the one before it.
    first_second: u32,
    last_second: u32,
    probe: Option<Probe>,
    probes: u32,
    /// Where a sealer has ended the match. Only a seat whose log reaches this may still get a term.
    end: Option<Cursor>,
    /// The newest change of term, until it is taken.
    change: Option<TermChange>,
}

/// Asks the sealer of `term` whether it still seals, before its term is given to another seat.
struct Probe {
    term: u32,
    since: MatchTime,
    has_stopped: bool,
}

impl Arbiter {
    pub(super) fn new(header: &Header, now: MatchTime) -> Self {
        let (terms, first_second) = (KnownTerms::new(header), second(now) + 1);
        Self {
            terms,
            first_second,
            last_second: u32::MAX,
            probe: None,
            probes: 0,
            end: None,
            change: None,
        }
    }

    /// The best of the seats that request a term: a visible page first, and then the longest log.
    fn candidate(&self, state: &MatchState, now: MatchTime) -> Option<Seat> {
        let link = |seat: &Seat| &state.links[seat.index()];
        let is_eligible = |seat: &Seat| {
            let status = &link(seat).status;
            status.has(Flag::RequestsTerm)
                && status.term == self.terms.number()
                && self.end.is_none_or(|end| status.cursor.reaches(end))
                && link(seat).was_heard(HEARTBEAT_INTERVAL, now)
        };
        let rank = |seat: &Seat| (!link(seat).status.has(Flag::IsHidden), link(seat).status.cursor);
        state.ledger.seats().filter(is_eligible).max_by_key(rank)
    }

    fn grant(&mut self, state: &MatchState, sealer: Seat, cause: TermCause, now: MatchTime) {
        let number = second(now).saturating_mul(Term::GRANT);
        let link = &state.links[sealer.index()];
        let occupant = link.admission().map(|admission| admission.body.id);
        let term = Term { number, occupant, sealer };
        let is_allowed = (self.first_second..=self.last_second).contains(&second(now));
        if is_allowed && number > self.terms.number() && term.is_grant() {
            let signed = Signed::new(term, state.ledger.header().match_id, &state.key);
            self.terms.appoint(signed, link.incarnation);
            self.probe = None;
            self.change = Some(TermChange { term, cause });
        }
    }

    fn learn(&mut self, terms: Vec<Signed<Term>>, log: &Log) -> Result<(), Refusal> {
        let known = self.terms.number();
        let learnt = self.terms.learn(terms, log);
        if let Some(term) = self.terms.term().filter(|term| term.number > known) {
            let cause =
                if term.is_grant() { TermCause::GrantedEarlier } else { TermCause::HandedOver };
            self.change = Some(TermChange { term, cause });
        }
        learnt
    }

    fn copy_request(&self, state: &MatchState, to: Seat) -> Option<Part> {
        let is_sealer = self.terms.is_sealer_on(&state.links[to.index()]);
        state.feed.as_ref().filter(|_| is_sealer)?.copy_request()
    }

    /// Whether the server waits for `seat` to acknowledge the term, or to answer a probe.
    fn is_awaited(&self, state: &MatchState, seat: Seat) -> bool {
        let link = &state.links[seat.index()];
        let (status, is_sealer) = (&link.status, self.terms.is_sealer_on(link));
        status.term != self.terms.number()
            || is_sealer && (self.probe.is_some() || !status.has(Flag::Seals))
    }
}

impl ModeHandler for Arbiter {
    fn receive(
        &mut self,
        state: &mut MatchState,
        from: Seat,
        parts: Vec<Part>,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let (mut has_answered, mut copy, mut lodged) = (false, None, None);
        for part in parts {
            match part {
                Part::Admissions(admissions) => {
                    admissions
                        .iter()
                        .try_for_each(|admission| state.ledger.log.learn(admission))?;
                }
                Part::Terms(terms) => self.learn(terms, &state.ledger.log)?,
                Part::Checkpoints(mut checkpoints) => lodged = checkpoints.pop(),
                Part::Probe(number) => has_answered = number == self.probes,
                Part::Copy { base, stretch } => copy = Some((base, stretch)),
                _ => {}
            }
        }
        let link = &state.links[from.index()];
        let (status, term) = (&link.status, self.terms.number());
        self.probe.take_if(|probe| probe.term != term);
        if self.terms.is_sealer_on(link) && status.term == term {
            if status.has(Flag::Seals) && status.has(Flag::HasClose) {
                self.end.get_or_insert(status.cursor);
            }
            match &mut self.probe {
                Some(_) if has_answered && status.has(Flag::Seals) => self.probe = None,
                Some(probe) => probe.has_stopped |= has_answered,
                None => {}
            }
            if let (Some(feed), Some((base, stretch))) = (&mut state.feed, copy) {
                feed.take_copy((base, term), stretch, now)?;
            }
        }
        let (Some(lodging), Some(id)) = (&mut state.lodging, link.occupant()) else {
            return Ok(());
        };
        lodging.hear((from, id), status.has(Flag::Leaves), lodged, state.ledger.log.roster(), now)
    }

    fn update(&mut self, state: &mut MatchState, now: MatchTime) {
        if let (Some(feed), Some(end)) = (&mut state.feed, self.end) {
            feed.end_copy_at(end);
        }
        let (Some(candidate), Some(sealer)) = (self.candidate(state, now), self.terms.sealer())
        else {
            self.probe = None;
            return;
        };
        let probe = self.probe.get_or_insert_with(|| {
            self.probes += 1;
            Probe { term: self.terms.number(), since: now, has_stopped: false }
        });
        let timeout = ANSWER_WITHIN + 2 * state.links[sealer.index()].round_trip;
        if probe.has_stopped {
            self.grant(state, candidate, TermCause::SealerStopped, now);
        } else if now >= probe.since + timeout {
            self.grant(state, candidate, TermCause::SealerSilent, now);
        }
    }

    fn take_term_change(&mut self) -> Option<TermChange> {
        self.change.take()
    }

    fn allow_grants(&mut self, after: MatchTime, until: MatchTime) {
        self.first_second = self.first_second.max(second(after).saturating_add(1));
        self.last_second = second(until);
    }

    fn next_update(&self, state: &MatchState, now: MatchTime) -> MatchTime {
        let is_busy = |seat: Seat| {
            let link = &state.links[seat.index()];
            link.was_heard(QUIET_AFTER, now)
                && (link.status.has(Flag::RequestsTerm) || self.is_awaited(state, seat))
        };
        let is_busy = state.ledger.seats().any(is_busy);
        now.next_multiple(if is_busy { SOCKET_INTERVAL } else { HEARTBEAT_INTERVAL })
    }

    fn interval(&self, state: &MatchState, to: Seat) -> Option<Duration> {
        Some(match self.copy_request(state, to) {
            _ if self.is_awaited(state, to) => SOCKET_INTERVAL / 2,
            Some(_) => FEED_INTERVAL - SOCKET_INTERVAL,
            None => HEARTBEAT_INTERVAL - SOCKET_INTERVAL,
        })
    }

    fn packet_for(
        &mut self,
        state: &mut MatchState,
        to: Seat,
        _: MatchTime,
    ) -> (Status, Vec<Part>) {
        let link = &state.links[to.index()];
        let mut parts = self.terms.missing_parts(link, &state.ledger.log);
        if self.probe.is_some() && self.terms.is_sealer_on(link) {
            parts.push(Part::Probe(self.probes));
        }
        parts.extend(self.copy_request(state, to));
        let status = Status::new(self.terms.number(), self.end.unwrap_or_default());
        (status.with(Flag::HasClose, self.end.is_some()), parts)
    }
}

/// The second of the match, counted from 1. It is 0 before the start.
fn second(now: MatchTime) -> u32 {
    (now.0.div_euclid(1_000_000) + 1).clamp(0, u32::MAX.into()) as u32
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::archive::MemoryArchive;
    use crate::simulation::Plan;
    use crate::{Archive, Server};

    /// The terms that a server grants if seats request one all the time.
    fn grants(after_ms: i64, until_ms: i64) -> Vec<u32> {
        let (plan, time) = (Plan::example(1), |ms| MatchTime(ms * 1000));
        let (header, key) = (plan.header(), plan.issuer_key());
        let mut arbiter = Arbiter::new(&header.body, time(0));
        let archive: Arc<dyn Archive> = Arc::new(MemoryArchive::default());
        let server = Server::new(header, None, key, Box::new(|| unreachable!()), &archive, time(0));
        arbiter.allow_grants(time(after_ms), time(until_ms));
        let mut terms = Vec::new();
        for ms in (0..10_000).step_by(100) {
            arbiter.grant(&server.state, Seat(0), TermCause::SealerSilent, time(ms));
            terms.push(arbiter.terms.number());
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
