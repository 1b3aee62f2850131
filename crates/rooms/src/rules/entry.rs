//! A request to enter a room, and which room it gets. `seats.rs` then chooses the seat.

use std::time::Duration;

use serde_json::Value;
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Mode, sha256};

use super::caller::Caller;
use super::checks;
use super::code::{self, RoomKey};
use super::features::too_old;
use super::member::{Identity, Member};
use super::room::Room;
use crate::limits::MAX_FILTER_BYTES;
use crate::matches::GameInfo;
use crate::protocol::{Entry, ErrorCode, Feature, Refusal, RoomSettings, to_json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Create,
    Join,
    QuickMatch,
}

/// The same for all quick rooms whose players have asked for the same.
pub(crate) type QueueId = Hash;

/// An [`Entry`] that has passed every check that needs no room.
pub(crate) struct Application {
    kind: EntryKind,
    game: String,
    version: String,
    /// The room to join, or to open.
    code: String,
    settings: Option<Box<RoomSettings>>,
    game_info: Option<GameInfo>,
    filter: Option<Hash>,
    seat: Option<Seat>,
    features: Vec<Feature>,
    pub(super) member: Member,
}

impl Application {
    /// `game_info` is there if the server has the module or bundle that the entry names.
    /// `new_code` is used if the entry names no code.
    pub(crate) fn new(
        kind: EntryKind,
        entry: Entry,
        caller: Caller,
        challenge: Hash,
        game_info: Option<GameInfo>,
        new_code: String,
    ) -> Result<Self, Refusal> {
        check(kind, &entry, game_info)?;
        let Entry { features, game, version, code, room: settings, filter, seat, player, .. } =
            entry;
        let member = Member::new(*player, caller, challenge, &features)?;
        let code = code.map_or(new_code, |code| code.trim().to_owned());
        let filter = filter.map(filter_hash).transpose()?;
        Ok(Self { kind, game, version, code, settings, game_info, filter, seat, features, member })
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
        Some(queue_id(&self.game, &self.version, settings, self.filter))
    }

    /// Seats the player in `room`, or in a new room if there is none.
    pub(super) fn enter(&self, room: Option<Room>, now: Duration) -> Result<Room, Refusal> {
        let Some(room) = room.filter(|room| !self.displaces(room)) else { return self.open(now) };
        match self.kind {
            EntryKind::Create => self.open(now).and(Err(code::taken())),
            EntryKind::Join => self.require_same_game(&room).and_then(|()| self.seat_in(room)),
            EntryKind::QuickMatch => self.join_quick(room).ok_or_else(Refusal::no_such_room),
        }
    }

    /// Says why the applicant may not watch `room`.
    pub(crate) fn check_watcher(&self, room: &Room) -> Result<(), Refusal> {
        self.require_same_game(room)?;
        room.require_not_banned(&self.member)?;
        room.require_watchable()
    }

    /// Otherwise players who reload into a new version could not use their code for a minute.
    fn displaces(&self, room: &Room) -> bool {
        let is_other_version = room.game == self.game && room.version != self.version;
        let is_deserted = room.booking.is_none() && room.connected().next().is_none();
        is_other_version && is_deserted && self.settings.is_some()
    }

    fn require_same_game(&self, room: &Room) -> Result<(), Refusal> {
        if (&room.game, &room.version) == (&self.game, &self.version) {
            return Ok(());
        }
        let mut refusal = room.mismatch(&self.game, &self.version);
        // The first release's pages get the bytes that they have always got.
        refusal.room_version.take_if(|_| self.features.is_empty());
        Err(refusal)
    }

    fn open(&self, now: Duration) -> Result<Room, Refusal> {
        let settings = self.settings.as_deref().cloned().ok_or_else(Refusal::no_such_room)?;
        let is_quick = self.kind == EntryKind::QuickMatch;
        self.seat_in(Room {
            is_quick,
            filter: self.filter,
            game_info: self.game_info,
            fills_until: settings.start_after(is_quick).map(|wait| now + wait),
            ..Room::new(self.code.clone(), self.game.clone(), self.version.clone(), settings)
        })
    }

