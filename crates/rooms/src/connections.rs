//! This server's connections that use rooms, and the latest state of the rooms that they are in.
//!
//! Every event leaves from here, under one lock. So each connection gets its room's states in the
//! order of their versions, and messages between players need no storage.

use std::collections::HashMap;
use std::sync::Arc;

use tickseal_cluster::NodeId;
use tickseal_sim::Seat;

use crate::protocol::{ErrorCode, Event, to_json};
use crate::rpc::{EventSender, Rpc};
use crate::rules::{CallerId, Room, RoomKey};

pub(crate) struct Connections {
    node: NodeId,
    lost_seat_message: &'static str,
    by_number: HashMap<u64, Connection>,
    rooms: HashMap<RoomKey, CachedRoom>,
}

struct Connection {
    send: EventSender,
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
        Self { node, lost_seat_message, by_number: HashMap::new(), rooms: HashMap::new() }
    }

    /// Makes the caller of `rpc` reachable, if it is not yet.
    pub(crate) fn insert(&mut self, rpc: &dyn Rpc) {
        let new = || Connection { send: rpc.event_sender(), room: None, is_leaving: false };
        self.by_number.entry(rpc.connection()).or_insert_with(new);
    }

    /// Forgets a connection, and returns the room that it was in.
    pub(crate) fn remove(&mut self, number: u64) -> Option<RoomKey> {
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
        if !seated.is_empty() || room.connected().any(|member| member.caller.id.node == self.node) {
            self.rooms.insert(key.clone(), CachedRoom { version, room, seated });
        }
    }

    pub(crate) fn room_deleted(&mut self, key: &RoomKey) {
        self.replace(key, None);
    }

    /// Drops the cached room, and tells the connections that have no seat `after` why they have
    /// lost it. Returns the others.
    fn replace(&mut self, key: &RoomKey, after: Option<&Room>) -> Vec<u64> {
        let Some(CachedRoom { mut seated, .. }) = self.rooms.remove(key) else {
            return Vec::new();
        };
        seated.retain(|&number| {
            let caller = CallerId { node: self.node, number };
            let stays = after.is_some_and(|room| room.seat_of(caller).is_some());
            if !stays && let Some(connection) = self.by_number.get_mut(&number) {
                connection.room = None;
                if !connection.is_leaving {
                    let reason = if after.is_some_and(|room| room.has_kicked(caller)) {
                        ErrorCode::Kicked.because("the host removed this player")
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
