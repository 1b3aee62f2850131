//! All rooms, and who is in which. It runs under one lock, so joins never race.

use std::collections::HashMap;
use std::time::Duration;

use rand::random;
use tickseal_live::Busy;
use tickseal_sim::Seat;

use super::caller::CallerId;
use super::limits::{MAX_LISTED_ROOMS, SEAT_KEPT_FOR};
use super::member::Member;
use super::protocol::{Code, List, REMOVED_EVENT, Refusal, Settings, to_json};
use super::room::{Listing, Room};

/// 32 characters, without those that are mistaken for each other.
const CODE_ALPHABET: &[u8; 32] = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
/// 50 bits.
const CODE_LENGTH: usize = 10;

/// A code as it is looked up: people type them in either case.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RoomKey(String);

impl RoomKey {
    pub(super) fn new(code: &str) -> Self {
        Self(code.trim().to_ascii_uppercase())
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

pub(super) struct Lobby {
    max_rooms: usize,
    pub(super) is_draining: bool,
    rooms: HashMap<RoomKey, Room>,
    /// The connected members.
    places: HashMap<CallerId, (RoomKey, Seat)>,
}

pub(super) fn new_code() -> String {
    let letter = |byte: u8| char::from(CODE_ALPHABET[usize::from(byte) % CODE_ALPHABET.len()]);
    random::<[u8; CODE_LENGTH]>().into_iter().map(letter).collect()
}

pub(super) fn not_in_room() -> Refusal {
    Code::NotInRoom.because("this connection is in no room")
}

pub(super) fn no_such_room() -> Refusal {
    Code::NoSuchRoom.because("there is no room with this code")
}

impl Lobby {
    pub(super) fn new(max_rooms: usize) -> Self {
        Self { max_rooms, is_draining: false, rooms: HashMap::new(), places: HashMap::new() }
    }

    /// A lobby of one room, or of none. One can be opened in it if it `has_space`.
    pub(super) fn around(room: Option<Room>, has_space: bool) -> Self {
        let mut lobby = Self::new(usize::from(has_space));
        if let Some(room) = room {
            let key = RoomKey::new(&room.code);
            let connected = room.members.iter().filter(|(_, member)| member.is_connected());
            let places = connected.map(|(&seat, member)| (member.caller.id, (key.clone(), seat)));
            lobby.places.extend(places);
            lobby.rooms.insert(key, room);
        }
        lobby
    }

    pub(super) fn into_room(mut self, key: &RoomKey) -> Option<Room> {
        self.rooms.remove(key)
    }

    pub(super) fn rooms(&self) -> impl Iterator<Item = &Room> {
        self.rooms.values()
    }

    pub(super) fn room(&self, key: &RoomKey) -> Option<&Room> {
        self.rooms.get(key)
    }

    /// The room and seat of a client.
    pub(super) fn place(&mut self, client: CallerId) -> Result<(&mut Room, Seat), Refusal> {
        let place = self.places.get(&client);
        let place = place.and_then(|(key, seat)| Some((self.rooms.get_mut(key)?, *seat)));
        place.ok_or_else(not_in_room)
    }

    /// Adds a room with its first member.
    pub(super) fn open(&mut self, room: Room, creator: Member) -> Result<(), Refusal> {
        room.seat_for(&creator)?;
        let key = self.add(room)?;
        self.join(&key, creator)
    }

    /// Adds a room that nobody is in yet.
    pub(super) fn add(&mut self, room: Room) -> Result<RoomKey, Refusal> {
        let key = RoomKey::new(&room.code);
        if self.rooms.contains_key(&key) {
            return Err(Code::CodeTaken.because("there is a room with this code already"));
        }
        if self.is_draining {
            return Err(Code::ServerStopping.because(Busy::Stopping.to_string()));
        }
        if self.rooms.len() >= self.max_rooms {
            return Err(Code::TooManyRooms.because("the server has all the rooms that it allows"));
        }
        self.rooms.insert(key.clone(), room);
        Ok(key)
    }

    pub(super) fn join(&mut self, key: &RoomKey, member: Member) -> Result<(), Refusal> {
        let room = self.rooms.get_mut(key).ok_or_else(no_such_room)?;
        let seat = room.seat_for(&member)?;
        let id = member.caller.id;
        // In a cluster, this connection may have a seat from an entry that it was told had failed.
        room.members.retain(|&other, held| other == seat || held.caller.id != id);
        if let Some(former) = room.members.insert(seat, member) {
            self.dismiss(&former, Code::Replaced.because("another connection has taken this seat"));
        }
        self.places.insert(id, (key.clone(), seat));
        self.settle(key);
        Ok(())
    }

    /// The quick room for `member`: one in which it has a seat, else the fullest that takes it.
    pub(super) fn find_quick(
        &self,
        game: (&str, &str),
        like: &Settings,
        member: &Member,
    ) -> Option<RoomKey> {
        let fits = |room: &Room| {
            room.is_quick
                && (room.game.as_str(), room.version.as_str()) == game
                && (room.settings.size, &room.settings.rules) == (like.size, &like.rules)
                && room.seat_for(member).is_ok()
        };
        let connected =
            |room: &Room| room.members.values().filter(|held| held.is_connected()).count();
        let ranked = (self.rooms.iter().filter(|(_, room)| fits(room)))
            .map(|(key, room)| (key, (room.seat_held_by(member).is_some(), connected(room))));
        // A room whose players have all dropped would only keep the newcomer waiting.
        let best = ranked.filter(|&(_, rank)| rank > (false, 0)).max_by_key(|&(_, rank)| rank);
        best.map(|(key, _)| key.clone())
    }

    /// Public rooms that can be joined, the fullest first.
    pub(super) fn list(&self, filter: &List) -> Vec<Listing<'_>> {
        let mut rooms: Vec<_> = (self.rooms.values())
            .filter(|room| room.settings.public && room.is_open() && room.game == filter.game)
            .filter(|room| filter.version.as_ref().is_none_or(|version| *version == room.version))
            .collect();
        rooms.sort_unstable_by_key(|room| (room.settings.size - room.members.len(), &room.code));
        rooms.into_iter().take(MAX_LISTED_ROOMS).map(Room::listing).collect()
    }

    /// Lets `change` at a client's room and seat, and then tells the room.
    pub(super) fn change(
        &mut self,
        client: CallerId,
        change: impl FnOnce(&mut Room, Seat) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let (room, seat) = self.place(client)?;
        change(room, seat)?;
        let key = RoomKey::new(&room.code);
        self.settle(&key);
        Ok(())
    }

    pub(super) fn leave(&mut self, client: CallerId) -> Result<(), Refusal> {
        self.change(client, |room, seat| {
            room.members.remove(&seat);
            Ok(())
        })?;
        self.places.remove(&client);
        Ok(())
    }

    /// Keeps the client's seat for it, if it can prove itself again.
    pub(super) fn disconnect(&mut self, client: CallerId, now: Duration) {
        let Some((key, seat)) = self.places.remove(&client) else { return };
        let Some(room) = self.rooms.get_mut(&key) else { return };
        match room.members.get_mut(&seat).filter(|member| member.identity.is_some()) {
            Some(member) => (member.dropped_at, member.ready) = (Some(now), false),
            None => drop(room.members.remove(&seat)),
        }
        self.settle(&key);
    }

    pub(super) fn disconnect_all(&mut self, is_gone: impl Fn(CallerId) -> bool, now: Duration) {
        let gone: Vec<_> = self.places.keys().copied().filter(|&id| is_gone(id)).collect();
        gone.into_iter().for_each(|id| self.disconnect(id, now));
    }

    /// Undoes [`Self::disconnect`] for a client that was only taken for gone, if its seat was kept.
    pub(super) fn reconnect(&mut self, key: &RoomKey, client: CallerId) {
        let mut members = self.rooms.get_mut(key).into_iter().flat_map(|room| &mut room.members);
        if let Some((&seat, member)) = members.find(|(_, member)| member.caller.id == client) {
            member.dropped_at = None;
            self.places.insert(client, (key.clone(), seat));
        }
    }

    pub(super) fn dismiss(&mut self, member: &Member, reason: Refusal) {
        self.places.remove(&member.caller.id);
        member.emit(REMOVED_EVENT, &to_json(&reason));
    }

    /// Frees the seats that have been kept for long enough, and ends bookings whose time is up.
    pub(super) fn sweep(&mut self, now: Duration) {
        let mut changed = Vec::new();
        for (key, room) in &mut self.rooms {
            let before = room.members.len();
            room.members
                .retain(|_, member| member.dropped_at.is_none_or(|at| now < at + SEAT_KEPT_FOR));
            let has_expired = room.booking.as_mut().is_some_and(|booking| booking.expire(now));
            changed.extend((has_expired || room.members.len() < before).then(|| key.clone()));
        }
        changed.iter().for_each(|key| self.settle(key));
    }

    fn settle(&mut self, key: &RoomKey) {
        match self.rooms.get_mut(key).filter(|room| !room.is_deserted()) {
            Some(room) => room.settle(),
            None => drop(self.rooms.remove(key)),
        }
    }
}
