//! Rooms that a backend sets up: one match, between users of its choice.

use std::collections::HashSet;
use std::time::Duration;

use rand::random;
use serde::{Deserialize, Serialize};
use tickseal_hub::deserialize_lossy;
use tickseal_sim::replay::{MatchId, Rules};
use tickseal_sim::{Hex, Seat};

use super::limits::{BOOKING_LASTS, MAX_BOOKING_SECONDS, MAX_LABEL_CHARS};
use super::lobby::new_code;
use super::member::Member;
use super::protocol::{Code, Json, Refusal, Settings};
use super::room::Room;
use super::{Rooms, checks};

/// What a backend asks for.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct BookingRequest {
    #[serde(deserialize_with = "deserialize_lossy")]
    game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    version: String,
    /// What is played.
    #[serde(deserialize_with = "deserialize_lossy")]
    pub rules: Rules,
    /// By seat.
    #[serde(deserialize_with = "deserialize_lossy")]
    users: Vec<String>,
    metadata: Option<Json>,
    expires_in_seconds: Option<u64>,
}

/// What it gets.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Booked {
    code: String,
    #[serde(rename = "match")]
    match_id: MatchId,
    expires_ms: u64,
}

/// Why it does not.
#[derive(Debug, thiserror::Error)]
pub enum BookingError {
    /// Something in the request is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The server has no room, or is stopping.
    #[error("{0}")]
    Unavailable(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Booking {
    users: Vec<String>,
    pub(super) match_id: MatchId,
    /// Until then its match may start. `None` once it has, or the time is up.
    pub(super) open_until: Option<Duration>,
}

impl Rooms {
    /// Opens an empty room for the request's users alone.
    pub async fn book(&self, request: BookingRequest) -> Result<Booked, BookingError> {
        let BookingRequest { game, version, rules, users, metadata, expires_in_seconds } = request;
        if let Some(module) = rules.module.hash() {
            let looked_up = self.games.has(module).await;
            looked_up.map_err(|error| BookingError::Unavailable(error.to_string()))?;
        }
        let settings = Settings { size: users.len(), public: false, metadata, rules: Some(rules) };
        let seconds = expires_in_seconds.unwrap_or(BOOKING_LASTS.as_secs());
        let checked = checks::label("the game's name", &game)
            .and(checks::short_text("the game's version", &version, MAX_LABEL_CHARS))
            .and(check_users(&users))
            .and(checks::settings(&settings, &self.games))
            .and(checks::require((1..=MAX_BOOKING_SECONDS).contains(&seconds), || {
                format!("expiresInSeconds is from 1 to {MAX_BOOKING_SECONDS}")
            }));
        checked.map_err(|refusal| BookingError::Invalid(refusal.message))?;

        let (match_id, until) = (Hex(random()), self.clock.now() + Duration::from_secs(seconds));
        let booked = Booked { code: new_code(), match_id, expires_ms: until.as_millis() as u64 };
        let mut room = Room::new(booked.code.clone(), game, version, settings);
        room.booking = Some(Booking { users, match_id, open_until: Some(until) });
        let added = match &self.shared {
            Some(shared) => shared.add(room).await,
            None => self.lobby.lock().add(room).map(drop),
        };
        added.map_err(|refusal| BookingError::Unavailable(refusal.message))?;
        Ok(booked)
    }
}

fn check_users(users: &[String]) -> Result<(), Refusal> {
    let distinct: HashSet<_> = users.iter().filter(|user| !user.is_empty()).collect();
    checks::require(!users.is_empty() && distinct.len() == users.len(), || {
        "users must be the login's ids of the players, each of them once".into()
    })
}

impl Booking {
    /// The seat that is kept for `member`'s user.
    pub(super) fn seat_of(&self, member: &Member) -> Result<Seat, Refusal> {
        let caller = &member.caller;
        let mut seats = Seat::all(self.users.len()).zip(&self.users);
        let seat = seats.find(|&(_, id)| caller.authenticated && *id == caller.user);
        seat.map(|(seat, _)| seat).ok_or_else(|| {
            Code::NotInvited.because("this room is for certain users: log in as one of them")
        })
    }

    pub(super) fn is_open(&self) -> bool {
        self.open_until.is_some()
    }

    pub(super) fn require_open(&self) -> Result<(), Refusal> {
        let message = "this room was for one match, which has started or has expired";
        if self.is_open() { Ok(()) } else { Err(Code::BookingOver.because(message)) }
    }

    pub(super) fn close(&mut self) {
        self.open_until = None;
    }

    /// Closes it if its time is up, and says whether that has just happened.
    pub(super) fn expire(&mut self, now: Duration) -> bool {
        self.open_until.take_if(|until| now >= *until).is_some()
    }
}
