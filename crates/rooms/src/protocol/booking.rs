//! The request by which a backend books a room, and its answers.

use serde::{Deserialize, Serialize};
use tickseal_hub::deserialize_lossy;
use tickseal_sim::format::{Hash, MatchId, Rules};

use super::Json;

/// Asks for a room in which certain users play one match.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct BookingRequest {
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) version: String,
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) rules: Rules,
    /// The login ids of the players, by seat.
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) users: Vec<String>,
    pub(crate) metadata: Option<Json>,
    pub(crate) expires_in_seconds: Option<u64>,
    /// Off unless it is asked for, since the room is for its users alone.
    #[serde(default)]
    pub(crate) allow_watchers: bool,
    pub(crate) watch_delay_ms: Option<u32>,
    /// Whether `users` may have the ids of device logins.
    #[serde(default)]
    pub(crate) allow_devices: bool,
    /// The ladder whose queue asks. No backend can name one.
    #[serde(skip)]
    pub(crate) ladder: Option<String>,
    /// The match's seed, for a ladder on which everybody gets the same.
    #[serde(skip)]
    pub(crate) seed: Option<Hash>,
}

impl BookingRequest {
    /// With the defaults of a backend's request.
    pub(crate) fn new(game: String, version: String, rules: Rules, users: Vec<String>) -> Self {
        Self {
            game,
            version,
            rules,
            users,
            metadata: None,
            expires_in_seconds: None,
            allow_watchers: false,
            watch_delay_ms: None,
            allow_devices: false,
            ladder: None,
            seed: None,
        }
    }
}

/// A room that has been booked.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Booked {
    pub(crate) code: String,
    #[serde(rename = "match")]
    pub(crate) match_id: MatchId,
    pub(crate) expires_ms: u64,
}

/// Why a room cannot be booked.
#[derive(Debug, thiserror::Error)]
pub enum BookingError {
    /// Something in the request is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The server is full, is stopping, or cannot reach its database.
    #[error("{0}")]
    Unavailable(String),
}
