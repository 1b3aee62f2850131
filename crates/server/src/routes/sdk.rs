//! `/v1/sdk`: the SDK, for pages that have no bundler.

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, Method};
use axum::routing::get;
use tower_http::cors::{Any, CorsLayer};

use super::embedded;

/// The SDK is the same for everybody, so any origin may load it, whatever `--allow-origin` says.
pub(super) fn router() -> Router {
    let file = async |Path(name): Path<String>, headers: HeaderMap| {
        embedded::file(&format!("sdk/{name}"), &headers).await
    };
    let cors = CorsLayer::new().allow_origin(Any).allow_methods([Method::GET]);
    Router::new().route("/v1/sdk/{name}", get(file)).route_layer(cors)
}
