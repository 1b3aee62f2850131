//! The rooms of a single server. One lock covers them all, so joins never race and nothing waits.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tickseal_tasks::Supervisor;

use super::Storage;
use super::index::Index;
use crate::limits::{EXPIRY_INTERVAL, MAX_LISTED_ROOMS};
use crate::protocol::{ListFilter, Refusal, to_json};
use crate::rules::{CallerId, Change, Identity, QueueId, Room, RoomKey};
use crate::transaction::{Draft, LocalNode, Transaction};

pub(super) struct MemoryStorage(Mutex<State>);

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
        let storage = Arc::new(Self(Mutex::new(State { max_rooms, ..State::default() })));
        supervisor.spawn("room expiry", storage.clone().expire_periodically(node));
        storage
    }

    async fn expire_periodically(self: Arc<Self>, node: Arc<LocalNode>) {
        loop {
            tokio::time::sleep(EXPIRY_INTERVAL).await;
            let due: Vec<_> = self.0.lock().index.due(node.matches.now()).cloned().collect();
            for key in due {
                // A timeout is never refused, even if its round cannot start.
                _ = self.update(&key, &mut Transaction::new(&node, Change::Timeout, None)).await;
            }
        }
    }
}

#[async_trait]
impl Storage for MemoryStorage {
    async fn update(
        &self,
        key: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        let mut state = self.0.lock();
        let draft = state.draft(key, transaction)?;
        state.commit(key, draft, transaction)
    }

    async fn quick_match(
        &self,
        queue: QueueId,
        identity: Option<Identity>,
        new_room: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        let mut state = self.0.lock();
        let joined = (state.index.quick_rooms(queue, identity))
            .find_map(|key| Some((key.clone(), state.draft(key, transaction).ok()?)));
        let (key, draft) = match joined {
            Some(joined) => joined,
            None => (new_room.clone(), state.draft(new_room, transaction)?),
        };
        state.commit(&key, draft, transaction)
    }

    async fn list(&self, filter: &ListFilter) -> Result<String, Refusal> {
        let ListFilter { game, version, live } = filter;
        let state = self.0.lock();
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
        self.0.lock().rooms.values().cloned().collect()
    }

    fn drain(&self) {
        self.0.lock().is_draining = true;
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
