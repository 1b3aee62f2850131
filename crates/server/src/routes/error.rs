//! How a route refuses.

use std::io;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tickseal_edge::Refusal;
use tickseal_store::StoreError;

use crate::data::is_disk_full;

/// A [`Refusal`] that storage errors convert to, so that a handler can use `?` on them.
pub(super) struct ApiError(Refusal);

impl ApiError {
    /// `reason` is the label in `/metrics`, and the client gets `message`.
    pub(super) fn new(status: StatusCode, reason: &'static str, message: impl ToString) -> Self {
        Self(Refusal::new(status, reason, message))
    }

    fn disk_full() -> Self {
        let message = "the server's disk is full: try again later";
        Self::new(StatusCode::INSUFFICIENT_STORAGE, "disk_full", message)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.0.into_response()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        Self(refusal)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        error.log("use the database for a request");
        if error.is_disk_full() {
            return Self::disk_full();
        }
        let message = "the server's database failed: try again later";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "database_failed", message)
    }
}

impl From<io::Error> for ApiError {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<StoreError>() {
            Ok(error) => return error.into(),
            Err(error) => error,
        };
        tracing::error!("cannot read or write a request's file: {error}");
        if is_disk_full(&error) {
            return Self::disk_full();
        }
        let message = "the server's storage failed: try again later";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "storage_failed", message)
    }
}
