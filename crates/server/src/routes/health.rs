//! `/health-check` and `/v1/ready`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::error::ApiError;
use crate::status::Status;

/// Fails only if a restart would help.
pub(super) fn liveness(status: &Arc<Status>) -> Router {
    Router::new().route("/health-check", get(alive)).with_state(status.clone())
}

/// Fails while a load balancer should send new clients to another node.
pub(super) fn readiness(status: &Arc<Status>) -> Router {
    Router::new().route("/v1/ready", get(ready)).with_state(status.clone())
}

async fn alive(State(status): State<Arc<Status>>) -> Result<(), ApiError> {
    match status.supervisor.failure() {
        Some(failure) => {
            Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "task_failed", failure))
        }
        None => Ok(()),
    }
}

async fn ready(State(status): State<Arc<Status>>) -> impl IntoResponse {
    let answer = match status.why_not_ready() {
        Some(problem) => {
            let message = format!("this node is {problem}");
            Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", message))
        }
        None => Ok(Json(json!({ "ready": true }))),
    };
    ([(CACHE_CONTROL, "no-store")], answer)
}
