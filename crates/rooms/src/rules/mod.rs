//! The rules of rooms. They read no clock and no random numbers, and do no I/O.
//!
//! [`apply`] takes a room, a [`Change`] and the time, and returns the room as it is afterwards,
//! with the match to start, if any. It works on a copy, and may run again if another node has
//! changed the room meanwhile. So a rule can refuse at any point, and has nothing to undo.
//!
//! A rule sends no events. They follow from the stored room, through [`Room::state`] and
//! [`Room::has_kicked`], so that each node of a cluster derives them for its own connections.
//!
//! | A rule about | Goes in |
//! |---|---|
//! | Who may enter, and into which seat | `entry.rs` |
//! | What a player in a room may ask for | `requests.rs` |
//! | When a round starts and ends | `round.rs` |
//! | Dropped connections, expiry, and who is host | `room.rs` |
//! | Rooms that a backend sets up | `booking.rs` |
//! | What players are shown | `views.rs` |

mod booking;
mod caller;
mod checks;
mod code;
mod entry;
mod member;
mod requests;
mod room;
mod round;
#[cfg(test)]
mod tests;
mod views;

use std::time::Duration;

pub(crate) use self::caller::{Caller, CallerId};
#[cfg(test)]
pub(crate) use self::code::{CODE_ALPHABET, CODE_LENGTH};
pub(crate) use self::code::{RoomKey, code_from};
pub(crate) use self::entry::{Application, EntryKind, QueueId};
pub(crate) use self::member::Identity;
pub(crate) use self::room::Room;
pub(crate) use self::round::NewMatch;
use crate::protocol::{Refusal, Request};

/// Everything that can happen to a room.
pub(crate) enum Change {
    /// A player creates or joins the room.
    Enter(Application),
    /// A backend opens this room, with nobody in it.
    Book(Box<Room>),
    /// A player who is in the room asks for something.
    Request(CallerId, Request),
    /// A player's connection has closed.
    Disconnect(CallerId),
    /// Only time has passed.
    Timeout,
}

/// What a [`Change`] leads to.
pub(crate) struct Outcome {
    /// `None` if the room is gone.
    pub(crate) room: Option<Room>,
    /// If this match cannot start, the whole outcome is discarded.
    pub(crate) new_match: Option<NewMatch>,
}

/// `room` is `None` if there is none under the code. `now` is Unix time.
pub(crate) fn apply(
    mut room: Option<Room>,
    change: &Change,
    now: Duration,
) -> Result<Outcome, Refusal> {
    if let Some(room) = &mut room {
        room.expire(now);
    }
    room = room.and_then(Room::normalize);

    let mut new_match = None;
    match (change, &mut room) {
        (Change::Enter(application), _) => room = Some(application.enter(room)?),
        (Change::Book(_), Some(_)) => return Err(code::taken()),
        (Change::Book(booked), None) => room = Some(Room::clone(booked)),
        (Change::Request(caller, request), Some(room)) => {
            new_match = room.handle_request(*caller, request, now)?;
        }
        (Change::Request(..), None) => return Err(Refusal::not_in_room()),
        (Change::Disconnect(caller), Some(room)) => room.disconnect(|id| id == *caller, now),
        (Change::Disconnect(_), None) | (Change::Timeout, _) => {}
    }
    Ok(Outcome { room: room.and_then(Room::normalize), new_match })
}
