//! The arguments of requests.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_hub::deserialize_lossy;
use tickseal_sim::Seat;
use tickseal_sim::format::{GameId, Mode, PublicKey, Rules, Signature};

use super::{ErrorCode, PROTOCOL, Refusal};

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
    pub(crate) room: Option<RoomSettings>,
    #[serde(default)]
    pub(crate) player: Box<Applicant>,
}

/// Something that the first release's pages cannot do. A page lists what it can.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Feature {
    /// Play a script in `hosted`.
    HostedScripts,
    /// That of a newer page.
    #[serde(other)]
    Unknown,
}

/// What the creator of a room chooses.
#[derive(Clone, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub(crate) struct RoomSettings {
    /// The number of seats. A round starts when all are taken and ready.
    pub(crate) size: usize,
    /// Whether `Room.list` shows it.
    #[serde(default)]
    #[cfg_attr(test, ts(optional, as = "Option<bool>"))]
    pub(crate) public: bool,
    #[cfg_attr(test, ts(optional, type = "unknown"))]
    pub(crate) metadata: Option<Json>,
    /// With these, each round is a match, and gets a signed header.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    #[cfg_attr(test, ts(optional, type = "Rules"))]
    pub(crate) rules: Option<Rules>,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListFilter {
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(crate) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(crate) version: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ready {
    pub(crate) ready: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kick {
    pub(crate) seat: Seat,
}

/// The argument of `setRoom`. An absent field keeps its value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RoomChange {
    pub(crate) public: Option<bool>,
    pub(crate) metadata: Option<Json>,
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

impl RoomSettings {
    /// The game that the server must have, for a room with these settings.
    pub(crate) fn required_game(&self) -> Option<&GameId> {
        required_game(self.rules.as_ref()?)
    }
}

/// Pages download a module from the server. They bring a script, which only `hosted` needs there.
pub(crate) fn required_game(rules: &Rules) -> Option<&GameId> {
    (rules.module.hash().is_some() || rules.mode == Mode::Hosted).then_some(&rules.module)
}

pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Refusal> {
    serde_json::from_str(json).map_err(|error| ErrorCode::BadRequest.because(error.to_string()))
}
