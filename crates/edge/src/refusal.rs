//! How a request is refused, and how that is counted.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::json;
use tickseal_limits::refusals;

/// The `part` label of these refusals in `/metrics`.
pub(crate) const PART: &str = "http";

/// An error response. The client gets its message as `{"error": …}`.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    reason: Reason,
    message: String,
}

/// An extension that marks a response as a refusal. It is counted only when the response leaves,
/// since a layer may still replace one refusal with another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reason(pub(crate) &'static str);

impl Refusal {
    /// `reason` is the label in `/metrics`, in `snake_case`.
    pub fn new(status: StatusCode, reason: &'static str, message: impl ToString) -> Self {
        Self { status, reason: Reason(reason), message: message.to_string() }
    }

    /// The answer for a path that leads nowhere.
    pub fn no_such_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "no_such_page", "there is no such page")
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = Json(json!({ "error": self.message }));
        (self.status, Extension(self.reason), body).into_response()
    }
}

/// Counts `response` if it is a refusal.
pub(crate) fn record(response: &Response) {
    match response.extensions().get() {
        Some(Reason(reason)) => refusals::record(PART, reason),
        // The router gives this answer by itself.
        None if response.status() == StatusCode::METHOD_NOT_ALLOWED => {
            refusals::record(PART, "method_not_allowed");
        }
        None => {}
    }
}
