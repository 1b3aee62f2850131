//! The three ways into a room.

use serde::Serialize;
use tickseal_hub::Client;
use tickseal_sim::Seat;

use super::caller::Caller;
use super::limits::MAX_LABEL_CHARS;
use super::lobby::{Lobby, RoomKey, new_code, no_such_room};
use super::member::Member;
use super::protocol::{Code, Entry, Greeting, PROTOCOL, Refusal, Settings, to_json};
use super::room::{Room, RoomState};
use super::{Rooms, checks, parse};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Create,
    /// Creates the room if it is absent and the entry has settings for it.
    Join,
    QuickMatch,
}

#[derive(Serialize)]
struct Welcome<'a> {
    seat: Seat,
    room: RoomState<'a>,
}

/// An entry that has been checked.
#[derive(Clone)]
pub(super) struct Application {
    pub(super) way: Way,
    pub(super) game: String,
    pub(super) version: String,
    pub(super) code: Option<String>,
    pub(super) settings: Option<Settings>,
    pub(super) member: Member,
}

impl Way {
    pub(super) fn of(verb: &str) -> Option<Self> {
        match verb {
            "create" => Some(Self::Create),
            "join" => Some(Self::Join),
            "quickMatch" => Some(Self::QuickMatch),
            _ => None,
        }
    }
}

pub(super) fn welcome(room: &Room, seat: Seat) -> String {
    to_json(&Welcome { seat, room: room.state() })
}

pub(super) fn already_in_room() -> Refusal {
    Code::AlreadyInRoom.because("this connection is in a room: leave it first")
}

impl Application {
    pub(super) fn enter(self, lobby: &mut Lobby) -> Result<(), Refusal> {
        let existing = match (self.way, &self.code) {
            (Way::Join, Some(code)) => Some(RoomKey::new(code)),
            (Way::QuickMatch, _) => self.find_quick(lobby),
            _ => None,
        };
        let Self { way, game, version, code, settings, member } = self;
        if let Some(key) = existing
            && let Some(room) = lobby.room(&key)
        {
            if (&room.game, &room.version) != (&game, &version) {
                return Err(Code::VersionMismatch.because(format!(
                    "the room plays {:?} version {:?}, and this player has {game:?} version {version:?}",
                    room.game, room.version
                )));
            }
            return lobby.join(&key, member);
        }
        let code = code.map_or_else(new_code, |code| code.trim().to_owned());
        let mut room = Room::new(code, game, version, settings.ok_or_else(no_such_room)?);
        room.is_quick = way == Way::QuickMatch;
        lobby.open(room, member)
    }

    /// Joins a quick room, but opens none.
    pub(super) fn join_quick(self, lobby: &mut Lobby) -> Result<(), Refusal> {
        let key = self.find_quick(lobby).ok_or_else(no_such_room)?;
        lobby.join(&key, self.member)
    }

    fn find_quick(&self, lobby: &Lobby) -> Option<RoomKey> {
        lobby.find_quick((&self.game, &self.version), self.settings.as_ref()?, &self.member)
    }
}

impl Rooms {
    pub(super) fn apply(
        &self,
        way: Way,
        client: &Client,
        caller: Caller,
        json: &str,
    ) -> Result<Application, Refusal> {
        let Entry { game, version, code, room: settings, player, .. } =
            self.check_entry(way, json)?;
        let member = Member::admit(player, caller, self.challenge(client))?;
        Ok(Application { way, game, version, code, settings, member })
    }

    fn check_entry(&self, way: Way, json: &str) -> Result<Entry, Refusal> {
        let Greeting { protocol } = parse(json)?;
        if protocol != PROTOCOL {
            return Err(Code::VersionMismatch.because(format!(
                "the client speaks protocol {protocol} and the server {PROTOCOL}: update the older"
            )));
        }
        let entry: Entry = parse(json)?;
        checks::label("the game's name", &entry.game)?;
        checks::short_text("the game's version", &entry.version, MAX_LABEL_CHARS)?;
        entry.code.iter().try_for_each(|code| checks::label("the room's code", code))?;
        entry.room.iter().try_for_each(|settings| checks::settings(settings, &self.games))?;
        let (is_complete, needs) = match way {
            Way::Create => (entry.room.is_some(), "create needs a room"),
            Way::Join => (entry.code.is_some(), "join needs a code"),
            Way::QuickMatch => (
                entry.room.is_some() && entry.code.is_none(),
                "quickMatch needs a room, and no code",
            ),
        };
        checks::require(is_complete, || needs.into())?;
        Ok(entry)
    }
}
