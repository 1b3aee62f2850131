//! The errors of requests.

use serde::Serialize;
use strum::IntoStaticStr;

/// Why the server refuses a request, or has removed a player.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, IntoStaticStr)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "RoomErrorCode"))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ErrorCode {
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
    NoSuchLadder,
}

/// An RPC's error, and the data of a `removed` event.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Refusal {
    pub(crate) code: ErrorCode,
    pub(crate) message: String,
    /// For a page whose version of the game is not the room's.
    #[serde(rename = "roomVersion", skip_serializing_if = "Option::is_none")]
    pub(crate) room_version: Option<String>,
}

impl ErrorCode {
    pub(crate) fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into(), room_version: None }
    }
}

impl Refusal {
    pub(crate) fn not_in_room() -> Self {
        ErrorCode::NotInRoom.because("this connection is in no room")
    }

    pub(crate) fn only_watching() -> Self {
        ErrorCode::NotInRoom.because("this connection only watches the room: take a seat first")
    }

    pub(crate) fn no_such_room() -> Self {
        ErrorCode::NoSuchRoom.because("there is no room with this code")
    }

    pub(crate) fn booking_closed() -> Self {
        ErrorCode::BookingOver
            .because("the match is off: not everybody came in time, or it was cancelled")
    }

    pub(crate) fn queues_full() -> Self {
        ErrorCode::RateLimited.because("the queues are full: try again in a minute")
    }

    pub(crate) fn too_many_rooms() -> Self {
        ErrorCode::TooManyRooms.because("the server has all the rooms that it allows")
    }

    pub(crate) fn stopping() -> Self {
        ErrorCode::ServerStopping.because("the server is stopping: try again in a minute")
    }

    pub(crate) fn no_database() -> Self {
        ErrorCode::Unavailable
            .because("the server cannot reach its database: try again in a few seconds")
    }
}
