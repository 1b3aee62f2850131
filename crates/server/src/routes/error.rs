//! How a route refuses.

use std::io::{self, ErrorKind};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use tickseal_store::StoreError;

/// A status, and a sentence that the client gets as `{"error": …}`.
pub(crate) struct ApiError(StatusCode, String);

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self(status, message.to_string())
    }

    fn disk_full() -> Self {
        Self::new(StatusCode::INSUFFICIENT_STORAGE, "the server's disk is full: try again later")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        error.log("use the database for a request");
        if error.is_disk_full() {
            return Self::disk_full();
        }
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server's database failed: try again later")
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
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the server's storage failed: try again later")
    }
}

pub(super) fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}
