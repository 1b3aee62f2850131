//! How a new sealer finds the best log to extend.
//!
//! The other seats may have seals that it lacks. Each seat that learns of the new term offers the
//! newest head that its last sealer signed. The new sealer waits briefly for those offers, fetches
//! the longest log, and checks it against its head. If a seat does not deliver, it tries the next.

use std::time::Duration;

use tickseal_sim::format::{Signed, Term};
use tickseal_sim::{Seat, Tick};

use super::peers::Peers;
use crate::MatchTime;
use crate::ledger::Ledger;
use crate::limits::{FETCH_WITHIN, MAX_SEAL_TICKS, OFFER_WITHIN, QUIET_AFTER, RESEND_INTERVAL};
use crate::link::Link;
use crate::log::Log;
use crate::time::Schedule;
use crate::wire::{Cursor, Head, TermStart};

pub(super) struct LogSync {
    term: u32,
    /// The sealer that handed over. Nobody has a longer chain than it.
    predecessor: Option<Seat>,
    since: MatchTime,
    fetch: Option<Fetch>,
    /// Seats that did not deliver what they offered.
    failed: Vec<Seat>,
}

/// A log that is being fetched from another seat. It is kept apart until it matches its signed
/// head.
struct Fetch {
    from: Seat,
    log: Log,
    head: Signed<Head>,
    until: MatchTime,
    /// How far the log had come when it last grew, and when that was.
    progress: (Cursor, MatchTime),
}

pub(super) enum SyncStatus {
    Pending,
    /// With a better log than this seat's own, if there is one.
    Done(Option<Box<Log>>),
}

impl LogSync {
    pub(super) fn new(term: u32, predecessor: Option<Seat>, now: MatchTime) -> Self {
        Self { term, predecessor, since: now, fetch: None, failed: Vec::new() }
    }

    /// The log that is being fetched from `seat`, as far as it has arrived.
    pub(super) fn log_from(&mut self, seat: Seat) -> Option<&mut Log> {
        self.fetch.as_mut().filter(|fetch| fetch.from == seat).map(|fetch| &mut fetch.log)
    }

    pub(super) fn poll(&mut self, ledger: &Ledger, peers: &Peers, now: MatchTime) -> SyncStatus {
        let peer = |seat| &peers[Some(seat)];
        if let Some(mut fetch) = self.fetch.take() {
            let (link, goal) = (&peer(fetch.from).link, cursor_of(&fetch.head));
            let cursor = fetch.log.cursor();
            if cursor != fetch.progress.0 {
                fetch.progress = (cursor, now);
            }
            if cursor.term == link.status.cursor.term && cursor.sealed >= goal.sealed {
                fetch.log.cut_back(goal);
                if fetch.matches_head(ledger) {
                    return SyncStatus::Done(Some(Box::new(fetch.log)));
                }
            } else if now < fetch.until.min(fetch.progress.1 + OFFER_WITHIN + round_trip(link)) {
                self.fetch = Some(fetch);
                return SyncStatus::Pending;
            }
            self.failed.push(fetch.from);
        }

        let heard = ledger.seats().filter(|&seat| peer(seat).link.was_heard(QUIET_AFTER, now));
        // A seat that knows of this term takes no more seals, so what it then offers is final.
        let (answered, awaited): (Vec<_>, Vec<_>) =
            heard.partition(|&seat| peer(seat).link.status.term == self.term);
        let may_answer = |&seat: &Seat| {
            self.predecessor.is_none_or(|predecessor| predecessor == seat)
                && now < self.since + OFFER_WITHIN + round_trip(&peer(seat).link)
        };
        if awaited.iter().any(may_answer) {
            return SyncStatus::Pending;
        }

        let (own, source) =
            (ledger.log.rank(), self.predecessor.filter(|seat| answered.contains(seat)));
        let offers = (answered.into_iter().filter(|seat| !self.failed.contains(seat)))
            .filter(|&seat| source.is_none_or(|source| source == seat))
            .filter_map(|seat| Some((seat, peer(seat).offer.as_ref()?)))
            .filter(|(_, head)| cursor_of(head) > own && head.body.term < self.term);
        let Some((from, head)) = offers.max_by_key(|(_, head)| cursor_of(head)) else {
            return SyncStatus::Done(None);
        };
        let most: Tick = Schedule::new(&ledger.header().rules).tick_at(now);
        let round_trips =
            3 + head.body.tick.min(most).saturating_sub(own.sealed) / (MAX_SEAL_TICKS / 4);
        let until =
            now + FETCH_WITHIN + (round_trip(&peer(from).link) + RESEND_INTERVAL) * round_trips;
        let (log, progress) = (ledger.log.clone(), (ledger.log.cursor(), now));
        self.fetch = Some(Fetch { from, log, head: head.clone(), until, progress });
        SyncStatus::Pending
    }
}

impl Fetch {
    fn matches_head(&self, ledger: &Ledger) -> bool {
        let header = ledger.header();
        let is_by = |term: Term| self.log.roster().sealer_signed(Some(term), &self.head);
        // A former sealer could sign its hand-over again, to build a higher term on that.
        let contradicts = |own: &TermStart| {
            let term_starts = self.log.term_starts();
            let number = |start: &TermStart| start.term.body.number;
            term_starts
                .binary_search_by_key(&number(own), number)
                .is_ok_and(|at| term_starts[at] != *own)
        };
        !ledger.log.term_starts().iter().any(contradicts)
            && self.log.holds(&self.head.body)
            && self.log.term(header).is_some_and(is_by)
    }
}

/// A peer's round trip, capped: the whole match waits for the sync, and a peer can fake its round
/// trip.
fn round_trip(link: &Link) -> Duration {
    link.round_trip.min(QUIET_AFTER)
}

fn cursor_of(head: &Signed<Head>) -> Cursor {
    Cursor { term: head.body.term, sealed: head.body.tick }
}
