//! One room, and what dropped connections and the passing of time do to it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_cluster::NodeId;
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Reveal};

use super::admission::Admissions;
use super::booking::Booking;
use super::caller::{Caller, CallerId};
use super::code::RoomKey;
use super::member::{Identity, Member};
use super::results::Results;
use crate::limits::{DESERTED_ROOM_KEPT_FOR, RELOAD_TIME, SEAT_KEPT_FOR};
use crate::matches::GameInfo;
use crate::protocol::{RoomSettings, Round, is_default};

/// A cluster stores this as JSON, and nodes of different versions read each other's rooms. So a new
/// field, here or in a type inside it, needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Room {
    pub(crate) code: String,
    pub(crate) game: String,
    pub(crate) version: String,
    pub(crate) settings: RoomSettings,
    /// Whether a quick match may fill it.
    pub(super) is_quick: bool,
    /// A booked room is for certain users and for one match.
    pub(super) booking: Option<Booking>,
    pub(super) members: BTreeMap<Seat, Member>,
    pub(super) host: Seat,
    pub(super) bans: VecDeque<Ban>,
    /// The current or the latest round.
    pub(super) round: Option<Round>,
    /// How many rounds have started.
    pub(super) rounds: u32,
    /// The hash of a quick room's filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) filter: Option<Hash>,
    /// What the server had of the game when the room was opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) game_info: Option<GameInfo>,
    /// Until then the first round starts by itself only if the room is full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) fills_until: Option<Duration>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) admissions: Admissions,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) results: Results,
    /// For the seed of the next round, if that is secret. No client may see it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) server_share: Option<Reveal>,
    /// The nodes that have watchers of the room.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) followers: BTreeSet<NodeId>,
}

/// What a room remembers of a kicked player.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Ban {
    pub(super) identity: Option<Identity>,
    pub(super) caller: Caller,
}

impl Room {
    pub(super) fn new(code: String, game: String, version: String, settings: RoomSettings) -> Self {
        Self {
            code,
            game,
            version,
            settings,
            is_quick: false,
            booking: None,
            members: BTreeMap::new(),
            host: Seat(0),
            bans: VecDeque::new(),
            round: None,
            rounds: 0,
            filter: None,
            game_info: None,
            fills_until: None,
            admissions: Admissions::default(),
            results: Results::default(),
            server_share: None,
            followers: BTreeSet::new(),
        }
    }

    pub(crate) fn key(&self) -> RoomKey {
        RoomKey::new(&self.code)
    }

    /// All members, also those whose connection has dropped.
    pub(crate) fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.values()
    }

    pub(crate) fn connected(&self) -> impl Iterator<Item = &Member> {
        self.members().filter(|member| member.is_connected())
    }

    /// The nodes that have a connected player or a watcher.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.connected().map(|member| member.caller.id.node).chain(self.followers.iter().copied())
    }

    pub(crate) fn free_seats(&self) -> usize {
        self.settings.size.saturating_sub(self.members.len())
    }

    pub(crate) fn seat_of(&self, caller: CallerId) -> Option<Seat> {
        self.members.iter().find(|(_, member)| member.caller.id == caller).map(|(&seat, _)| seat)
    }

    /// Keeps the seats of the players who are gone and have an identity, and frees those of the rest.
    pub(crate) fn disconnect(&mut self, is_gone: impl Fn(CallerId) -> bool, now: Duration) {
        self.members.retain(|_, member| {
            if member.is_connected() && is_gone(member.caller.id) {
                member.dropped_at = Some(now);
                member.ready = false;
            }
            member.is_connected() || member.identity.is_some()
        });
    }

    /// Undoes [`Self::disconnect`] for players who were only taken for gone, if their seats were kept.
    pub(crate) fn reconnect(&mut self, is_connected: impl Fn(CallerId) -> bool) {
        for member in self.members.values_mut().filter(|member| is_connected(member.caller.id)) {
            member.dropped_at = None;
        }
    }

    /// When the passing of time next changes the room.
    pub(crate) fn next_timeout(&self) -> Option<Duration> {
        let kept_for = self.seat_kept_for();
        let seats = self.members().filter_map(|member| Some(member.dropped_at? + kept_for));
        let booking = self.booking.as_ref().and_then(|booking| booking.open_until);
        seats.chain(booking).chain(self.end_time()).chain(self.start_time()).min()
    }

    /// In a match with its own `leaveAfterMs`, a seat is kept for as long as its player could play
    /// on, and where a newcomer could take it, no longer.
    fn seat_kept_for(&self) -> Duration {
        let leave_after = self.running_match().and(self.settings.leave_after());
        let shortest = if self.settings.joins_in_progress() { RELOAD_TIME } else { SEAT_KEPT_FOR };
        let kept_for = leave_after.map_or(SEAT_KEPT_FOR, |time| time.max(shortest));
        let deserted_for =
            self.settings.server_waits_for().clamp(SEAT_KEPT_FOR, DESERTED_ROOM_KEPT_FOR);
        if self.connected().next().is_some() { kept_for } else { kept_for.min(deserted_for) }
    }

    /// Frees the seats that have been kept for long enough, and closes a booking whose time is up.
    pub(super) fn expire(&mut self, now: Duration) {
        let kept_for = self.seat_kept_for();
        self.members.retain(|_, member| member.dropped_at.is_none_or(|at| now < at + kept_for));
        self.expire_booking(now);
    }

    /// Restores what must hold after any change. Returns `None` for a room that has no use left.
    pub(super) fn normalize(mut self, now: Duration) -> Option<Self> {
        if !self.members.contains_key(&self.host) {
            let successor = self.members.iter().min_by_key(|(_, member)| !member.is_connected());
            self.host = successor.map_or(self.host, |(&seat, _)| seat);
        }
        self.end_round_if_due(now);
        self.reopen_if_all_are_ready();
        (self.has_open_booking() || !self.members.is_empty()).then_some(self)
    }
}
