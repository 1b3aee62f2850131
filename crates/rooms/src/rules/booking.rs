//! Rooms that a backend or a ladder sets up: one match, between users of its choice.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, MatchId, is_device_id};
use tickseal_store::{BookingProgress, NewBooking, OpenBooking};

use super::checks;
use super::member::Member;
use super::room::Room;
use crate::limits::{DEFAULT_BOOKING_SECONDS, MAX_BOOKING_SECONDS};
use crate::matches::GameInfo;
use crate::protocol::{BookingRequest, ErrorCode, Refusal, RoomSettings, is_default, to_json};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Booking {
    /// The login ids of the players, by seat.
    users: Vec<String>,
    pub(super) match_id: MatchId,
    /// The match may start until this time. `None` once it has started, or the time is up.
    pub(super) open_until: Option<Duration>,
    /// Whether a device login counts as proof of a user.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) allows_devices: bool,
    /// Whether a ladder made it. Its room closes with a no-show, so that those who waited move on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_ranked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) seed: Option<Hash>,
}

impl Room {
    /// An empty room for the request's users alone, and the booking's row. `game_info` is there if
    /// the server has the module or bundle that the request names.
    pub(crate) fn booked(
        request: BookingRequest,
        game_info: Option<GameInfo>,
        code: String,
        match_id: MatchId,
        now: Duration,
    ) -> Result<(Self, NewBooking), Refusal> {
        check(&request)?;
        let BookingRequest { game, version, rules, users, metadata, ladder, seed, .. } = request;
        let settings = RoomSettings {
            size: users.len(),
            metadata,
            rules: Some(rules),
            allow_watchers: request.allow_watchers.then_some(true),
            watch_delay_ms: request.watch_delay_ms,
            ..RoomSettings::default()
        };
        checks::settings(&settings, game_info)?;
        let seconds = request.expires_in_seconds.unwrap_or(DEFAULT_BOOKING_SECONDS);
        checks::require((1..=MAX_BOOKING_SECONDS).contains(&seconds), || {
            format!("expiresInSeconds is from 1 to {MAX_BOOKING_SECONDS}")
        })?;

        let lifetime = Duration::from_secs(seconds);
        let booking = Some(Booking {
            users: users.clone(),
            match_id,
            open_until: Some(now + lifetime),
            allows_devices: request.allow_devices,
            is_ranked: ladder.is_some(),
            seed,
        });
        let room = Self { booking, game_info, ..Self::new(code.clone(), game, version, settings) };
        let row = NewBooking {
            match_id: match_id.to_string(),
            code,
            users,
            ladder,
            room: to_json(&room),
            expires_at: (now + lifetime).as_millis() as i64,
            lifetime,
        };
        Ok((room, row))
    }

    /// The empty room of a booking. Its deadline is set anew, since this may be another clock.
    pub(crate) fn restored(open: &OpenBooking, now: Duration) -> serde_json::Result<Self> {
        let mut room: Self = serde_json::from_str(&open.room)?;
        if let Some(booking) = &mut room.booking {
            booking.open_until = Some(now + open.time_left);
        }
        Ok(room)
    }

    /// Whether it is booked for a match that may still start.
    pub(crate) fn has_open_booking(&self) -> bool {
        self.booking.as_ref().is_some_and(Booking::is_open)
    }

    /// Whether it is booked for this match, and that has not started.
    pub(super) fn awaits_match(&self, match_id: &str) -> bool {
        let is_booked = |booking: &Booking| booking.match_id.to_string() == match_id;
        self.rounds == 0 && self.booking.as_ref().is_some_and(is_booked)
    }

    /// Who is there and ready, while the booking is open.
    pub(crate) fn progress(&self) -> Option<BookingProgress> {
        let booking = self.booking.as_ref().filter(|booking| booking.is_open())?;
        let (seated, ready) = (self.seats_where(|_| true), self.seats_where(Member::is_ready));
        let match_id = booking.match_id.to_string();
        Some(BookingProgress { match_id, seated, ready, has_started: false })
    }

    /// The same for a room whose match is just starting, which takes everybody.
    pub(crate) fn progress_at_start(&self) -> Option<BookingProgress> {
        let (match_id, all) = (self.booking.as_ref()?.match_id, self.seats_where(|_| true));
        let match_id = match_id.to_string();
        Some(BookingProgress { match_id, seated: all, ready: all, has_started: true })
    }

    /// Closes a booking whose time is up.
    pub(super) fn expire_booking(&mut self, now: Duration) {
        if let Some(booking) = &mut self.booking
            && booking.open_until.take_if(|until| now >= *until).is_some()
            && booking.is_ranked
        {
            self.members.clear();
        }
    }

    /// How far watchers are kept behind, or `None` if nobody may watch. A booked room is for its
    /// users alone, unless the backend has said otherwise.
    pub(super) fn watch_delay(&self) -> Option<u32> {
        let is_private = self.booking.is_some() && self.settings.allow_watchers.is_none();
        self.settings.watch_delay().filter(|_| !is_private)
    }

    /// A bit for each seat. `MAX_ROOM_SIZE` of them fit.
    fn seats_where(&self, is_set: impl Fn(&Member) -> bool) -> u64 {
        let members = self.members.iter().filter(|(_, member)| is_set(member));
        members.fold(0, |bits, (seat, _)| bits | 1 << seat.index())
    }
}

impl Booking {
    /// The seat that is booked for `member`'s user.
    pub(super) fn seat_of(&self, member: &Member) -> Result<Seat, Refusal> {
        let caller = &member.caller;
        let is_proven = caller.authenticated || (self.allows_devices && caller.is_device());
        let mut seats = Seat::all(self.users.len()).zip(&self.users);
        let seat = seats.find(|&(_, id)| is_proven && *id == caller.user);
        seat.map(|(seat, _)| seat).ok_or_else(|| {
            ErrorCode::NotInvited.because("this room is for certain users: log in as one of them")
        })
    }

    pub(super) fn is_open(&self) -> bool {
        self.open_until.is_some()
    }

    pub(super) fn require_open(&self) -> Result<(), Refusal> {
        let message = "this room was for one match, which has started or has expired";
        if self.is_open() { Ok(()) } else { Err(ErrorCode::BookingOver.because(message)) }
    }
}

fn check(request: &BookingRequest) -> Result<(), Refusal> {
    let BookingRequest { game, version, users, .. } = request;
    checks::game(game, version)?;
    let distinct: HashSet<_> = users.iter().filter(|user| !user.is_empty()).collect();
    checks::require(!users.is_empty() && distinct.len() == users.len(), || {
        "users must be the login's ids of the players, each of them once".into()
    })?;
    let has_device = users.iter().any(|user| is_device_id(user));
    checks::require(request.allow_devices || !has_device, || {
        "anybody can make a device login: set allowDevices to book one all the same".into()
    })?;
    checks::require(request.seed.is_none() || !request.rules.secret, || {
        "a secret match cannot have a fixed seed".into()
    })
}
