//! Finds rooms in memory without a scan, as the table's indexes do for a cluster.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use crate::rules::{Identity, QueueId, Room, RoomKey};

#[derive(Default)]
pub(super) struct Index(BTreeSet<(Term, RoomKey)>);

/// What a room is found by. The fields are in the order by which results are sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    Timeout(Duration),
    Listed { game: String, live: bool, free_seats: usize, code: String },
    Seated(QueueId, Identity),
    Waiting(QueueId, Reverse<usize>),
}

impl Index {
    pub(super) fn insert(&mut self, room: &Room) {
        self.0.extend(terms(room).into_iter().map(|term| (term, room.key())));
    }

    pub(super) fn remove(&mut self, room: &Room) {
        for term in terms(room) {
            self.0.remove(&(term, room.key()));
        }
    }

    /// The rooms in which something is due.
    pub(super) fn due(&self, now: Duration) -> impl Iterator<Item = &RoomKey> {
        let first = Term::Timeout(Duration::ZERO);
        self.scan(first, move |term| matches!(term, Term::Timeout(at) if *at <= now))
    }

    /// A game's listed rooms, the fullest first.
    pub(super) fn listed(&self, game: &str, live: bool) -> impl Iterator<Item = &RoomKey> {
        let first = Term::Listed { game: game.into(), live, free_seats: 0, code: String::new() };
        self.scan(first, move |term| {
            matches!(term, Term::Listed { game: its, live: is, .. } if its == game && *is == live)
        })
    }

    /// A queue's rooms in which `identity` has a seat, and then those in which most players wait.
    pub(super) fn quick_rooms(
        &self,
        queue: QueueId,
        identity: Option<Identity>,
    ) -> impl Iterator<Item = &RoomKey> {
        let seated = identity.into_iter().flat_map(move |identity| {
            let term = move || Term::Seated(queue, identity);
            self.scan(term(), move |found| *found == term())
        });
        let first = Term::Waiting(queue, Reverse(usize::MAX));
        let is_waiting = move |term: &Term| matches!(term, Term::Waiting(its, _) if *its == queue);
        seated.chain(self.scan(first, is_waiting))
    }

    fn scan(&self, first: Term, goes_on: impl Fn(&Term) -> bool) -> impl Iterator<Item = &RoomKey> {
        let from_first = self.0.range((first, RoomKey::default())..);
        from_first.take_while(move |(term, _)| goes_on(term)).map(|(_, key)| key)
    }
}

fn terms(room: &Room) -> Vec<Term> {
    let mut terms = Vec::from_iter(room.next_timeout().map(Term::Timeout));
    for live in [false, true].into_iter().filter(|&live| room.listing(live).is_some()) {
        let (game, code) = (room.game.clone(), room.code.clone());
        terms.push(Term::Listed { game, live, free_seats: room.free_seats(), code });
    }
    if let Some(queue) = room.queue() {
        terms.extend(
            room.members().filter_map(|member| Some(Term::Seated(queue, member.identity?))),
        );
        if room.waiting() > 0 {
            terms.push(Term::Waiting(queue, Reverse(room.waiting())));
        }
    }
    terms
}
