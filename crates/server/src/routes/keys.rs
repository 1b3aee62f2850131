//! `/v1/keys`: the public keys that the server's signatures are checked with.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use tickseal_replays::Keys;

pub(super) fn router(keys: Arc<Keys>) -> Router {
    Router::new().route("/v1/keys", get(async move || Json(keys.published())))
}