    fn join_quick(&self, room: Room) -> Option<Room> {
        // A room whose players have all dropped would only keep a newcomer waiting.
        let is_suitable = room.waiting() > 0 || room.seat_held_by(&self.member).is_some();
        if room.queue() != self.queue() || !is_suitable {
            return None;
        }
        self.seat_in(room).ok()
    }

    fn seat_in(&self, mut room: Room) -> Result<Room, Refusal> {
        let is_hosted_script = (room.settings.rules.as_ref())
            .is_some_and(|rules| rules.mode == Mode::Hosted && rules.module.hash().is_none());
        if is_hosted_script && !self.features.contains(&Feature::HostedScripts) {
            return Err(too_old("plays a TypeScript game in the mode hosted"));
        }
        room.require_settings_known_to(&self.member)?;
        room.seat(&self.member, self.seat)?;
        room.require_round_known_to(&self.member)?;
        Ok(room)
    }
}

impl Room {
    pub(crate) fn queue(&self) -> Option<QueueId> {
        self.is_quick.then(|| queue_id(&self.game, &self.version, &self.settings, self.filter))
    }

    /// Says why those who have watched `before` cannot go on to watch this.
    pub(crate) fn check_watchers_of(&self, before: &Self) -> Result<(), Refusal> {
        if (&self.game, &self.version) != (&before.game, &before.version) {
            return Err(self.mismatch(&before.game, &before.version));
        }
        self.require_watchable()
    }

    fn require_watchable(&self) -> Result<(), Refusal> {
        let refusal = || ErrorCode::NotInvited.because("this room does not allow watchers");
        self.watch_delay().map(drop).ok_or_else(refusal)
    }

    fn mismatch(&self, game: &str, version: &str) -> Refusal {
        let refusal = ErrorCode::VersionMismatch.because(format!(
            "the room plays {:?} version {:?}, and this player has {game:?} version {version:?}",
            self.game, self.version
        ));
        Refusal { room_version: (self.game == game).then(|| self.version.clone()), ..refusal }
    }
}

fn check(kind: EntryKind, entry: &Entry, game_info: Option<GameInfo>) -> Result<(), Refusal> {
    let Entry { game, version, code, room, seat, filter, watch, .. } = entry;
    checks::game(game, version)?;
    if let Some(code) = code {
        checks::label("the room's code", code)?;
    }
    if let Some(settings) = room.as_ref().filter(|_| !watch) {
        checks::settings(settings, game_info)?;
    }
    let (is_complete, needs) = match kind {
        EntryKind::Create => (room.is_some(), "create needs a room"),
        EntryKind::Join => (code.is_some(), "join needs a code"),
        EntryKind::QuickMatch => {
            (room.is_some() && code.is_none(), "quickMatch needs a room, and no code")
        }
    };
    checks::require(is_complete, || needs.into())?;
    let is_quick = kind == EntryKind::QuickMatch;
    checks::require(filter.is_none() || is_quick, || "only quickMatch takes a filter".into())?;
    checks::require(!watch || kind == EntryKind::Join, || "only join takes watch".into())?;
    checks::require(seat.is_none() || !(is_quick || *watch), || {
        "neither quickMatch nor a watcher can ask for a seat".into()
    })
}

/// The order of an object's keys does not count.
fn filter_hash(mut filter: Value) -> Result<Hash, Refusal> {
    filter.sort_all_objects();
    let json = to_json(&filter);
    checks::require(json.len() <= MAX_FILTER_BYTES, || {
        format!("the filter has {} bytes; the limit is {MAX_FILTER_BYTES}", json.len())
    })?;
    Ok(sha256(json.as_bytes()))
}

/// Where nothing is asked for that the first release lacks, it is that release's id. So the pages
/// and nodes of both fill the same rooms.
fn queue_id(game: &str, version: &str, settings: &RoomSettings, filter: Option<Hash>) -> QueueId {
    let further = |of: &RoomSettings, filter| {
        let timing = (of.countdown(), of.start_after(true), of.watch_delay());
        (of.min_size(), of.joins_in_progress(), timing, filter)
    };
    let mut asked = to_json(&(game, version, settings.size, &settings.rules));
    let plain = RoomSettings { size: settings.size, ..RoomSettings::default() };
    if further(settings, filter) != further(&plain, None) {
        asked += &to_json(&further(settings, filter));
    }
    sha256(asked.as_bytes())
}
