//! This server's connections that use rooms, and the latest state of the rooms that they are in.
//!
//! Every event leaves from here, under one lock. So each connection gets its room's states in the
//! order of their versions, and messages between players need no storage.

mod watchers;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_cluster::NodeId;
use tickseal_sim::Seat;
use tokio::time::sleep;

use self::watchers::Watchers;
use crate::limits::WATCHER_INTERVAL;
use crate::protocol::{ErrorCode, Event, Refusal, Welcome, to_json};
use crate::rpc::{EventSender, Rpc};
use crate::rules::{Application, CallerId, Room, RoomKey};

pub(crate) struct Connections {
    node: NodeId,
    lost_seat_message: &'static str,
    by_number: HashMap<u64, Connection>,
    rooms: HashMap<RoomKey, CachedRoom>,
    watchers: Watchers,
}

struct Connection {
    send: EventSender,
    /// The room in which it has a seat.
    room: Option<RoomKey>,
    /// Its `leave` is being answered, so the loss of its seat needs no `removed` event.
    is_leaving: bool,
}

pub(crate) struct CachedRoom {
    pub(crate) version: i64,
    pub(crate) room: Arc<Room>,
    /// The connections that have been told that they are in the room.
    pub(crate) seated: Vec<u64>,
}

impl Connections {
    pub(crate) fn new(node: NodeId, lost_seat_message: &'static str) -> Self {
        let (by_number, rooms, watchers) = Default::default();
        Self { node, lost_seat_message, by_number, rooms, watchers }
    }

    /// Makes the caller of `rpc` reachable, if it is not yet.
    pub(crate) fn insert(&mut self, rpc: &dyn Rpc) {
        let new = || Connection { send: rpc.event_sender(), room: None, is_leaving: false };
        self.by_number.entry(rpc.connection()).or_insert_with(new);
    }

    /// Forgets a connection, and returns the room in which it had a seat.
    pub(crate) fn remove(&mut self, number: u64) -> Option<RoomKey> {
        self.stop_watching(number);
        let key = self.by_number.remove(&number)?.room?;
        self.rooms.get_mut(&key)?.seated.retain(|&other| other != number);
        Some(key)
    }

    pub(crate) fn set_leaving(&mut self, number: u64, is_leaving: bool) {
        self.by_number.entry(number).and_modify(|connection| connection.is_leaving = is_leaving);
    }

    /// The room that a connection is in, and its seat there.
    pub(crate) fn seat_of(&self, number: u64) -> Option<(&Room, Seat)> {
        let room = &self.rooms.get(self.by_number.get(&number)?.room.as_ref()?)?.room;
        Some((room, room.seat_of(CallerId { node: self.node, number })?))
    }

    pub(crate) fn rooms(&self) -> &HashMap<RoomKey, CachedRoom> {
        &self.rooms
    }

    pub(crate) fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    /// Whether this node hears of the room's changes, also if it has no player there.
    pub(crate) fn follows(&self, key: &RoomKey) -> bool {
        self.rooms.get(key).is_some_and(|cached| cached.room.followers.contains(&self.node))
    }

    /// Makes the caller of `rpc` a watcher of a room that this node follows, and answers.
    pub(crate) fn watch(
        &mut self,
        rpc: &mut dyn Rpc,
        application: &Application,
    ) -> Result<(), Refusal> {
        let key = application.key();
        let room = &self.rooms.get(&key).ok_or_else(Refusal::no_such_room)?.room;
        application.check_watcher(room)?;
        self.watchers.insert(rpc.connection(), &key);
        let state = Event::State(room.state());
        self.send([rpc.connection()], state.name(), &to_json(&state));
        rpc.respond(Ok(to_json(&Welcome { seat: None, room: room.state() })));
        Ok(())
    }

    /// Returns false if the connection was not watching.
    pub(crate) fn stop_watching(&mut self, number: u64) -> bool {
        let Some(key) = self.watchers.remove(number) else { return false };
        if self.rooms.get(&key).is_some_and(|cached| !self.needs(&key, cached)) {
            self.rooms.remove(&key);
        }
        true
    }

