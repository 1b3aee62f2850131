//! `/v1/rooms`, by which a backend books a match, looks the booking up, and cancels it.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tickseal_live::Live;
use tickseal_replays::Replays;
use tickseal_rooms::{Booked, BookingError, BookingRequest, Rooms};
use tickseal_store::{BookingState, Store, StoreError, StoredBooking};

use super::error::ApiError;
use super::match_state::MatchState;
use super::operator::Operator;
use crate::limits::MAX_BOOKING_BYTES;
use crate::matches::Matches;

#[derive(Clone)]
struct Bookings {
    rooms: Arc<Rooms>,
    store: Store,
    live: Arc<Live>,
    replays: Arc<Replays>,
}

pub(super) fn router(Matches { rooms, store, live, replays, .. }: &Matches) -> Router {
    let (rooms, store) = (rooms.clone(), store.clone());
    Router::new()
        .route("/v1/rooms", post(book).layer(DefaultBodyLimit::max(MAX_BOOKING_BYTES)))
        .route("/v1/rooms/{code}", get(look_up).delete(cancel))
        .with_state(Bookings { rooms, store, live: live.clone(), replays: replays.clone() })
}

async fn book(
    _: Operator,
    State(bookings): State<Bookings>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Booked>, ApiError> {
    let body = body.map_err(|refusal| ApiError::new(refusal.status(), "bad_body", refusal))?;
    let request: BookingRequest = serde_json::from_slice(&body)
        .map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, "invalid_booking", error))?;
    bookings.rooms.book(request).await.map(Json).map_err(refuse)
}

async fn look_up(
    _: Operator,
    State(bookings): State<Bookings>,
    Path(code): Path<String>,
) -> Result<Json<Value>, ApiError> {
    bookings.describe(&bookings.find(&code).await?).await
}

/// It may be repeated, since a backend cannot know whether a request without an answer has arrived.
async fn cancel(
    _: Operator,
    State(bookings): State<Bookings>,
    Path(code): Path<String>,
) -> Result<Json<Value>, ApiError> {
    bookings.rooms.cancel_booking(&code).await.map_err(refuse)?;
    let booking = bookings.find(&code).await?;
    if booking.state != BookingState::Cancelled {
        let message = "it is too late to cancel: the match has started, or is a no-show";
        return Err(ApiError::new(StatusCode::CONFLICT, "booking_closed", message));
    }
    bookings.describe(&booking).await
}

impl Bookings {
    async fn find(&self, code: &str) -> Result<StoredBooking, ApiError> {
        let booking = self.store.booking_of_room(&code.trim().to_ascii_uppercase()).await?;
        booking.ok_or_else(|| {
            let message = "this server has no booking with this code";
            ApiError::new(StatusCode::NOT_FOUND, "no_such_booking", message)
        })
    }

    async fn describe(&self, booking: &StoredBooking) -> Result<Json<Value>, ApiError> {
        let damaged = |_| StoreError::Damaged("a booking names no match".into());
        let id = booking.match_id.parse().map_err(damaged)?;
        let is_sealing = self.live.is_live(id).await?;
        let has_replay = !self.replays.of_match(id).await?.is_empty();
        let state = MatchState::of(&self.live, id, Some(booking), is_sealing, has_replay).await;
        Ok(Json(json!({
            "code": booking.code,
            "match": id,
            "state": state,
            "cancelled": booking.state == BookingState::Cancelled,
            "users": booking.users,
            "came": booking.came(),
            "ready": booking.ready(),
            "ladder": booking.ladder,
            "bookedMs": booking.booked_at,
            "expiresMs": booking.expires_at,
        })))
    }
}

fn refuse(error: BookingError) -> ApiError {
    match error {
        BookingError::Invalid(_) => {
            ApiError::new(StatusCode::BAD_REQUEST, "invalid_booking", error)
        }
        BookingError::Unavailable(_) => {
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "booking_unavailable", error)
        }
    }
}
