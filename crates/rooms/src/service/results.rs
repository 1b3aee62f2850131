//! Brings a match's verdict to its room.
//!
//! Any node may verify the replay, and none knows the room. So the node of a player who has
//! finished asks the database, less and less often, until the verdict is there.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tickseal_sim::format::MatchId;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::limits::{MAX_RESULT_POLL, MIN_RESULT_POLL, REQUEST_TIMEOUT, RESULT_AWAITED_FOR};
use crate::protocol::Refusal;
use crate::rules::{Change, Judged, Room, RoomKey};
use crate::storage::Storage;
use crate::transaction::{LocalNode, Transaction};

pub(super) struct ResultPoller {
    node: Arc<LocalNode>,
    storage: Arc<dyn Storage>,
    /// One task for each room, which ends when the room has no connection here.
    polls: Mutex<HashMap<RoomKey, Arc<Notify>>>,
}

impl ResultPoller {
    pub(super) fn new(node: Arc<LocalNode>, storage: Arc<dyn Storage>) -> Arc<Self> {
        Arc::new(Self { node, storage, polls: Mutex::default() })
    }

    /// Looks for the results that the room lacks, from now on.
    pub(super) fn wake(self: &Arc<Self>, key: &RoomKey) {
        if self.awaited(key).is_empty() {
            return;
        }
        match self.polls.lock().entry(key.clone()) {
            Entry::Occupied(poll) => poll.get().notify_one(),
            Entry::Vacant(free) => {
                tokio::spawn(self.clone().poll(key.clone(), free.insert(Arc::default()).clone()));
            }
        }
    }

    async fn poll(self: Arc<Self>, key: RoomKey, woken: Arc<Notify>) {
        let mut since = Instant::now();
        loop {
            for match_id in self.awaited(&key) {
                // A failure has been logged, and the next pass tries again.
                _ = timeout(REQUEST_TIMEOUT, self.look_up(&key, match_id)).await;
            }
            sleep(MIN_RESULT_POLL).await;
            let pause = (since.elapsed() / 4).min(MAX_RESULT_POLL);
            let was_woken = timeout(pause, woken.notified()).await.is_ok();

            let mut polls = self.polls.lock();
            if was_woken || woken.notified().now_or_never().is_some() {
                since = Instant::now();
            } else if since.elapsed() > RESULT_AWAITED_FOR || self.awaited(&key).is_empty() {
                polls.remove(&key);
                return;
            }
        }
    }

    async fn look_up(&self, key: &RoomKey, match_id: MatchId) -> Result<(), Refusal> {
        let entry = self.node.matches.best_replay(match_id).await?;
        let Some(judged) = entry.and_then(|entry| Judged::new(match_id, entry)) else {
            return Ok(());
        };
        if self.room(key).is_none_or(|room| room.news_in(&judged).is_none()) {
            return Ok(());
        }
        let transaction = &mut Transaction::new(&self.node, Change::Result(judged), None);
        self.storage.update(key, transaction).await
    }

    fn awaited(&self, key: &RoomKey) -> Vec<MatchId> {
        self.room(key).map(|room| room.awaited_matches()).unwrap_or_default()
    }

    fn room(&self, key: &RoomKey) -> Option<Arc<Room>> {
        let connections = self.node.connections.lock();
        let cached = connections.rooms().get(key).filter(|cached| !cached.seated.is_empty())?;
        Some(cached.room.clone())
    }
}
