//! Who may enter a room, and which seat they get.

use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Mode, sha256};

use super::caller::Caller;
use super::checks;
use super::code::{self, RoomKey};
use super::member::{Identity, Member};
use super::room::{Ban, Room};
use crate::protocol::{Entry, ErrorCode, Feature, Refusal, RoomSettings, to_json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Create,
    Join,
    QuickMatch,
}

/// The same for all quick rooms with one game, version, size and rules.
pub(crate) type QueueId = Hash;

/// An [`Entry`] that has passed every check that needs no room.
pub(crate) struct Application {
    kind: EntryKind,
    game: String,
    version: String,
    /// The room to join, or to open.
    code: String,
    settings: Option<RoomSettings>,
    features: Vec<Feature>,
    pub(super) member: Member,
}

impl Application {
    /// `has_module` says whether the server has the module or bundle that the entry names.
    /// `new_code` is used if the entry names no code.
    pub(crate) fn new(
        kind: EntryKind,
        entry: Entry,
        caller: Caller,
        challenge: Hash,
        has_module: bool,
        new_code: String,
    ) -> Result<Self, Refusal> {
        let Entry { features, game, version, code, room: settings, player, .. } = entry;
        checks::game(&game, &version)?;
        if let Some(code) = &code {
            checks::label("the room's code", code)?;
        }
        if let Some(settings) = &settings {
            checks::settings(settings, has_module)?;
        }
        let (is_complete, needs) = match kind {
            EntryKind::Create => (settings.is_some(), "create needs a room"),
            EntryKind::Join => (code.is_some(), "join needs a code"),
            EntryKind::QuickMatch => {
                (settings.is_some() && code.is_none(), "quickMatch needs a room, and no code")
            }
        };
        checks::require(is_complete, || needs.into())?;
        let member = Member::new(*player, caller, challenge)?;
        let code = code.map_or(new_code, |code| code.trim().to_owned());
        Ok(Self { kind, game, version, code, settings, features, member })
    }

    pub(crate) fn key(&self) -> RoomKey {
        RoomKey::new(&self.code)
    }

    pub(crate) fn identity(&self) -> Option<Identity> {
        self.member.identity
    }

    /// The queue to search, if this is a quick match.
    pub(crate) fn queue(&self) -> Option<QueueId> {
        let settings = self.settings.as_ref().filter(|_| self.kind == EntryKind::QuickMatch)?;
        Some(queue_id(&self.game, &self.version, settings))
    }

    /// Seats the player in `room`, or in a new room if there is none.
    pub(super) fn enter(&self, room: Option<Room>) -> Result<Room, Refusal> {
        let room = self.seat_in(room)?;
        let is_hosted_script = (room.settings.rules.as_ref())
            .is_some_and(|rules| rules.mode == Mode::Hosted && rules.module.hash().is_none());
        if is_hosted_script && !self.features.contains(&Feature::HostedScripts) {
            return Err(ErrorCode::VersionMismatch.because(
                "this page is too old for the room, which plays a TypeScript game in the mode \
                 hosted: the page needs a newer tickseal SDK",
            ));
        }
        Ok(room)
    }

    fn seat_in(&self, room: Option<Room>) -> Result<Room, Refusal> {
        let Some(room) = room else { return self.open() };
        match self.kind {
            EntryKind::Create => self.open().and(Err(code::taken())),
            EntryKind::Join if (&room.game, &room.version) != (&self.game, &self.version) => {
                Err(ErrorCode::VersionMismatch.because(format!(
                    "the room plays {:?} version {:?}, and this player has {:?} version {:?}",
                    room.game, room.version, self.game, self.version
                )))
            }
            EntryKind::Join => room.with_member(&self.member),
            EntryKind::QuickMatch => self.join_quick(room).ok_or_else(Refusal::no_such_room),
        }
    }

    fn open(&self) -> Result<Room, Refusal> {
        let settings = self.settings.clone().ok_or_else(Refusal::no_such_room)?;
        let room = Room::new(self.code.clone(), self.game.clone(), self.version.clone(), settings);
        Room { is_quick: self.kind == EntryKind::QuickMatch, ..room }.with_member(&self.member)
    }

    fn join_quick(&self, room: Room) -> Option<Room> {
        // A room whose players have all dropped would only keep a newcomer waiting.
        let is_suitable = room.waiting() > 0 || room.seat_held_by(&self.member).is_some();
        if room.queue() != self.queue() || !is_suitable {
            return None;
        }
        room.with_member(&self.member).ok()
    }
}

impl Room {
    /// Whether a newcomer could get a seat.
    pub(super) fn is_open(&self) -> bool {
        self.round.is_none() && self.free_seats() > 0
    }

    /// How many connected players are waiting for a newcomer.
    pub(crate) fn waiting(&self) -> usize {
        if self.is_open() { self.connected().count() } else { 0 }
    }

    pub(crate) fn queue(&self) -> Option<QueueId> {
        self.is_quick.then(|| queue_id(&self.game, &self.version, &self.settings))
    }

    /// Seats `member`, in place of any other connection that holds its seat.
    fn with_member(mut self, member: &Member) -> Result<Self, Refusal> {
        let seat = self.seat_for(member)?;
        // The connection may have a seat from an entry that was stored although it timed out.
        self.members.retain(|_, held| held.caller.id != member.caller.id);
        self.members.insert(seat, member.clone());
        Ok(self)
    }

    /// The seat that `member` holds already or has booked, or else the lowest that is free.
    fn seat_for(&self, member: &Member) -> Result<Seat, Refusal> {
        let held = self.seat_held_by(member);
        let booked = self.booking.as_ref().map(|booking| booking.seat_of(member)).transpose()?;
        if let Some(seat) = held.filter(|&held| booked.is_none_or(|booked| booked == held)) {
            return Ok(seat);
        }
        if self.bans.iter().any(|ban| ban.covers(member)) {
            return Err(ErrorCode::Kicked.because("the host has removed this player from the room"));
        }
        if self.settings.rules.is_some() && member.key().is_none() {
            return Err(ErrorCode::BadProof.because("a room with rules needs a key and its proof"));
        }
        if let (Some(booking), Some(seat)) = (&self.booking, booked) {
            if held.is_some() {
                return Err(ErrorCode::BadProof.because("another user in this room has this key"));
            }
            // Until the match starts, the user may come back with another key.
            return booking.require_open().map(|()| seat);
        }
        let size = self.settings.size;
        match Seat::all(size).find(|seat| !self.members.contains_key(seat)) {
            None => {
                Err(ErrorCode::RoomFull.because(format!("all {size} seats of the room are taken")))
            }
            Some(_) if self.round.is_some() => {
                Err(ErrorCode::InProgress.because("the room is in the middle of a round"))
            }
            Some(seat) => Ok(seat),
        }
    }

    fn seat_held_by(&self, member: &Member) -> Option<Seat> {
        let is_same = |held: &Member| held.identity.is_some() && held.identity == member.identity;
        self.members.iter().find(|(_, held)| is_same(held)).map(|(&seat, _)| seat)
    }
}

impl Ban {
    fn covers(&self, member: &Member) -> bool {
        let (banned, caller) = (&self.caller, &member.caller);
        banned.id == caller.id
            || self.identity.is_some() && self.identity == member.identity
            || banned.authenticated && caller.authenticated && banned.user == caller.user
    }
}

fn queue_id(game: &str, version: &str, settings: &RoomSettings) -> QueueId {
    sha256(to_json(&(game, version, settings.size, &settings.rules)).as_bytes())
}
