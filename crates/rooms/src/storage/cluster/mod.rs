//! Rooms that the nodes of a cluster share. They belong to no node, and so outlive each.
//!
//! A room is a `row`. To change it, a node reads it, applies the rules, and writes it back by
//! compare-and-swap. It then sends the new state to the nodes that have players or watchers. Such
//! `messages` may be lost, and a node may die, so every node also runs a periodic `repair` from what
//! the database says.

mod messages;
mod repair;
pub(crate) mod row;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use tickseal_cluster::{Cluster, NodeId, Port};
use tickseal_store::{RoomRow, RoomTable, StoreError};
use tickseal_tasks::{KeyedMutex, Supervisor};
use tokio::sync::Notify;

use super::Storage;
use crate::limits::{MAX_LISTED_ROOMS, MAX_QUICK_ROOMS_TRIED};
use crate::protocol::{ErrorCode, ListFilter, Refusal, to_json};
use crate::rules::{CallerId, Identity, QueueId, Room, RoomKey};
use crate::transaction::{LocalNode, Transaction};

pub(super) struct ClusterStorage {
    node: Arc<LocalNode>,
    table: Arc<dyn RoomTable>,
    port: Port,
    /// Keeps this node's own changes of a room from racing each other.
    room_locks: KeyedMutex,
    /// The same for its quick matches in a queue. It is taken before a room's lock.
    queue_locks: KeyedMutex,
    max_rooms: usize,
    /// The rooms of all nodes at the last repair, with those that this node has added and deleted.
    room_count: AtomicUsize,
    /// Starts a repair early, when messages may have been lost.
    repair_now: Notify,
}

#[derive(Clone, Copy, Default)]
struct WriteOptions<'a> {
    /// Nodes whose players are to be disconnected first.
    dead_nodes: &'a [NodeId],
    /// A new room is to be the one in which its queue's players gather. A queue has one at most,
    /// so that two nodes which find no room at the same moment do not open one each.
    leads_queue: bool,
}

#[derive(PartialEq, Eq)]
enum Written {
    Done,
    /// Nothing was stored, since another room leads the queue.
    QueueHasLeader,
}

impl ClusterStorage {
    pub(super) fn start(
        supervisor: &Supervisor,
        node: Arc<LocalNode>,
        cluster: &Cluster,
        table: Arc<dyn RoomTable>,
        max_rooms: usize,
    ) -> Arc<Self> {
        let (port, events) = cluster.port("rooms");
        let storage = Arc::new(Self {
            node,
            table,
            port,
            room_locks: KeyedMutex::default(),
            queue_locks: KeyedMutex::default(),
            max_rooms,
            room_count: AtomicUsize::new(0),
            repair_now: Notify::new(),
        });
        supervisor.spawn("room messages", storage.clone().receive(events));
        supervisor.spawn("room repair", storage.clone().repair_periodically());
        storage
    }

    async fn write(
        &self,
        key: &RoomKey,
        transaction: &mut Transaction<'_>,
        WriteOptions { dead_nodes, leads_queue }: WriteOptions<'_>,
    ) -> Result<Written, Refusal> {
        let _guard = self.room_locks.lock(key).await;
        let code = key.as_str();
        // An attempt fails only if another node's has succeeded, and a request has a deadline.
        loop {
            let stored = self.table.room(code).await?;
            let mut room = stored.as_ref().map(|(_, state)| row::decode(state)).transpose()?;
            let mut nodes: Vec<_> = room.iter().flat_map(nodes_in).collect();
            if let Some(room) = &mut room {
                self.correct_connections(key, room, dead_nodes);
            }
            let draft = transaction.draft(key, room)?;
            nodes.extend(draft.room.iter().flat_map(|room| nodes_in(room)));

            let Some(row) = draft.room.as_deref().map(row::encode) else {
                if let Some((version, _)) = stored {
                    if !self.table.delete_room(code, version).await? {
                        continue;
                    }
                    _ = self
                        .room_count
                        .fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
                }
                return transaction.publish(key, 0, draft, || ()).map(|()| Written::Done);
            };
            let row = RoomRow { booking: draft.progress(), ..row };
            let version = match stored {
                Some((version, state)) if state == row.state => {
                    nodes.clear();
                    Some(version)
                }
                Some((version, _)) => {
                    let started = draft.new_match.as_ref().and_then(|new| new.record.as_ref());
                    match self.table.replace_room(code, version, &row, started).await {
                        Err(StoreError::BookingClosed) => {
                            if self.table.delete_room(code, version).await? {
                                return Err(transaction.booking_closed(key));
                            }
                            None
                        }
                        replaced => replaced?,
                    }
                }
                None if self.room_count.load(Relaxed) >= self.max_rooms => {
                    return Err(Refusal::too_many_rooms());
                }
                None => match self.table.add_room(code, &row, leads_queue).await? {
                    None if leads_queue => return Ok(Written::QueueHasLeader),
                    added => added.inspect(|_| _ = self.room_count.fetch_add(1, Relaxed)),
                },
            };
            if let Some(version) = version {
                let announce = || self.announce(nodes, version, &row.state);
                return transaction.publish(key, version, draft, announce).map(|()| Written::Done);
            }
        }
    }

