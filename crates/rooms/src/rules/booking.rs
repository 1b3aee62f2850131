//! Rooms that a backend sets up: one match, between users of its choice.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::MatchId;

use super::checks;
use super::member::Member;
use super::room::Room;
use crate::limits::{DEFAULT_BOOKING_SECONDS, MAX_BOOKING_SECONDS};
use crate::matches::GameInfo;
use crate::protocol::{Booked, BookingRequest, ErrorCode, Refusal, RoomSettings};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Booking {
    /// The login ids of the players, by seat.
    users: Vec<String>,
    pub(super) match_id: MatchId,
    /// The match may start until this time. `None` once it has started, or the time is up.
    pub(super) open_until: Option<Duration>,
}

impl Room {
    /// An empty room for the request's users alone, and the answer to the backend. `game_info`
    /// is there if the server has the module or bundle that the request names.
    pub(crate) fn booked(
        request: BookingRequest,
        game_info: Option<GameInfo>,
        code: String,
        match_id: MatchId,
        now: Duration,
    ) -> Result<(Self, Booked), Refusal> {
        let BookingRequest { game, version, rules, users, metadata, expires_in_seconds, .. } =
            request;
        checks::game(&game, &version)?;
        let distinct: HashSet<_> = users.iter().filter(|user| !user.is_empty()).collect();
        checks::require(!users.is_empty() && distinct.len() == users.len(), || {
            "users must be the login's ids of the players, each of them once".into()
        })?;
        let settings = RoomSettings {
            size: users.len(),
            metadata,
            rules: Some(rules),
            allow_watchers: request.allow_watchers.then_some(true),
            watch_delay_ms: request.watch_delay_ms,
            ..RoomSettings::default()
        };
        checks::settings(&settings, game_info)?;
        let seconds = expires_in_seconds.unwrap_or(DEFAULT_BOOKING_SECONDS);
        checks::require((1..=MAX_BOOKING_SECONDS).contains(&seconds), || {
            format!("expiresInSeconds is from 1 to {MAX_BOOKING_SECONDS}")
        })?;

        let until = now + Duration::from_secs(seconds);
        let booking = Some(Booking { users, match_id, open_until: Some(until) });
        let room = Self { booking, game_info, ..Self::new(code.clone(), game, version, settings) };
        Ok((room, Booked { code, match_id, expires_ms: until.as_millis() as u64 }))
    }

    /// How far watchers are kept behind, or `None` if nobody may watch. A booked room is for its
    /// users alone, unless the backend has said otherwise.
    pub(super) fn watch_delay(&self) -> Option<u32> {
        let is_private = self.booking.is_some() && self.settings.allow_watchers.is_none();
        self.settings.watch_delay().filter(|_| !is_private)
    }
}

impl Booking {
    /// The seat that is booked for `member`'s user.
    pub(super) fn seat_of(&self, member: &Member) -> Result<Seat, Refusal> {
        let caller = &member.caller;
        let mut seats = Seat::all(self.users.len()).zip(&self.users);
        let seat = seats.find(|&(_, id)| caller.authenticated && *id == caller.user);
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
