//! This node's connections that use rooms, and its copies of the rooms that they are in.

use std::collections::{HashMap, VecDeque};

use tickseal_cluster::NodeId;
use tickseal_hub::{Client, Request};
use tokio::time::Instant;

use crate::caller::CallerId;
use crate::lobby::RoomKey;
use crate::protocol::{Code, REMOVED_EVENT, STATE_EVENT, to_json};
use crate::room::Room;

pub(crate) struct Guests {
    node: NodeId,
    /// By the number of their connection.
    pub(super) all: HashMap<u64, Guest>,
    copies: HashMap<RoomKey, Copy>,
}

pub(super) struct Guest {
    pub(super) client: Client,
    room: Option<RoomKey>,
    /// Requests that wait for an earlier one, with when they came. `None` while none is being served.
    pub(super) backlog: Option<VecDeque<(Request, Instant)>>,
    /// Its connection has closed.
    pub(super) has_left: bool,
    /// News of that may come before the answer does, and is then no dismissal.
    pub(super) is_leaving_room: bool,
}

struct Copy {
    version: i64,
    room: Room,
    /// The guests that were told that they are in it.
    seated: Vec<u64>,
}

impl Guests {
    pub(super) fn new(node: NodeId) -> Self {
        Self { node, all: HashMap::new(), copies: HashMap::new() }
    }

    pub(super) fn admit(&mut self, client: &Client) -> &mut Guest {
        let new = || Guest {
            client: client.clone(),
            room: None,
            backlog: None,
            has_left: false,
            is_leaving_room: false,
        };
        self.all.entry(client.id().into()).or_insert_with(new)
    }

    /// Forgets a guest, and returns the room that it was in.
    pub(super) fn remove(&mut self, number: u64) -> Option<RoomKey> {
        let key = self.unseat(number);
        self.all.remove(&number);
        key
    }

    pub(super) fn key_of(&self, number: u64) -> Option<&RoomKey> {
        self.all.get(&number)?.room.as_ref()
    }

    pub(super) fn room(&self, key: &RoomKey) -> Option<&Room> {
        self.copies.get(key).map(|copy| &copy.room)
    }

    /// The rooms whose first connected player is here, so that each counts on one node.
    pub(crate) fn rooms(&self) -> impl Iterator<Item = &Room> {
        let rooms = self.copies.values().map(|copy| &copy.room);
        rooms.filter(|room| room.connected().next().is_some_and(|id| id.node == self.node))
    }

    pub(super) fn seated(&self, key: &RoomKey) -> Vec<CallerId> {
        let seated = self.copies.get(key).into_iter().flat_map(|copy| &copy.seated);
        seated.map(|&number| CallerId { node: self.node, number }).collect()
    }

    /// False if the room, as it is by now, has no such player.
    pub(super) fn seat(&mut self, number: u64, key: &RoomKey) -> bool {
        let id = CallerId { node: self.node, number };
        let copy = self.copies.get_mut(key).filter(|copy| copy.room.seat_of(id).is_some());
        let Some((copy, guest)) = copy.zip(self.all.get_mut(&number)) else { return false };
        guest.room = Some(key.clone());
        copy.seated.push(number);
        guest.client.emit(STATE_EVENT, &to_json(&copy.room.state()));
        true
    }

    fn unseat(&mut self, number: u64) -> Option<RoomKey> {
        let key = self.all.get_mut(&number)?.room.take()?;
        self.copies.get_mut(&key)?.seated.retain(|&other| other != number);
        Some(key)
    }

    /// Takes a room, if it is newer than the copy, and tells those who are seated in it.
    pub(super) fn learn(&mut self, key: &RoomKey, version: i64, room: Room) {
        if self.copies.get(key).is_some_and(|copy| copy.version >= version) {
            return;
        }
        let mut seated = self.copies.remove(key).map(|copy| copy.seated).unwrap_or_default();
        let state = to_json(&room.state());
        seated.retain(|&number| {
            let id = CallerId { node: self.node, number };
            let stays = room.seat_of(id).is_some();
            if !stays {
                self.dismiss(number, room.has_banned(id));
            } else if let Some(guest) = self.all.get(&number) {
                guest.client.emit(STATE_EVENT, &state);
            }
            stays
        });
        if !seated.is_empty() || room.connected().any(|id| id.node == self.node) {
            self.copies.insert(key.clone(), Copy { version, room, seated });
        }
    }

    /// Takes the news that there is no such room.
    pub(super) fn forget(&mut self, key: &RoomKey) {
        let seated = self.copies.remove(key).into_iter().flat_map(|copy| copy.seated);
        seated.for_each(|number| self.dismiss(number, false));
    }

    fn dismiss(&mut self, number: u64, is_kicked: bool) {
        let Some(guest) = self.all.get_mut(&number) else { return };
        let reason = if is_kicked {
            Code::Kicked.because("the host removed this player")
        } else {
            Code::Replaced.because("another connection has taken this seat, or it was not kept")
        };
        guest.room = None;
        if !guest.is_leaving_room {
            guest.client.emit(REMOVED_EVENT, &to_json(&reason));
        }
    }

    /// Takes the versions of the rooms that are stored with players on this node. Returns the
    /// rooms in which what is stored, the copy and the guests do not all agree.
    pub(super) fn out_of_step(&self, mut stored: HashMap<RoomKey, i64>) -> Vec<RoomKey> {
        let mut keys = Vec::new();
        for (key, Copy { version, room, seated }) in &self.copies {
            let here = || room.connected().filter(|id| id.node == self.node);
            let agrees =
                here().count() == seated.len() && here().all(|id| seated.contains(&id.number));
            if stored.remove(key).is_none_or(|stored| stored > *version) || !agrees {
                keys.push(key.clone());
            }
        }
        keys.extend(stored.into_keys());
        keys
    }
}
