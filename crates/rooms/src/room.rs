//! One room: its seats, and its rounds.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;
use std::time::Duration;

use rand::random;
use serde::{Deserialize, Serialize};
use tickseal_live::Busy;
use tickseal_live::Live;
use tickseal_sim::replay::{FORMAT, Header, Mode, Signed};
use tickseal_sim::{Hex, Seat};

use super::booking::Booking;
use super::caller::{Caller, CallerId};
use super::limits::{COUNTDOWN, MAX_BANS, SEAT_KEPT_FOR};
use super::member::{Identity, Member, MemberState};
use super::protocol::{Code, Json, Refusal, STATE_EVENT, Settings, to_json};

/// Signs a round's header, given the players' addresses, and sees to it that its match starts.
pub(super) type Starter<'a> = dyn FnMut(Header, Vec<IpAddr>) -> Result<Signed<Header>, Busy> + 'a;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Round {
    number: u32,
    start_ms: u64,
    header: Option<Signed<Header>>,
}

/// What is kept of a kicked player.
#[derive(Clone, Serialize, Deserialize)]
struct Ban {
    identity: Option<Identity>,
    caller: Caller,
}

/// Nodes of different versions read each other's rooms, so a new field needs a default.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Room {
    pub(super) code: String,
    pub(super) game: String,
    pub(super) version: String,
    pub(super) settings: Settings,
    /// Whether a quick match may fill it.
    pub(super) is_quick: bool,
    /// With this, it is for certain users and for one match.
    pub(super) booking: Option<Booking>,
    pub(super) members: BTreeMap<Seat, Member>,
    pub(super) host: Seat,
    bans: VecDeque<Ban>,
    /// The round that is being played, or was last. Nobody new joins while there is one.
    round: Option<Round>,
    rounds: u32,
}

#[derive(Serialize)]
pub(super) struct RoomState<'a> {
    code: &'a str,
    game: &'a str,
    version: &'a str,
    #[serde(flatten)]
    settings: &'a Settings,
    host: Seat,
    players: Vec<MemberState<'a>>,
    round: &'a Option<Round>,
}

#[derive(Serialize)]
pub(super) struct Listing<'a> {
    code: &'a str,
    version: &'a str,
    size: usize,
    players: usize,
    metadata: &'a Option<Json>,
}

