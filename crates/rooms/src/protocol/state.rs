//! What answers and events carry. The comments here also go into the SDK's types.

use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{Hash, Header, MatchId, OccupantId, PublicKey, Rules, Signed};

use super::{Json, is_default};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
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
    /// The number of the last round, while `round` is null again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) last_round: Option<u32>,
    /// This and the next five are as in `RoomSettings`, and absent unless they were set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) min_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) join_in_progress: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) countdown_ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) start_after_ms: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) allow_watchers: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) watch_delay_ms: Option<u32>,
    /// In a room of secret matches, the hash of the server's share of the next round's seed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional, type = "string"))]
    pub(crate) commitment: Option<Hash>,
    /// The last few, the oldest first. Absent until there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional, type = "Array<RoundResult>"))]
    pub(crate) results: Option<&'a [RoundResult]>,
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
    /// The player's number in the round's match, if it has joined that in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional, type = "number"))]
    pub(crate) occupant: Option<OccupantId>,
    /// Absent until the player has a result that names `winners`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub(crate) tally: Option<Tally>,
}

/// How a player has fared in this room.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Tally {
    pub(crate) wins: u32,
    pub(crate) draws: u32,
    pub(crate) losses: u32,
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
    /// True once the server has its result, or all its players are done with it. Absent until then.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, ts(optional, as = "Option<bool>"))]
    pub(crate) is_over: bool,
}

/// The server's verdict on a round's match.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct RoundResult {
    pub(crate) round: u32,
    #[serde(rename = "match")]
    #[cfg_attr(test, ts(type = "string"))]
    pub(crate) match_id: MatchId,
    /// The replay's id. Its page is `/replays/{id}`.
    pub(crate) replay: String,
    /// Treat one that you do not know as not verified.
    pub(crate) verdict: String,
    /// What the game ended with, if the replay settles the match.
    pub(crate) result: Option<String>,
    /// The last player in each seat of the match, or null if it stayed empty.
    pub(crate) players: Vec<Option<ResultPlayer>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResultPlayer {
    pub(crate) name: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub(crate) key: PublicKey,
    /// Whether it left before the end.
    pub(crate) has_left: bool,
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
    /// The id of the match that it plays, if that can be watched.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional, type = "string"))]
    pub(crate) match_id: Option<MatchId>,
}

/// The answer to a player who has entered a room.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Welcome<'a> {
    /// Null for a watcher.
    #[cfg_attr(test, ts(type = "number | null"))]
    pub(crate) seat: Option<Seat>,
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
