//! How a new sealer finds the best chain that it can reach.

use tickseal_sim::replay::{Signed, Term};
use tickseal_sim::{Seat, Tick};

use super::Peer;
use crate::MatchTime;
use crate::attestations::place;
use crate::ledger::Ledger;
use crate::limits::{FETCH_WITHIN, GATHER_WITHIN, MAX_SEAL_TICKS, QUIET_AFTER, RESEND_INTERVAL};
use crate::log::{Cursor, Log};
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
            if cursor.term == link.status.cursor.term && cursor.sealed >= goal.sealed {
                fetch.log.cut_back(goal);
                if fetch.is_borne_out(ledger) {
                    return Gathered::Done(Some(fetch.log));
                }
            } else if now < fetch.until && link.was_heard(QUIET_AFTER, now) {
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
                && now < self.since + GATHER_WITHIN + peer(seat).link.round_trip
        };
        if awaited.iter().any(may_answer) {
            return Gathered::NotYet;
        }

        let own = ledger.log.rank();
        let offers = (answered.into_iter().filter(|seat| !self.passed_over.contains(seat)))
            .filter_map(|seat| Some((seat, peer(seat).offer.as_ref()?)))
            .filter(|(_, head)| reach(head) > own && head.body.term < self.term);
        let Some((from, head)) = offers.max_by_key(|(_, head)| reach(head)) else {
            return Gathered::Done(None);
        };
        let most: Tick = crate::time::Schedule::new(&ledger.header().rules).tick_at(now);
        let round_trips =
            3 + head.body.tick.min(most).saturating_sub(own.sealed) / (MAX_SEAL_TICKS / 4);
        let until =
            now + FETCH_WITHIN + (peer(from).link.round_trip + RESEND_INTERVAL) * round_trips;
        self.fetch = Some(Fetch { from, log: ledger.log.clone(), head: head.clone(), until });
        Gathered::NotYet
    }
}

impl Fetch {
    fn is_borne_out(&self, ledger: &Ledger) -> bool {
        let header = ledger.header();
        let is_by = |term: Term| header.was_signed(Some(term.sealer), &self.head);
        self.log.holds(&self.head.body) && self.log.term(header).is_some_and(is_by)
    }
}

fn reach(head: &Signed<Head>) -> Cursor {
    Cursor { term: head.body.term, sealed: head.body.tick }
}
