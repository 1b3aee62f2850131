//! Mends what lost news, failed writes, dead nodes and the passing of time have left undone.

use std::sync::atomic::Ordering::Relaxed;

use futures_util::{StreamExt, stream};
use tickseal_cluster::NodeId;
use tokio::time::timeout;

use super::Shared;
use crate::limits::{MAX_STALE_ROOMS, ROOMS_TENDED_AT_ONCE, UPKEEP_INTERVAL};
use crate::lobby::RoomKey;
use crate::protocol::Refusal;

impl Shared {
    pub(crate) async fn keep_up(&self) {
        loop {
            if !self.upkeep().await.unwrap_or(false) {
                _ = timeout(UPKEEP_INTERVAL, self.gap.notified()).await;
            }
        }
    }

    /// True if there is more to do.
    async fn upkeep(&self) -> Result<bool, Refusal> {
        self.rooms.store(self.store.count_rooms().await?, Relaxed);
        let stored = self.store.rooms_on(self.node.0).await?;
        let stored = stored.into_iter().map(|(code, version)| (RoomKey::new(&code), version));
        let own = self.guests.lock().out_of_step(stored.collect());
        let own = self.tend_all(own.into_iter().map(|key| (key, Vec::new())).collect()).await;

        let stale = self.store.stale_rooms(self.live.clock().millis(), MAX_STALE_ROOMS).await?;
        // Without its lease, this node would find its own rooms again and again.
        let has_more = stale.len() == MAX_STALE_ROOMS
            && stale.iter().all(|(_, gone)| !gone.contains(&self.node.0));
        let typed = |(code, gone): (String, Vec<u64>)| {
            (RoomKey::new(&code), gone.into_iter().map(NodeId).collect())
        };
        self.tend_all(stale.into_iter().map(typed).collect()).await.and(own).map(|()| has_more)
    }

    /// A room that fails does not keep the others waiting.
    async fn tend_all(&self, rooms: Vec<(RoomKey, Vec<NodeId>)>) -> Result<(), Refusal> {
        let tend =
            |(key, gone): (RoomKey, Vec<NodeId>)| async move { self.tend(&key, &gone).await };
        let tended = stream::iter(rooms).map(tend).buffer_unordered(ROOMS_TENDED_AT_ONCE);
        tended.collect::<Vec<_>>().await.into_iter().collect()
    }
}
