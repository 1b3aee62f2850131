//! Connections without an allocation, which anyone can open.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tickseal_limits::{Counts, Source};

use super::ConnectionId;
use super::random::KeyedHasher;
use crate::limits::{MAX_WAITING, MAX_WAITING_PER_SOURCE, WAITING_LIFETIME};

pub(super) struct WaitingConnections {
    limited: bool,
    by_id: BTreeMap<ConnectionId, (Source, Duration)>,
    by_deadline: BTreeSet<(Duration, ConnectionId)>,
    per_source: Counts<Source, KeyedHasher>,
}

impl WaitingConnections {
    pub(super) fn new(hasher: KeyedHasher, limited: bool) -> Self {
        Self {
            limited,
            by_id: BTreeMap::new(),
            by_deadline: BTreeSet::new(),
            per_source: Counts::with_hasher(hasher),
        }
    }

    pub(super) fn has_room_for(&self, source: Source) -> bool {
        !self.limited || self.per_source.get(&source) < MAX_WAITING_PER_SOURCE
    }

    pub(super) fn insert(&mut self, id: ConnectionId, source: Source, now: Duration) {
        let deadline = now + WAITING_LIFETIME;
        self.by_id.insert(id, (source, deadline));
        self.by_deadline.insert((deadline, id));
        self.per_source.add(source, 1);
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        if let Some((source, deadline)) = self.by_id.remove(&id) {
            self.by_deadline.remove(&(deadline, id));
            self.per_source.subtract(&source, 1);
        }
    }

    pub(super) fn expired(&self, now: Duration) -> Option<ConnectionId> {
        self.by_deadline.first().filter(|(deadline, _)| *deadline <= now).map(|&(_, id)| id)
    }

    /// The oldest, if there are too many. Refusing the newest would let idlers lock everyone out.
    pub(super) fn to_evict(&self) -> Option<ConnectionId> {
        self.by_deadline.first().filter(|_| self.limited && self.len() > MAX_WAITING).map(|e| e.1)
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty() && self.by_deadline.is_empty() && self.per_source.is_empty()
    }
}
