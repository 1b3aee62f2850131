//! The rooms of a single server. One lock covers them all, so joins never race and nothing waits.
//! The exception is a room with an open booking, whose changes wait for the booking's row.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tickseal_store::StoreError;
use tickseal_tasks::{KeyedMutex, Supervisor};
use tokio::time::timeout;

use super::Storage;
use super::index::Index;
use crate::limits::{BOOKING_WRITE_TIMEOUT, EXPIRY_INTERVAL, MAX_LISTED_ROOMS};
use crate::protocol::{ListFilter, Refusal, to_json};
use crate::rules::{CallerId, Change, Identity, QueueId, Room, RoomKey};
use crate::transaction::{Draft, LocalNode, Transaction};

pub(super) struct MemoryStorage {
    node: Arc<LocalNode>,
    state: Mutex<State>,
    /// Keeps other changes from a booked room while its row is written.
    booking_locks: KeyedMutex,
}

#[derive(Default)]
struct State {
    rooms: HashMap<RoomKey, Arc<Room>>,
    index: Index,
    /// Counts the changes of all rooms.
    version: i64,
    max_rooms: usize,
    is_draining: bool,
}

impl MemoryStorage {
    pub(super) fn start(
        supervisor: &Supervisor,
        node: Arc<LocalNode>,
        max_rooms: usize,
    ) -> Arc<Self> {
        let state = Mutex::new(State { max_rooms, ..State::default() });
        let storage = Arc::new(Self { node, state, booking_locks: KeyedMutex::default() });
        supervisor.spawn("room expiry", storage.clone().expire_periodically());
        storage
    }

    async fn expire_periodically(self: Arc<Self>) {
        let node = &self.node;
        loop {
            tokio::time::sleep(EXPIRY_INTERVAL).await;
            let due: Vec<_> = self.state.lock().index.due(node.matches.now()).cloned().collect();
            for key in due {
                // A timeout fails only with a booking's row, and then stays due.
                _ = self.update(&key, &mut Transaction::new(node, Change::Timeout, None)).await;
            }
        }
    }

    async fn update_booked(
        &self,
        key: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        let _guard = self.booking_locks.lock(key).await;
        let (draft, progress) = {
            let mut state = self.state.lock();
            let before = state.rooms.get(key).and_then(|room| room.progress());
            let draft = state.draft(key, transaction)?;
            match draft.progress() {
                Some(after) if before.is_some_and(|before| before != after) => (draft, after),
                _ => return state.commit(key, draft, transaction),
            }
        };
        let write = timeout(BOOKING_WRITE_TIMEOUT, self.node.matches.bookings().advance(&progress));
        match write.await.unwrap_or(Err(StoreError::Unreachable)) {
            Ok(()) => {}
            Err(StoreError::BookingClosed) => {
                let mut state = self.state.lock();
                if let Some(room) = state.rooms.remove(key) {
                    state.index.remove(&room);
                }
                return Err(transaction.booking_closed(key));
            }
            Err(error) if progress.has_started || transaction.is_request() => {
                return Err(error.into());
            }
            // A connection that has closed is gone, whether or not the row says so.
            Err(error) => error.log("note who is in a booked room"),
        }
        self.state.lock().commit(key, draft, transaction)
    }
}

#[async_trait]
impl Storage for MemoryStorage {
    async fn update(
        &self,
        key: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        {
            let mut state = self.state.lock();
            if !state.rooms.get(key).is_some_and(|room| room.has_open_booking()) {
                let draft = state.draft(key, transaction)?;
                return state.commit(key, draft, transaction);
            }
        }
        self.update_booked(key, transaction).await
    }

    async fn quick_match(
        &self,
        queue: QueueId,
        identity: Option<Identity>,
        new_room: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let joined = (state.index.quick_rooms(queue, identity))
            .find_map(|key| Some((key.clone(), state.draft(key, transaction).ok()?)));
        let (key, draft) = match joined {
            Some(joined) => joined,
            None => (new_room.clone(), state.draft(new_room, transaction)?),
        };
        state.commit(&key, draft, transaction)
    }

    async fn room(&self, key: &RoomKey) -> Result<Option<Arc<Room>>, Refusal> {
        Ok(self.state.lock().rooms.get(key).cloned())
    }

    async fn list(&self, filter: &ListFilter) -> Result<String, Refusal> {
        let ListFilter { game, version, live } = filter;
        let state = self.state.lock();
        let listings = (state.index.listed(game, *live))
            .filter_map(|key| state.rooms.get(key)?.listing(*live))
            .filter(|listing| version.as_ref().is_none_or(|version| version == listing.version));
        Ok(to_json(&listings.take(MAX_LISTED_ROOMS).collect::<Vec<_>>()))
    }

    /// There are no other nodes.
    fn forward(&self, _: &[CallerId], _: &str, _: &str) -> Result<(), Refusal> {
        Ok(())
    }

    fn own_rooms(&self) -> Vec<Arc<Room>> {
        self.state.lock().rooms.values().cloned().collect()
    }

    fn drain(&self) {
        self.state.lock().is_draining = true;
    }
}

impl State {
    fn draft(&self, key: &RoomKey, transaction: &Transaction) -> Result<Draft, Refusal> {
        transaction.draft(key, self.rooms.get(key).map(|room| Room::clone(room)))
    }

    fn commit(
        &mut self,
        key: &RoomKey,
        draft: Draft,
        transaction: &mut Transaction,
    ) -> Result<(), Refusal> {
        match self.rooms.remove(key) {
            Some(old) => self.index.remove(&old),
            None if draft.room.is_none() => {}
            None if self.is_draining => return Err(Refusal::stopping()),
            None if self.rooms.len() >= self.max_rooms => return Err(Refusal::too_many_rooms()),
            None => {}
        }
        if let Some(room) = &draft.room {
            self.index.insert(room);
            self.rooms.insert(key.clone(), room.clone());
        }
        self.version += 1;
        transaction.publish(key, self.version, draft, || ())
    }
}