    /// A row can be wrong about this node's connections: a write may have failed or timed out, or
    /// the other nodes may have taken this one for dead.
    fn correct_connections(&self, key: &RoomKey, room: &mut Room, dead_nodes: &[NodeId]) {
        let connections = self.node.connections.lock();
        let seated = connections.rooms().get(key).map_or(&[][..], |cached| &cached.seated);
        let is_local = |id: CallerId| id.node == self.node.id;
        room.reconnect(|id| is_local(id) && seated.contains(&id.number));
        let is_gone = |id: CallerId| {
            if is_local(id) { !seated.contains(&id.number) } else { dead_nodes.contains(&id.node) }
        };
        room.disconnect(is_gone, self.node.matches.now());
        room.followers.retain(|node| *node != self.node.id && !dead_nodes.contains(node));
        room.followers.extend(connections.watchers().has_any(key).then_some(self.node.id));
    }
}

#[async_trait]
impl Storage for ClusterStorage {
    async fn update(
        &self,
        key: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        self.write(key, transaction, WriteOptions::default()).await.map(drop)
    }

    async fn quick_match(
        &self,
        queue: QueueId,
        identity: Option<Identity>,
        new_room: &RoomKey,
        transaction: &mut Transaction<'_>,
    ) -> Result<(), Refusal> {
        let _guard = self.queue_locks.lock(queue).await;
        let (queue, identity) = (queue.to_string(), identity.as_ref().map(to_json));
        let mut refusing = HashSet::new();
        loop {
            let found =
                self.table.quick_rooms(&queue, identity.as_deref(), MAX_QUICK_ROOMS_TRIED).await?;
            if let Some(code) = found.iter().find(|&code| !refusing.contains(code)) {
                match self.update(&RoomKey::new(code), transaction).await {
                    Err(Refusal { code: ErrorCode::NoSuchRoom, .. }) => {
                        refusing.insert(code.clone())
                    }
                    joined => return joined,
                };
                continue;
            }
            // If rooms were found, one that has banned this player may lead the queue.
            let options = WriteOptions { leads_queue: found.is_empty(), dead_nodes: &[] };
            if self.write(new_room, transaction, options).await? == Written::Done {
                return Ok(());
            }
        }
    }

    async fn room(&self, key: &RoomKey) -> Result<Option<Arc<Room>>, Refusal> {
        let stored = self.table.room(key.as_str()).await?;
        stored.map(|(_, state)| row::decode(&state).map(Arc::new)).transpose()
    }

    async fn list(&self, filter: &ListFilter) -> Result<String, Refusal> {
        let ListFilter { game, version, live } = filter;
        // No room has such a name, and PostgreSQL would refuse to look for it.
        if version.iter().chain([game]).any(|text| text.contains('\0')) {
            return Ok("[]".into());
        }
        let listings =
            self.table.list_rooms(game, version.as_deref(), *live, MAX_LISTED_ROOMS).await?;
        Ok(format!("[{}]", listings.join(",")))
    }

    fn forward(&self, to: &[CallerId], name: &str, json: &str) -> Result<(), Refusal> {
        self.send_event(to, name, json)
    }

    /// Those whose first connected player is on this node, so that each room counts once.
    fn own_rooms(&self) -> Vec<Arc<Room>> {
        let is_own = |room: &&Arc<Room>| {
            room.connected().next().is_some_and(|first| first.caller.id.node == self.node.id)
        };
        let connections = self.node.connections.lock();
        connections.rooms().values().map(|cached| &cached.room).filter(is_own).cloned().collect()
    }

    /// The rooms go on, and their matches start on other nodes.
    fn drain(&self) {}
}

fn nodes_in(room: &Room) -> impl Iterator<Item = NodeId> {
    room.members().map(|member| member.caller.id.node).chain(room.followers.iter().copied())
}
