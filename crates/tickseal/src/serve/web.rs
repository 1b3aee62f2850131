//! The demo and the replay page, embedded in the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH,
};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::Embed;
use tickseal_sim::Hex;
use tower_http::compression::CompressionLayer;

use super::ApiError;

#[derive(Embed)]
#[folder = "../../web-demo/dist"]
struct Files;

/// Should a player's name ever get into a page as markup, it still runs nothing.
const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
                      img-src 'self' data: blob:; base-uri 'none'";

pub(super) fn router() -> Router {
    let by_path =
        async |uri: Uri, headers: HeaderMap| file(uri.path().trim_start_matches('/'), &headers);
    Router::new()
        .route("/", get(async |headers: HeaderMap| file("index.html", &headers)))
        .route("/replays/{id}", get(async |headers: HeaderMap| file("replay.html", &headers)))
        .fallback_service(get(by_path).layer(CompressionLayer::new()))
        .route_layer(CompressionLayer::new())
}

fn file(name: &str, request: &HeaderMap) -> Result<Response, ApiError> {
    let file = Files::get(name);
    let file = file.ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "there is no such page"))?;
    // Weak, since the compressed and the plain answer share it.
    let tag = format!("W/\"{}\"", Hex(file.metadata.sha256_hash()));
    let is_cached = request.get(IF_NONE_MATCH).is_some_and(|known| known == &tag);
    let caching = [(ETAG, tag.as_str()), (CACHE_CONTROL, "no-cache")];
    if is_cached {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let content = [(CONTENT_TYPE, file.metadata.mimetype()), (CONTENT_SECURITY_POLICY, POLICY)];
    Ok((caching, content, file.data).into_response())
}
