//! The arguments of requests.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use tickseal_hub::deserialize_lossy;
use tickseal_sim::Seat;
use tickseal_sim::format::{OccupantId, PublicKey, Share, Signature};

use super::{ErrorCode, PROTOCOL, Refusal, RoomSettings};

/// A client's JSON, passed on as it came.
pub(crate) type Json = Box<RawValue>;

/// The argument of `create`, `join` and `quickMatch`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    #[serde(rename = "protocol")]
    _protocol: u32,
    #[serde(default)]
    pub(crate) features: Vec<Feature>,
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) version: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) code: Option<String>,
    pub(crate) room: Option<Box<RoomSettings>>,
    /// A quick match meets only those with an equal one.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) filter: Option<Value>,
    /// The seat that the player asks for.
    pub(crate) seat: Option<Seat>,
    /// Follows the room, and takes no seat.
    #[serde(default)]
    pub(crate) watch: bool,
    #[serde(default)]
    pub(crate) player: Box<Applicant>,
}

/// Something that the first release's pages cannot do. A page lists what it can.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Feature {
    /// Play a script in `hosted`.
    HostedScripts,
    /// Play a match in format 2 and a module of ABI 2, and follow a room with open seats or secrets.
    #[serde(rename = "format-2")]
    Format2,
    /// That of a newer page.
    #[serde(other)]
    Unknown,
}

/// The player who enters a room.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Applicant {
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) name: String,
    pub(crate) metadata: Option<Json>,
    pub(crate) key: Option<PublicKey>,
    pub(crate) proof: Option<Signature>,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) secret: Option<String>,
}

/// The argument of `queue`: the ladder, and what the player will enter its room with.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QueueEntry {
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) ladder: String,
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) version: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) name: String,
    pub(crate) metadata: Option<Json>,
    pub(crate) key: Option<PublicKey>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListFilter {
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) version: Option<String>,
    /// Lists the rooms whose match can be watched, in place of those that can be joined.
    #[serde(default)]
    pub(crate) live: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ready {
    pub(crate) ready: bool,
    /// The round that it is for. If that has started, the request does nothing.
    pub(crate) round: Option<u32>,
    /// The player's part of that round's seed, if it is secret.
    pub(crate) share: Option<Share>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Start {
    /// As in [`Ready`].
    pub(crate) round: Option<u32>,
    /// As in [`Ready`].
    pub(crate) share: Option<Share>,
    /// Take the place of those in the rules, for later rounds too.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) options: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AdmissionRequest {
    pub(crate) round: u32,
    /// The player's last occupant, if that has left the match.
    pub(crate) after: Option<OccupantId>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Finish {
    pub(crate) round: u32,
}

/// The argument of `kick` and `takeSeat`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SeatChoice {
    pub(crate) seat: Seat,
}

/// The argument of `setPlayer`. An absent field keeps its value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlayerChange {
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) name: Option<String>,
    pub(crate) metadata: Option<Json>,
}

/// The argument of `send` and `signal`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Outgoing {
    /// Without a seat, every other player gets the data.
    pub(crate) to: Option<Seat>,
    pub(crate) data: Option<Json>,
}

impl Entry {
    /// Reads the protocol's version first, since another version may differ in everything else.
    pub(super) fn parse(json: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Greeting {
            protocol: u32,
        }
        let Greeting { protocol } = parse(json)?;
        if protocol != PROTOCOL {
            return Err(ErrorCode::VersionMismatch.because(format!(
                "the client speaks protocol {protocol} and the server {PROTOCOL}: update the older"
            )));
        }
        parse(json)
    }
}

impl Ready {
    /// Without a newer field it reads the first release's argument, whose refusals name none.
    pub(super) fn parse(json: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Ready {
            ready: bool,
        }
        if json.contains("\"round\"") || json.contains("\"share\"") {
            return parse(json);
        }
        parse(json).map(|Ready { ready }| Self { ready, round: None, share: None })
    }
}

pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    serde_json::from_str(json).map_err(|error| ErrorCode::BadRequest.because(error.to_string()))
}
