//! How a new sealer finds the best chain that it can reach.

use std::time::Duration;

use tickseal_sim::replay::{Signed, Term};
use tickseal_sim::{Seat, Tick};

use super::Peer;
use crate::MatchTime;
use crate::attestations::place;
use crate::ledger::Ledger;
use crate::limits::{FETCH_WITHIN, GATHER_WITHIN, MAX_SEAL_TICKS, QUIET_AFTER, RESEND_INTERVAL};
use crate::link::Link;
use crate::log::{Cursor, Log, Opening};
use crate::time::Schedule;
use crate::wire::Head;

pub(super) struct Gathering {
    term: u32,
    /// The sealer that handed over. Nobody has a longer chain than it.
    predecessor: Option<Seat>,
    since: MatchTime,
    pub(super) fetch: Option<Fetch>,
    /// Seats that did not deliver what they offered.
    passed_over: Vec<Seat>,
}

/// Another seat's chain on its way here. It is kept apart until its head bears it out.
pub(super) struct Fetch {
    pub(super) from: Seat,
    pub(super) log: Log,
    head: Signed<Head>,
    until: MatchTime,
    /// How far the log had come when it last grew, and when that was.
    progress: (Cursor, MatchTime),
}

pub(super) enum Gathered {
    NotYet,
    /// With a better log than this seat's own, if there is one.
    Done(Option<Log>),
}

impl Gathering {
    pub(super) fn new(term: u32, predecessor: Option<Seat>, now: MatchTime) -> Self {
        Self { term, predecessor, since: now, fetch: None, passed_over: Vec::new() }
    }

    pub(super) fn poll(&mut self, ledger: &Ledger, peers: &[Peer], now: MatchTime) -> Gathered {
        let peer = |seat| &peers[place(Some(seat))];
        if let Some(mut fetch) = self.fetch.take() {
            let (link, goal) = (&peer(fetch.from).link, reach(&fetch.head));
            let cursor = fetch.log.cursor();
            if cursor != fetch.progress.0 {
                fetch.progress = (cursor, now);
            }
            if cursor.term == link.status.cursor.term && cursor.sealed >= goal.sealed {
                fetch.log.cut_back(goal);
                if fetch.is_borne_out(ledger) {
                    return Gathered::Done(Some(fetch.log));
                }
            } else if now < fetch.until.min(fetch.progress.1 + GATHER_WITHIN + round_trip(link)) {
                self.fetch = Some(fetch);
                return Gathered::NotYet;
            }
            self.passed_over.push(fetch.from);
        }

        let heard = ledger.seats().filter(|&seat| peer(seat).link.was_heard(QUIET_AFTER, now));
        // A seat that knows of this term takes no more seals, so what it then offers is final.
        let (answered, awaited): (Vec<_>, Vec<_>) =
            heard.partition(|&seat| peer(seat).link.status.term == self.term);
        let may_answer = |&seat: &Seat| {
            self.predecessor.is_none_or(|predecessor| predecessor == seat)
                && now < self.since + GATHER_WITHIN + round_trip(&peer(seat).link)
        };
        if awaited.iter().any(may_answer) {
            return Gathered::NotYet;
        }

        let (own, source) =
            (ledger.log.rank(), self.predecessor.filter(|seat| answered.contains(seat)));
        let offers = (answered.into_iter().filter(|seat| !self.passed_over.contains(seat)))
            .filter(|&seat| source.is_none_or(|source| source == seat))
            .filter_map(|seat| Some((seat, peer(seat).offer.as_ref()?)))
            .filter(|(_, head)| reach(head) > own && head.body.term < self.term);
        let Some((from, head)) = offers.max_by_key(|(_, head)| reach(head)) else {
            return Gathered::Done(None);
        };
        let most: Tick = Schedule::new(&ledger.header().rules).tick_at(now);
        let round_trips =
            3 + head.body.tick.min(most).saturating_sub(own.sealed) / (MAX_SEAL_TICKS / 4);
        let until =
            now + FETCH_WITHIN + (round_trip(&peer(from).link) + RESEND_INTERVAL) * round_trips;
        let (log, progress) = (ledger.log.clone(), (ledger.log.cursor(), now));
        self.fetch = Some(Fetch { from, log, head: head.clone(), until, progress });
        Gathered::NotYet
    }
}

impl Fetch {
    fn is_borne_out(&self, ledger: &Ledger) -> bool {
        let header = ledger.header();
        let is_by = |term: Term| header.was_signed(Some(term.sealer), &self.head);
        // A former sealer could sign its hand-over again, to build a higher term on that.
        let contradicts = |own: &Opening| {
            let openings = self.log.openings();
            let number = |opening: &Opening| opening.term.body.number;
            openings.binary_search_by_key(&number(own), number).is_ok_and(|at| openings[at] != *own)
        };
        !ledger.log.openings().iter().any(contradicts)
            && self.log.holds(&self.head.body)
            && self.log.term(header).is_some_and(is_by)
    }
}

/// Everybody waits for a gathering, and a seat can make its round trip seem as long as it likes.
fn round_trip(link: &Link) -> Duration {
    link.round_trip.min(QUIET_AFTER)
}

fn reach(head: &Signed<Head>) -> Cursor {
    Cursor { term: head.body.term, sealed: head.body.tick }
}
