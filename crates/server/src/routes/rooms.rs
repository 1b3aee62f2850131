//! `POST /v1/rooms`, by which a backend sets up a match.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use tickseal_rooms::{Booked, BookingError, BookingRequest, Rooms};

use super::error::ApiError;
use super::operator::Operator;
use crate::limits::MAX_BOOKING_BYTES;

pub(super) fn router(rooms: Arc<Rooms>) -> Router {
    let book = post(book).layer(DefaultBodyLimit::max(MAX_BOOKING_BYTES));
    Router::new().route("/v1/rooms", book).with_state(rooms)
}

async fn book(
    _: Operator,
    State(rooms): State<Arc<Rooms>>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Booked>, ApiError> {
    let body = body.map_err(|refusal| ApiError::new(refusal.status(), "bad_body", refusal))?;
    let request: BookingRequest = serde_json::from_slice(&body)
        .map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, "invalid_booking", error))?;
    rooms.book(request).await.map(Json).map_err(|error| match error {
        BookingError::Invalid(_) => {
            ApiError::new(StatusCode::BAD_REQUEST, "invalid_booking", error)
        }
        BookingError::Unavailable(_) => {
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "booking_unavailable", error)
        }
    })
}
