//! One change of one room.

use std::sync::atomic::Ordering::Relaxed;

use tickseal_cluster::NodeId;
use tickseal_live::Prepared;
use tickseal_sim::replay::sha256;
use tickseal_store::{RoomRow, StoreError};

use super::Shared;
use super::guests::Guests;
use crate::lobby::{Lobby, RoomKey};
use crate::member::Identity;
use crate::protocol::{Code, Refusal, Settings, to_json};
use crate::room::Room;

/// A lobby with just the room that is being changed, if there is one.
pub(super) struct Draft {
    pub(super) lobby: Lobby,
    /// The match that the change starts.
    pub(super) started: Option<Prepared>,
    /// A new quick room is not stored while another leads its queue.
    pub(super) leads_queue: bool,
}

impl Shared {
    /// Lets `edit` at the stored room until its work is stored too, and then tells everybody.
    /// `finish` sees the guests before any later change of this node does. The answer is `None` if
    /// the room was to lead its queue, and cannot.
    pub(super) async fn change<T>(
        &self,
        key: &RoomKey,
        mut edit: impl FnMut(&mut Draft) -> Result<(), Refusal>,
        finish: impl FnOnce(&mut Guests) -> T,
    ) -> Result<Option<T>, Refusal> {
        let _guard = self.changes.lock(key).await;
        // Each round that fails is another node's success, and the caller has a deadline.
        loop {
            let stored = self.store.room(key.as_str()).await?;
            let room = stored.as_ref().map(|(_, state)| read(state)).transpose()?;
            let mut nodes: Vec<_> = room.iter().flat_map(Room::callers).map(|id| id.node).collect();
            let mut draft = self.draft(key, room);
            edit(&mut draft)?;
            let Draft { lobby, started, leads_queue } = draft;
            let room = lobby.into_room(key);
            let row = room.as_ref().map(row_of);

            let is_same = row.as_ref().map(|row| &row.state) == stored.as_ref().map(|(_, old)| old);
            let old = stored.map(|(version, _)| version);
            let version = match (old, &row) {
                _ if is_same => old,
                (Some(old), Some(row)) => {
                    let record = started.as_ref().and_then(Prepared::record);
                    match self.store.replace_room(key.as_str(), old, row, record.as_ref()).await? {
                        None => continue,
                        version => version,
                    }
                }
                (None, Some(row)) => {
                    match self.store.add_room(key.as_str(), row, leads_queue).await? {
                        None if leads_queue => return Ok(None),
                        None => continue,
                        version => version.inspect(|_| _ = self.rooms.fetch_add(1, Relaxed)),
                    }
                }
                (Some(old), None) if !self.store.delete_room(key.as_str(), old).await? => continue,
                (_, None) => {
                    _ = self.rooms.fetch_update(Relaxed, Relaxed, |rooms| rooms.checked_sub(1));
                    None
                }
            };
            // If this node is stopping by now, the others end the match.
            started.into_iter().for_each(|prepared| _ = self.live.launch(prepared));

            let mut guests = self.guests.lock();
            match version.zip(room).zip(row) {
                Some(((version, room), row)) => {
                    nodes.extend(room.callers().map(|id| id.node));
                    if !is_same {
                        self.announce(nodes, version, &row.state);
                    }
                    guests.learn(key, version, room);
                }
                None => guests.forget(key),
            }
            return Ok(Some(finish(&mut guests)));
        }
    }

    /// The room as it would be had every earlier write of this node worked.
    fn draft(&self, key: &RoomKey, room: Option<Room>) -> Draft {
        let has_space = self.rooms.load(Relaxed) < self.max_rooms;
        let mut lobby = Lobby::around(room, has_space);
        let (now, seated) = (self.live.clock().now(), self.guests.lock().seated(key));
        seated.iter().for_each(|&id| lobby.reconnect(key, id));
        lobby.disconnect_all(|id| id.node == self.node && !seated.contains(&id), now);
        lobby.sweep(now);
        Draft { lobby, started: None, leads_queue: false }
    }

    /// Brings a room up to date, and drops its players on nodes that are `gone`.
    pub(super) async fn tend(&self, key: &RoomKey, gone: &[NodeId]) -> Result<(), Refusal> {
        let edit = |draft: &mut Draft| {
            let now = self.live.clock().now();
            draft.lobby.disconnect_all(|id| id.node != self.node && gone.contains(&id.node), now);
            Ok(())
        };
        self.change(key, edit, |_| ()).await.map(drop)
    }

    /// Stores a room that nobody is in yet.
    pub(crate) async fn add(&self, room: Room) -> Result<(), Refusal> {
        let key = RoomKey::new(&room.code);
        let edit = |draft: &mut Draft| draft.lobby.add(room.clone()).map(drop);
        let added = self.change(&key, edit, |_| ());
        super::requests::in_time(tokio::time::Instant::now(), added).await.map(drop)
    }
}

pub(super) fn read(state: &str) -> Result<Room, Refusal> {
    serde_json::from_str(state).map_err(|error| {
        tracing::error!("{}", StoreError::Damaged(format!("a room cannot be read: {error}")));
        Code::Unavailable.because("this node cannot read the room: it may be of an older version")
    })
}

/// Names what makes two quick rooms alike.
pub(super) fn queue_of(game: &str, version: &str, settings: &Settings) -> String {
    sha256(to_json(&(game, version, settings.size, &settings.rules)).as_bytes()).to_string()
}

pub(super) fn name_of(identity: Identity) -> String {
    to_json(&identity)
}

fn row_of(room: &Room) -> RoomRow {
    let identities = room.members.values().filter_map(|member| member.identity);
    RoomRow {
        state: to_json(room),
        nodes: room.connected().map(|id| id.node.0).collect(),
        due_ms: room.due().map(|due| due.as_millis() as i64 + 1),
        game: room.game.clone(),
        game_version: room.version.clone(),
        free_seats: room.settings.size.saturating_sub(room.members.len()) as i32,
        listing: (room.settings.public && room.is_open()).then(|| to_json(&room.listing())),
        queue: room.is_quick.then(|| queue_of(&room.game, &room.version, &room.settings)),
        waiting: if room.is_open() { room.connected().count() as i32 } else { 0 },
        identities: identities.filter(|_| room.is_quick).map(name_of).collect(),
    }
}
