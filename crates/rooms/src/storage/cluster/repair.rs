//! Updates the rooms that lost messages, failed writes, dead nodes or timeouts have left stale.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::{StreamExt, stream};
use tickseal_cluster::NodeId;
use tokio::time::timeout;

use super::{ClusterStorage, WriteOptions};
use crate::connections::CachedRoom;
use crate::limits::{MAX_CONCURRENT_REPAIRS, MAX_STALE_ROOMS, REPAIR_INTERVAL};
use crate::protocol::Refusal;
use crate::rules::{Change, RoomKey};
use crate::transaction::Transaction;

impl ClusterStorage {
    pub(super) async fn repair_periodically(self: Arc<Self>) {
        loop {
            let has_more = self.repair().await.unwrap_or(false);
            if !has_more {
                _ = timeout(REPAIR_INTERVAL, self.repair_now.notified()).await;
            }
        }
    }

    /// Returns true if more stale rooms are left.
    async fn repair(&self) -> Result<bool, Refusal> {
        self.room_count.store(self.table.count_rooms().await?, Relaxed);
        let own = self.inconsistent_rooms(self.table.rooms_on(self.node.id.0).await?);
        let own = self.rewrite(own.into_iter().map(|key| (key, Vec::new())).collect()).await;

        let now_ms = self.node.matches.now().as_millis() as i64;
        let stale = self.table.stale_rooms(now_ms, MAX_STALE_ROOMS).await?;
        // Without its lease, this node would find its own rooms again and again.
        let has_more = stale.len() == MAX_STALE_ROOMS
            && stale.iter().all(|(_, dead_nodes)| !dead_nodes.contains(&self.node.id.0));
        let stale = stale.into_iter().map(|(code, dead_nodes)| {
            (RoomKey::new(&code), dead_nodes.into_iter().map(NodeId).collect())
        });
        self.rewrite(stale.collect()).await.and(own).map(|()| has_more)
    }

    /// Takes the codes and versions of the rows that have connections on this node. Returns the
    /// rooms about which the row, the cached room and the connections do not all agree.
    fn inconsistent_rooms(&self, rows: Vec<(String, i64)>) -> Vec<RoomKey> {
        let mut rows: HashMap<_, _> =
            rows.into_iter().map(|(code, version)| (RoomKey::new(&code), version)).collect();
        let mut keys = Vec::new();
        let connections = self.node.connections.lock();
        for (key, CachedRoom { version, room, seated }) in connections.rooms() {
            let connected = || room.connected().map(|member| member.caller.id);
            let local = || connected().filter(|id| id.node == self.node.id);
            let agrees = local().count() == seated.len()
                && local().all(|id| seated.contains(&id.number))
                && connections.follows(key) == connections.watchers().has_any(key);
            if rows.remove(key).is_none_or(|stored| stored > *version) || !agrees {
                keys.push(key.clone());
            }
        }
        keys.extend(rows.into_keys());
        keys
    }

    /// Brings each room up to date, and disconnects its players on the nodes that come with it. A
    /// room that fails does not hold up the others.
    async fn rewrite(&self, rooms: Vec<(RoomKey, Vec<NodeId>)>) -> Result<(), Refusal> {
        let rewrite = |(key, dead_nodes): (RoomKey, Vec<NodeId>)| async move {
            let transaction = &mut Transaction::new(&self.node, Change::Timeout, None);
            let options = WriteOptions { dead_nodes: &dead_nodes, leads_queue: false };
            self.write(&key, transaction, options).await.map(drop)
        };
        let results = stream::iter(rooms).map(rewrite).buffer_unordered(MAX_CONCURRENT_REPAIRS);
        results.collect::<Vec<_>>().await.into_iter().collect()
    }
}
