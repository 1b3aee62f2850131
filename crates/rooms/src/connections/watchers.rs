//! The connections that watch a room. No room stores them, so a thousand cost its players nothing.
//!
//! A connection watches one room at most, so the hub's limits on connections bound all of this.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::Notify;

use crate::rules::RoomKey;

#[derive(Default)]
pub(crate) struct Watchers {
    by_room: HashMap<RoomKey, HashSet<u64>>,
    by_connection: HashMap<u64, RoomKey>,
    /// The rooms whose watchers have yet to get the latest state.
    changed: HashSet<RoomKey>,
    pub(super) on_change: Arc<Notify>,
}

impl Watchers {
    pub(crate) fn room_of(&self, number: u64) -> Option<&RoomKey> {
        self.by_connection.get(&number)
    }

    pub(crate) fn has_any(&self, key: &RoomKey) -> bool {
        self.by_room.contains_key(key)
    }

    pub(super) fn of(&self, key: &RoomKey) -> impl Iterator<Item = u64> {
        self.by_room.get(key).into_iter().flatten().copied()
    }

    pub(super) fn insert(&mut self, number: u64, key: &RoomKey) {
        self.by_room.entry(key.clone()).or_default().insert(number);
        self.by_connection.insert(number, key.clone());
    }

    /// Returns the room that the connection has watched.
    pub(super) fn remove(&mut self, number: u64) -> Option<RoomKey> {
        let key = self.by_connection.remove(&number)?;
        let others = self.by_room.get_mut(&key)?;
        others.remove(&number);
        if others.is_empty() {
            self.by_room.remove(&key);
        }
        Some(key)
    }

    /// Returns the connections that have watched the room.
    pub(super) fn remove_room(&mut self, key: &RoomKey) -> HashSet<u64> {
        let numbers = self.by_room.remove(key).unwrap_or_default();
        for number in &numbers {
            self.by_connection.remove(number);
        }
        numbers
    }

    pub(super) fn mark_changed(&mut self, key: &RoomKey) {
        if self.has_any(key) && self.changed.insert(key.clone()) {
            self.on_change.notify_one();
        }
    }

    pub(super) fn take_changed(&mut self) -> HashSet<RoomKey> {
        std::mem::take(&mut self.changed)
    }
}
