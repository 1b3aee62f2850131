//! The web files that are part of the binary.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;
use std::sync::LazyLock;

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG,
    IF_NONE_MATCH, VARY,
};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use rust_embed::Embed;
use tickseal_sim::Hex;
use tokio::sync::OnceCell;

use super::ApiError;
use crate::transfer::MemoryCost;

#[derive(Embed)]
#[folder = "../../web-demo/dist"]
struct Files;

/// Should a player's name ever get into a page as markup, it still runs nothing.
const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
                      img-src 'self' data: blob:; base-uri 'none'";

/// Each file is compressed when it is first asked for.
static GZIPPED: LazyLock<HashMap<Cow<'static, str>, OnceCell<Bytes>>> =
    LazyLock::new(|| Files::iter().map(|name| (name, OnceCell::new())).collect());

/// Answers a request for the file `name` of `web-demo/dist`.
pub(crate) async fn file(name: &str, request: &HeaderMap) -> Result<Response, ApiError> {
    let (file, gzipped) = Files::get(name).zip(GZIPPED.get(name)).ok_or_else(no_such_page)?;
    let tag = format!("\"{}\"", Hex(file.metadata.sha256_hash()));
    // Weak, since the compressed and the plain answer share it.
    let weak_tag = format!("W/{tag}");
    let caching = [(ETAG, &*weak_tag), (CACHE_CONTROL, "no-cache"), (VARY, "accept-encoding")];
    if items(request, IF_NONE_MATCH).any(|known| known.trim_start_matches("W/") == tag) {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let content = [(CONTENT_TYPE, file.metadata.mimetype()), (CONTENT_SECURITY_POLICY, POLICY)];
    // All responses share the same bytes.
    let cost = Extension(MemoryCost(0));
    if !accepts_gzip(request) {
        return Ok((caching, content, cost, file.data).into_response());
    }
    // In a task of its own, so that a client that hangs up does not waste the work.
    let data = file.data;
    let compress = async move || tokio::task::spawn_blocking(move || gzip(&data)).await;
    let body = tokio::spawn(gzipped.get_or_try_init(compress)).await.flatten();
    let body = body.map_err(|error| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error))?;
    Ok((caching, content, cost, [(CONTENT_ENCODING, "gzip")], body.clone()).into_response())
}

pub(super) fn no_such_page() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "there is no such page")
}

/// The items of a header that is a list (RFC 9110 §5.6.1).
fn items(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}

pub(crate) fn accepts_gzip(request: &HeaderMap) -> bool {
    items(request, ACCEPT_ENCODING).any(allows_gzip)
}

/// RFC 9110 §12.5.3.
fn allows_gzip(item: &str) -> bool {
    let (coding, weight) = item.split_once(';').unwrap_or((item, "q=1"));
    let weight = weight.split_once('=').and_then(|(_, number)| number.trim().parse::<f32>().ok());
    coding.trim().eq_ignore_ascii_case("gzip") && weight.is_some_and(|weight| weight > 0.0)
}

fn gzip(data: &[u8]) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    let written = encoder.write_all(data).and_then(|()| encoder.finish());
    written.expect("writing to memory does not fail").into()
}
