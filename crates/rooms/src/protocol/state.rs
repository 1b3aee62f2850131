//! What answers and events carry. The comments here also go into the SDK's types.

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{Header, PublicKey, Rules, Signed};

use super::Json;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RoomState<'a> {
    pub(crate) code: &'a str,
    pub(crate) game: &'a str,
    pub(crate) version: &'a str,
    pub(crate) size: usize,
    pub(crate) public: bool,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub(crate) metadata: &'a Option<Json>,
    #[cfg_attr(test, ts(type = "Rules | null"))]
    pub(crate) rules: &'a Option<Rules>,
    #[cfg_attr(test, ts(type = "number"))]
    pub(crate) host: Seat,
    pub(crate) players: Vec<Player<'a>>,
    pub(crate) round: &'a Option<Round>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Player<'a> {
    #[cfg_attr(test, ts(type = "number"))]
    pub(crate) seat: Seat,
    pub(crate) name: &'a str,
    /// The id of the player's login. It proves nothing unless `authenticated`.
    pub(crate) user: &'a str,
    pub(crate) authenticated: bool,
    #[cfg_attr(test, ts(type = "string | null"))]
    pub(crate) key: Option<PublicKey>,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub(crate) metadata: &'a Option<Json>,
    pub(crate) ready: bool,
    pub(crate) connected: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Round {
    /// Counted from 1.
    pub(crate) number: u32,
    /// When it starts, on the clock of `Room.now`.
    #[cfg_attr(test, ts(type = "number"))]
    pub(crate) start_ms: u64,
    #[cfg_attr(test, ts(type = "SignedHeader | null"))]
    pub(crate) header: Option<Signed<Header>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RoomListing<'a> {
    pub(crate) code: &'a str,
    pub(crate) version: &'a str,
    pub(crate) size: usize,
    pub(crate) players: usize,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub(crate) metadata: &'a Option<Json>,
}

/// The answer to a player who has entered a room.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Welcome<'a> {
    #[cfg_attr(test, ts(type = "number"))]
    pub(crate) seat: Seat,
    pub(crate) room: RoomState<'a>,
}

/// A message or a signal from another player.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Incoming<'a> {
    #[cfg_attr(test, ts(type = "number"))]
    pub(crate) from: Seat,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub(crate) data: &'a Option<Json>,
}