    /// Sends watchers their rooms' states, for ever. This keeps the work out of players' requests.
    pub(crate) async fn update_watchers(connections: &Mutex<Self>) {
        let on_change = connections.lock().watchers.on_change.clone();
        loop {
            on_change.notified().await;
            let changed = connections.lock().watchers.take_changed();
            for key in changed {
                let connections = connections.lock();
                if let Some(cached) = connections.rooms.get(&key) {
                    let state = Event::State(cached.room.state());
                    connections.send(connections.watchers.of(&key), state.name(), &to_json(&state));
                }
            }
            sleep(WATCHER_INTERVAL).await;
        }
    }

    pub(crate) fn send(&self, numbers: impl IntoIterator<Item = u64>, name: &str, json: &str) {
        for connection in numbers.into_iter().filter_map(|number| self.by_number.get(&number)) {
            (connection.send)(name, json);
        }
    }

    /// Starts a connection's events with the room's state, if that still has a seat for it.
    pub(crate) fn subscribe(&mut self, number: u64, key: &RoomKey) {
        if let Some(cached) = self.rooms.get_mut(key)
            && cached.room.seat_of(CallerId { node: self.node, number }).is_some()
            && let Some(connection) = self.by_number.get_mut(&number)
        {
            connection.room = Some(key.clone());
            cached.seated.push(number);
            self.watchers.remove(number);
            connection.send_event(&Event::State(cached.room.state()));
        }
    }

    /// Takes a stored room, unless a newer version is known, and tells the connections in it.
    pub(crate) fn room_stored(&mut self, key: &RoomKey, version: i64, room: Arc<Room>) {
        if self.rooms.get(key).is_some_and(|cached| cached.version >= version) {
            return;
        }
        let seated = self.replace(key, Some(&room));
        if !seated.is_empty() {
            let state = Event::State(room.state());
            self.send(seated.iter().copied(), state.name(), &to_json(&state));
        }
        self.watchers.mark_changed(key);
        let cached = CachedRoom { version, room, seated };
        if self.needs(key, &cached) {
            self.rooms.insert(key.clone(), cached);
        }
    }

    pub(crate) fn room_deleted(&mut self, key: &RoomKey) {
        self.replace(key, None);
    }

    fn needs(&self, key: &RoomKey, CachedRoom { room, seated, .. }: &CachedRoom) -> bool {
        !seated.is_empty() || self.watchers.has_any(key) || room.nodes().any(|id| id == self.node)
    }

    /// Drops the cached room, and tells the connections that have no place in it `after` why they
    /// have lost theirs. Returns the players that stay.
    fn replace(&mut self, key: &RoomKey, after: Option<&Room>) -> Vec<u64> {
        let Some(CachedRoom { room, mut seated, .. }) = self.rooms.remove(key) else {
            return Vec::new();
        };
        let ended = || match room.has_open_booking() {
            true => Err(Refusal::booking_closed()),
            false => Err(ErrorCode::NoSuchRoom.because("the room's last player has left")),
        };
        if self.watchers.has_any(key)
            && let Err(reason) = after.map_or_else(ended, |after| after.check_watchers_of(&room))
        {
            let (numbers, removed) = (self.watchers.remove_room(key), Event::Removed(reason));
            self.send(numbers, removed.name(), &to_json(&removed));
        }
        seated.retain(|&number| {
            let caller = CallerId { node: self.node, number };
            let stays = after.is_some_and(|room| room.seat_of(caller).is_some());
            if !stays && let Some(connection) = self.by_number.get_mut(&number) {
                connection.room = None;
                if !connection.is_leaving {
                    let reason = if after.is_some_and(|room| room.has_kicked(caller)) {
                        ErrorCode::Kicked.because("the host removed this player")
                    } else if after.is_none() && room.has_open_booking() {
                        Refusal::booking_closed()
                    } else {
                        ErrorCode::Replaced.because(self.lost_seat_message)
                    };
                    connection.send_event(&Event::Removed(reason));
                }
            }
            stays
        });
        seated
    }
}

impl Connection {
    fn send_event(&self, event: &Event) {
        (self.send)(event.name(), &to_json(event));
    }
}
