//! The three ways into a room.

use serde::Serialize;
use tickseal_hub::Client;
use tickseal_sim::Seat;

use super::limits::MAX_LABEL_CHARS;
use super::lobby::{Lobby, RoomKey, new_code};
use super::member::Member;
use super::protocol::{Code, Entry, Greeting, PROTOCOL, Refusal, to_json};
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

impl Rooms {
    pub(super) fn enter(
        &self,
        lobby: &mut Lobby,
        way: Way,
        client: &Client,
        json: &str,
    ) -> Result<String, Refusal> {
        let Entry { game, version, code, room: settings, player, .. } =
            self.check_entry(way, json)?;
        let member = Member::admit(player, client, self.challenge(client))?;
        if lobby.place(client.id()).is_ok() {
            return Err(Code::AlreadyInRoom.because("this connection is in a room: leave it first"));
        }
        let existing = match (way, &code, &settings) {
            (Way::Join, Some(code), _) => Some(RoomKey::new(code)),
            (Way::QuickMatch, _, Some(like)) => lobby.find_quick((&game, &version), like, &member),
            _ => None,
        };
        if let Some(key) = existing
            && let Some(room) = lobby.room(&key)
        {
            if (&room.game, &room.version) != (&game, &version) {
                return Err(Code::VersionMismatch.because(format!(
                    "the room plays {:?} version {:?}, and this player has {game:?} version {version:?}",
                    room.game, room.version
                )));
            }
            lobby.join(&key, member)?;
        } else if let Some(settings) = settings {
            let code = code.map_or_else(new_code, |code| code.trim().to_owned());
            let mut room = Room::new(code, game, version, settings);
            room.is_quick = way == Way::QuickMatch;
            lobby.open(room, member)?;
        } else {
            return Err(Code::NoSuchRoom.because("there is no room with this code"));
        }
        let (room, seat) = lobby.place(client.id())?;
        Ok(to_json(&Welcome { seat, room: room.state() }))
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
