//! Protocol 1 of the rooms API. `tests/protocol-1.txt` shows every message on the wire.

mod arguments;
mod booking;
mod refusal;
mod settings;
mod state;

use serde::Serialize;
use strum::{EnumDiscriminants, EnumString, IntoStaticStr};

pub(crate) use self::arguments::*;
pub use self::booking::{Booked, BookingError, BookingRequest};
pub(crate) use self::refusal::{ErrorCode, Refusal};
pub(crate) use self::settings::{RoomChange, RoomSettings, required_game};
pub(crate) use self::state::*;

/// The version that a client states when it enters a room.
pub(crate) const PROTOCOL: u32 = 1;
/// Starts the name of every RPC and event.
pub(crate) const PREFIX: &str = "tickseal/rooms/";

/// An RPC with its argument. Its name is its [`Verb`] in camelCase. The answer is `null`, unless
/// the comment names one.
#[derive(EnumDiscriminants)]
#[strum_discriminants(name(Verb), vis(pub(crate)), derive(EnumString))]
#[strum_discriminants(strum(serialize_all = "camelCase"))]
#[cfg_attr(test, strum_discriminants(derive(ts_rs::TS), ts(rename_all = "camelCase")))]
pub(crate) enum Request {
    /// Answers with the server's clock, in Unix milliseconds.
    Time,
    /// Answers with the hash that this connection signs to prove its key.
    Challenge,
    /// Answers with a [`RoomListing`] for each public room that can be joined, or watched.
    List(ListFilter),
    /// Opens a room. This and the next two answer with a [`Welcome`].
    Create(Entry),
    /// Joins by code. If there is no such room and the entry has settings, it opens one.
    Join(Entry),
    /// Joins the fullest quick room with the same game, version, settings and filter, or opens one.
    QuickMatch(Entry),
    /// Enters a ladder's queue, or goes on waiting in it. Answers with the code of the room that
    /// has been booked, or after a few seconds with `null`.
    Queue(QueueEntry),
    /// Passes data on to other players as an [`Event::Message`].
    Send(Outgoing),
    /// The same as an [`Event::Signal`], which keeps WebRTC's negotiation apart from the game.
    Signal(Outgoing),
    /// Says whether the player wants the next round.
    Ready(Ready),
    /// For the host. Starts a round with those who are there.
    Start(Start),
    /// Answers with the player's signed admission to the running match, or `null` for a starter.
    Admission(AdmissionRequest),
    /// Says that the player is done with a round.
    Finish(Finish),
    /// Moves the player to a free seat.
    TakeSeat(SeatChoice),
    SetPlayer(PlayerChange),
    /// For the host.
    SetRoom(RoomChange),
    /// For the host. Removes a player, who cannot come back.
    Kick(SeatChoice),
    Leave,
}

/// What the server pushes to a connection.
#[derive(Serialize, IntoStaticStr)]
#[serde(untagged)]
#[strum(prefix = "tickseal/rooms/", serialize_all = "camelCase")]
pub(crate) enum Event<'a> {
    /// Follows every change of the room.
    State(RoomState<'a>),
    Message(Incoming<'a>),
    Signal(Incoming<'a>),
    /// The connection has lost its seat, or can no longer watch.
    Removed(Refusal),
}

impl Request {
    pub(crate) fn parse(verb: Verb, json: &str) -> Result<Self, Refusal> {
        Ok(match verb {
            Verb::Time => Self::Time,
            Verb::Challenge => Self::Challenge,
            Verb::List => Self::List(parse(json)?),
            Verb::Create => Self::Create(Entry::parse(json)?),
            Verb::Join => Self::Join(Entry::parse(json)?),
            Verb::QuickMatch => Self::QuickMatch(Entry::parse(json)?),
            Verb::Queue => Self::Queue(parse(json)?),
            Verb::Send => Self::Send(parse(json)?),
            Verb::Signal => Self::Signal(parse(json)?),
            Verb::Ready => Self::Ready(Ready::parse(json)?),
            Verb::Start => Self::Start(parse(json)?),
            Verb::Admission => Self::Admission(parse(json)?),
            Verb::Finish => Self::Finish(parse(json)?),
            Verb::TakeSeat => Self::TakeSeat(parse(json)?),
            Verb::SetPlayer => Self::SetPlayer(parse(json)?),
            Verb::SetRoom => Self::SetRoom(parse(json)?),
            Verb::Kick => Self::Kick(parse(json)?),
            Verb::Leave => Self::Leave,
        })
    }

    /// Whether it asks for a round, and so can wait for its game, and be told why it cannot start.
    pub(crate) fn asks_for_round(&self) -> bool {
        matches!(self, Self::Ready(Ready { ready: true, .. }) | Self::Start(_))
    }
}

/// What a verb works on. This decides its limits and its order before its argument is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// No room. It never waits behind other requests.
    Connection,
    /// Any room. It counts against the limit of its address.
    Lobby,
    /// Other players in the caller's room. It changes nothing.
    Players,
    /// The caller's room, which the rules change.
    Room,
}

impl Verb {
    pub(crate) fn scope(self) -> Scope {
        match self {
            Self::Time | Self::Challenge | Self::Queue => Scope::Connection,
            Self::List | Self::Create | Self::Join | Self::QuickMatch => Scope::Lobby,
            Self::Send | Self::Signal => Scope::Players,
            Self::Ready | Self::Start | Self::Admission | Self::Finish => Scope::Room,
            Self::TakeSeat | Self::SetPlayer | Self::SetRoom | Self::Kick | Self::Leave => {
                Scope::Room
            }
        }
    }
}

impl Event<'_> {
    pub(crate) fn name(&self) -> &'static str {
        self.into()
    }
}

/// What is at its default is left out, which keeps the first release's messages and rows as they were.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("no type of rooms has a serializer that fails")
}
