//! The arguments, events and errors of the rooms API, as `docs/reference/rooms.md` describes them.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tickseal_hub::deserialize_lossy;
use tickseal_sim::Seat;
use tickseal_sim::replay::{PublicKey, Rules, Signature};

/// What a client states when it enters a room.
pub(super) const PROTOCOL: u32 = 1;

/// Every RPC's name starts with this.
pub(super) const PREFIX: &str = "tickseal/rooms/";
pub(super) const STATE_EVENT: &str = "tickseal/rooms/state";
pub(super) const MESSAGE_EVENT: &str = "tickseal/rooms/message";
pub(super) const SIGNAL_EVENT: &str = "tickseal/rooms/signal";
pub(super) const REMOVED_EVENT: &str = "tickseal/rooms/removed";

/// A client's JSON, passed on as it came.
pub(super) type Json = Box<RawValue>;

/// The argument of `create`, `join` and `quickMatch`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    #[serde(rename = "protocol")]
    _checked_first: u32,
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(super) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) version: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) code: Option<String>,
    pub(super) room: Option<Settings>,
    #[serde(default)]
    pub(super) player: Applicant,
}

/// What is read of an [`Entry`] first, since another protocol may differ in everything else.
#[derive(Deserialize)]
pub(super) struct Greeting {
    pub(super) protocol: u32,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub(super) size: usize,
    #[serde(default)]
    pub(super) public: bool,
    pub(super) metadata: Option<Json>,
    /// With these, each round is a match, and gets a signed header.
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) rules: Option<Rules>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Applicant {
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) name: String,
    pub(super) metadata: Option<Json>,
    pub(super) key: Option<PublicKey>,
    pub(super) proof: Option<Signature>,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) secret: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct List {
    #[serde(deserialize_with = "deserialize_lossy")]
    pub(super) game: String,
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) version: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ready {
    pub(super) ready: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Kick {
    pub(super) seat: Seat,
}

/// The argument of `setRoom`. What is absent stays.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RoomChange {
    pub(super) public: Option<bool>,
    pub(super) metadata: Option<Json>,
}

/// The argument of `setPlayer`. What is absent stays.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlayerChange {
    #[serde(default, deserialize_with = "deserialize_lossy")]
    pub(super) name: Option<String>,
    pub(super) metadata: Option<Json>,
}

/// The argument of `send` and `signal`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Outgoing {
    /// Without it, every other seat.
    pub(super) to: Option<Seat>,
    pub(super) data: Option<Json>,
}

#[derive(Serialize)]
pub(super) struct Incoming {
    pub(super) from: Seat,
    pub(super) data: Option<Json>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::enum_variant_names, reason = "clients see these names")]
pub(super) enum Code {
    BadRequest,
    VersionMismatch,
    RateLimited,
    TooManyRooms,
    TooManyMatches,
    ServerStopping,
    Unavailable,
    NoSuchRoom,
    CodeTaken,
    RoomFull,
    InProgress,
    Kicked,
    NotInvited,
    BookingOver,
    Replaced,
    BadProof,
    AlreadyInRoom,
    NotInRoom,
    NotHost,
    NoSuchSeat,
}

/// An RPC's error, and the reason in a `removed` event.
#[derive(Debug, Serialize)]
pub(super) struct Refusal {
    pub(super) code: Code,
    pub(super) message: String,
}

impl Code {
    pub(super) fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into() }
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the rooms API has no map or failing serializer")
}
