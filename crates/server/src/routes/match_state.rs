//! How far a match has come, in one word.

use serde::Serialize;
use tickseal_live::Live;
use tickseal_sim::format::MatchId;
use tickseal_store::{BookingState, StoredBooking};

use crate::limits::MATCH_START_GRACE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum MatchState {
    Booked,
    Live,
    /// Also without a replay, as after a cancellation.
    Ended,
    NoShow,
}

impl MatchState {
    /// The facts must have been read in the order of the parameters. That is the order in which they
    /// change, so the state never seems to skip ahead.
    pub(super) async fn of(
        live: &Live,
        id: MatchId,
        booking: Option<&StoredBooking>,
        is_sealing: bool,
        has_replay: bool,
    ) -> Self {
        if is_sealing {
            return Self::Live;
        }
        if has_replay {
            return Self::Ended;
        }
        let started_ms = match booking.map(|booking| (booking.state, booking.closed_at)) {
            Some((BookingState::Booked, _)) => return Self::Booked,
            Some((BookingState::NoShow, _)) => return Self::NoShow,
            Some((BookingState::Cancelled, _)) => return Self::Ended,
            Some((BookingState::Started, started_ms)) => started_ms,
            None => None,
        };
        let now_ms = live.clock().now().as_millis() as i64;
        let is_starting = started_ms.is_some_and(|started| {
            u128::from(now_ms.abs_diff(started)) < MATCH_START_GRACE.as_millis()
        });
        if is_starting || live.has_players(id).await { Self::Live } else { Self::Ended }
    }
}
