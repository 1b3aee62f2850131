//! The rules of rooms. They read no clock and no random numbers, and do no I/O.
//!
//! [`apply`] takes a room, a [`Change`] and the time, and returns the room as it is afterwards,
//! with what has to be signed for it. It works on a copy, and may run again if another node has
//! changed the room meanwhile. So a rule can refuse at any point, and has nothing to undo.
//!
//! A rule sends no events. They follow from the stored room, through [`Room::state`] and
//! [`Room::has_kicked`], so that each node of a cluster derives them for its own connections.
//!
//! | A rule about | Goes in |
//! |---|---|
//! | Which room a player or a watcher gets | `entry.rs` |
//! | Who may have a seat, and which | `seats.rs` |
//! | Which pages are too old | `features.rs` |
//! | What a player in a room may ask for | `requests.rs`, and `host.rs` for the host |
//! | When a round starts and ends | `round.rs` |
//! | The seed of a secret match | `shares.rs` |
//! | Joining a match in progress | `admission.rs` |
//! | Results and tallies | `results.rs` |
//! | Dropped connections, expiry, and who is host | `room.rs` |
//! | Rooms that a backend sets up | `booking.rs` |
//! | Entering a ladder's queue | `ranked.rs` |
//! | What players are shown | `views.rs` |

mod admission;
mod booking;
mod caller;
mod checks;
mod code;
mod entry;
mod features;
mod host;
mod member;
mod ranked;
mod requests;
mod results;
mod room;
mod round;
mod seats;
mod shares;
#[cfg(test)]
mod tests;
mod views;

use std::time::Duration;

use tickseal_cluster::NodeId;
use tickseal_sim::format::Occupant;

pub(crate) use self::caller::{Caller, CallerId};
#[cfg(test)]
pub(crate) use self::code::{CODE_ALPHABET, CODE_LENGTH};
pub(crate) use self::code::{RoomKey, code_from};
pub(crate) use self::entry::{Application, EntryKind, QueueId};
pub(crate) use self::member::Identity;
pub(crate) use self::ranked::check_queue_entry;
pub(crate) use self::results::Judged;
pub(crate) use self::room::Room;
pub(crate) use self::round::NewMatch;
use crate::protocol::{Refusal, Request};

/// Everything that can happen to a room.
pub(crate) enum Change {
    /// A player creates or joins the room.
    Enter(Box<Application>),
    /// A backend opens this room, with nobody in it.
    Book(Box<Room>),
    /// The booking of this match is off, and its room closes.
    Unbook(String),
    /// A player who is in the room asks for something.
    Request(CallerId, Request),
    /// A player's connection has closed.
    Disconnect(CallerId),
    /// A node has watchers of the room, and must hear of its changes.
    Follow(NodeId),
    /// One of the room's matches has a verdict.
    Result(Judged),
    /// Only time has passed.
    Timeout,
}

/// What a [`Change`] leads to.
pub(crate) struct Outcome {
    /// `None` if the room is gone.
    pub(crate) room: Option<Room>,
    /// If this fails, the whole outcome is discarded.
    pub(crate) effect: Option<Effect>,
    /// The room without its new round, if that has started by itself: on a leave or a timeout, say.
    /// Such a change must not fail with the match.
    pub(crate) unstarted: Option<Room>,
}

/// What has to be signed before the room is stored.
pub(crate) enum Effect {
    Match(Box<NewMatch>),
    Admission(Occupant),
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
    room = room.and_then(|room| room.normalize(now));

    let mut effect = None;
    match (change, &mut room) {
        (Change::Enter(application), _) => room = Some(application.enter(room, now)?),
        (Change::Book(_), Some(_)) => return Err(code::taken()),
        (Change::Book(booked), None) => room = Some(Room::clone(booked)),
        (Change::Unbook(match_id), room) => _ = room.take_if(|room| room.awaits_match(match_id)),
        (Change::Request(caller, request), Some(room)) => {
            effect = room.handle_request(*caller, request, now)?;
        }
        (Change::Request(..), None) => return Err(Refusal::not_in_room()),
        (Change::Disconnect(caller), Some(room)) => room.disconnect(|id| id == *caller, now),
        (Change::Follow(node), Some(room)) => _ = room.followers.insert(*node),
        (Change::Result(judged), Some(room)) => room.record(judged),
        (Change::Disconnect(_) | Change::Follow(_) | Change::Result(_), None) => {}
        (Change::Timeout, _) => {}
    }
    room = room.and_then(|room| room.normalize(now));

    let mut unstarted = None;
    if let Some(room) = room.as_mut().filter(|room| room.start_time().is_some_and(|at| at <= now)) {
        let is_asked = matches!(change, Change::Request(_, request) if request.asks_for_round());
        unstarted = (!is_asked).then(|| room.clone());
        effect = room.start_round(now).map(Box::new).map(Effect::Match);
    }
    Ok(Outcome { room, effect, unstarted })
}