impl Room {
    pub(super) fn new(code: String, game: String, version: String, settings: Settings) -> Self {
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

    pub(super) fn has_started(&self) -> bool {
        self.round.is_some()
    }

    pub(super) fn is_deserted(&self) -> bool {
        self.members.is_empty() && !self.booking.as_ref().is_some_and(Booking::is_open)
    }

    pub(super) fn is_open(&self) -> bool {
        self.round.is_none() && self.members.len() < self.settings.size
    }

    /// The connections of all members, also those that have dropped.
    pub(super) fn callers(&self) -> impl Iterator<Item = CallerId> {
        self.members.values().map(|member| member.caller.id)
    }

    pub(super) fn connected(&self) -> impl Iterator<Item = CallerId> {
        self.members.values().filter(|member| member.is_connected()).map(|member| member.caller.id)
    }

    pub(super) fn seat_of(&self, caller: CallerId) -> Option<Seat> {
        self.members.iter().find(|(_, member)| member.caller.id == caller).map(|(&seat, _)| seat)
    }

    pub(super) fn has_banned(&self, caller: CallerId) -> bool {
        self.bans.iter().any(|ban| ban.caller.id == caller)
    }

    /// When a kept seat or the booking runs out next.
    pub(super) fn due(&self) -> Option<Duration> {
        let seats = self.members.values().filter_map(|member| member.dropped_at);
        let booking = self.booking.as_ref().and_then(|booking| booking.open_until);
        seats.map(|dropped_at| dropped_at + SEAT_KEPT_FOR).chain(booking).min()
    }

    /// The seat that `member` holds already, by its identity.
    pub(super) fn seat_held_by(&self, member: &Member) -> Option<Seat> {
        let is_same = |held: &Member| held.identity.is_some() && held.identity == member.identity;
        self.members.iter().find(|(_, held)| is_same(held)).map(|(&seat, _)| seat)
    }

    /// The seat that `member` would get: the one that it holds, or the lowest that is free.
    pub(super) fn seat_for(&self, member: &Member) -> Result<Seat, Refusal> {
        let held = self.seat_held_by(member);
        let booked = self.booking.as_ref().map(|booking| booking.seat_of(member)).transpose()?;
        if let Some(seat) = held.filter(|&held| booked.is_none_or(|booked| booked == held)) {
            return Ok(seat);
        }
        if self.bans.iter().any(|ban| ban.covers(member)) {
            return Err(Code::Kicked.because("the host has removed this player from the room"));
        }
        if self.settings.rules.is_some() && member.key().is_none() {
            return Err(Code::BadProof.because("a room with rules needs a key and its proof"));
        }
        if let (Some(booking), Some(seat)) = (&self.booking, booked) {
            if held.is_some() {
                return Err(Code::BadProof.because("another user in this room has this key"));
            }
            // Until the match starts, the user may come back with another key.
            return booking.require_open().map(|()| seat);
        }
        let size = self.settings.size;
        match Seat::all(size).find(|seat| !self.members.contains_key(seat)) {
            None => Err(Code::RoomFull.because(format!("all {size} seats of the room are taken"))),
            Some(_) if self.round.is_some() => {
                Err(Code::InProgress.because("the room is in the middle of a round"))
            }
            Some(seat) => Ok(seat),
        }
    }

    pub(super) fn ban(&mut self, member: &Member) {
        if self.bans.len() == MAX_BANS {
            self.bans.pop_front();
        }
        self.bans.push_back(Ban { identity: member.identity, caller: member.caller.clone() });
    }

    /// Starts a round if `seat` is the last to be ready. Nothing changes if it cannot start.
    pub(super) fn set_ready(
        &mut self,
        seat: Seat,
        ready: bool,
        live: &Live,
        start: &mut Starter<'_>,
    ) -> Result<(), Refusal> {
        self.booking.iter().filter(|_| ready).try_for_each(Booking::require_open)?;
        let is_full = self.members.len() == self.settings.size;
        let mut others = self.members.iter().filter(|&(&other, _)| other != seat);
        if ready && is_full && others.all(|(_, member)| member.is_waiting()) {
            return self.start_round(live, start);
        }
        self.members.entry(seat).and_modify(|member| member.ready = ready);
        Ok(())
    }

    /// Draws the consequences of a change, and tells everybody the new state.
    pub(super) fn settle(&mut self) {
        if !self.members.contains_key(&self.host) {
            let heir = self.members.iter().min_by_key(|(_, member)| !member.is_connected());
            self.host = heir.map_or(self.host, |(&seat, _)| seat);
        }
        // After a round, ready asks for a rematch. With a seat empty, the room opens again.
        if self.members.values().all(Member::is_waiting) {
            self.round = None;
        }
        let state = to_json(&self.state());
        self.members.values().for_each(|member| member.emit(STATE_EVENT, &state));
    }

    fn start_round(&mut self, live: &Live, start: &mut Starter<'_>) -> Result<(), Refusal> {
        let start_ms = (live.clock().now() + COUNTDOWN).as_millis() as u64;
        let header = self.settings.rules.clone().map(|rules| Header {
            format: FORMAT,
            issuer: live.issuer(),
            match_id: self
                .booking
                .as_ref()
                .map_or_else(|| Hex(random()), |booking| booking.match_id),
            sealer: (rules.mode == Mode::Mesh).then_some(self.host),
            rules,
            seats: self.members.values().filter_map(Member::player).collect(),
            seed: Hex(random()),
            start_ms,
        });
        let addresses = self.members.values().map(|member| member.caller.address).collect();
        let header = header.map(|header| start(header, addresses)).transpose();
        let header = header.map_err(|busy| match busy {
            Busy::Stopping => Code::ServerStopping.because(busy.to_string()),
            _ => Code::TooManyMatches.because(busy.to_string()),
        })?;
        self.members.values_mut().for_each(|member| member.ready = false);
        self.booking.iter_mut().for_each(Booking::close);
        self.rounds += 1;
        self.round = Some(Round { number: self.rounds, start_ms, header });
        Ok(())
    }

    pub(super) fn state(&self) -> RoomState<'_> {
        let Self { code, game, version, settings, host, round, .. } = self;
        let players = self.members.iter().map(|(&seat, member)| member.state(seat)).collect();
        RoomState { code, game, version, settings, host: *host, players, round }
    }

    pub(super) fn listing(&self) -> Listing<'_> {
        let Self { code, version, settings: Settings { size, metadata, .. }, members, .. } = self;
        Listing { code, version, size: *size, players: members.len(), metadata }
    }
}

impl Ban {
    fn covers(&self, member: &Member) -> bool {
        let (then, now) = (&self.caller, &member.caller);
        then.id == now.id
            || self.identity.is_some() && self.identity == member.identity
            || then.authenticated && now.authenticated && then.user == now.user
    }
}
