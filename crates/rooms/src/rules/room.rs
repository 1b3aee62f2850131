//! One room, and what dropped connections and the passing of time do to it.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;

use super::booking::Booking;
use super::caller::{Caller, CallerId};
use super::code::RoomKey;
use super::member::{Identity, Member};
use crate::limits::SEAT_KEPT_FOR;
use crate::protocol::{RoomSettings, Round};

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
    /// The current or the latest round. Nobody new joins while there is one.
    pub(super) round: Option<Round>,
    /// How many rounds have started.
    pub(super) rounds: u32,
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

    /// When [`Self::expire`] next has something to do.
    pub(crate) fn next_timeout(&self) -> Option<Duration> {
        let seats = self.members().filter_map(|member| Some(member.dropped_at? + SEAT_KEPT_FOR));
        seats.chain(self.booking.as_ref().and_then(|booking| booking.open_until)).min()
    }

    /// Frees the seats that have been kept for long enough, and closes a booking whose time is up.
    pub(super) fn expire(&mut self, now: Duration) {
        self.members
            .retain(|_, member| member.dropped_at.is_none_or(|at| now < at + SEAT_KEPT_FOR));
        if let Some(booking) = &mut self.booking {
            booking.open_until.take_if(|until| now >= *until);
        }
    }

    /// Restores what must hold after any change. Returns `None` for a room that has no use left.
    pub(super) fn normalize(mut self) -> Option<Self> {
        if !self.members.contains_key(&self.host) {
            let successor = self.members.iter().min_by_key(|(_, member)| !member.is_connected());
            self.host = successor.map_or(self.host, |(&seat, _)| seat);
        }
        self.reopen_if_all_are_ready();
        let awaits_players = self.booking.as_ref().is_some_and(Booking::is_open);
        (awaits_players || !self.members.is_empty()).then_some(self)
    }
}
