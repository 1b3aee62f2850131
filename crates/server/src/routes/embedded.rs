//! The web files that are part of the binary.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH,
    VARY,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;
use tickseal_edge::transfer::MemoryCost;
use tickseal_edge::{Refusal, gzip};
use tickseal_sim::Hex;
use tokio::sync::OnceCell;

use super::error::ApiError;

#[derive(Embed)]
#[folder = "../../web-demo/dist"]
struct Files;

/// Even if a player's name got into a page as markup, it could run no script.
const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; \
                      img-src 'self' data: blob:; base-uri 'none'";

/// The frame in which the viewer runs games.
const SANDBOX: &str = "replay-sandbox.html";

/// Gives the sandbox an opaque origin, whoever opens it. The policy that keeps it off the network
/// is in the file. It holds nothing that framing could expose, and `frame-ancestors` overrules an
/// `X-Frame-Options` that a proxy adds.
const SANDBOX_POLICY: &str = "sandbox allow-scripts; frame-ancestors *";

/// Under `--cross-origin-isolation`, Firefox takes the sandbox for another origin's resource.
const EMBEDDABLE: (&str, &str) = ("cross-origin-resource-policy", "cross-origin");

/// Each file is compressed when it is first asked for.
static GZIPPED: LazyLock<HashMap<Cow<'static, str>, OnceCell<Bytes>>> =
    LazyLock::new(|| Files::iter().map(|name| (name, OnceCell::new())).collect());

/// Answers a request for the file `name` of `web-demo/dist`.
pub(super) async fn file(name: &str, request: &HeaderMap) -> Result<Response, ApiError> {
    let (file, gzipped) =
        Files::get(name).zip(GZIPPED.get(name)).ok_or_else(Refusal::no_such_page)?;
    let tag = format!("\"{}\"", Hex(file.metadata.sha256_hash()));
    // Weak, since the compressed and the plain answer share it.
    let weak_tag = format!("W/{tag}");
    let caching = [(ETAG, &*weak_tag), (CACHE_CONTROL, "no-cache"), (VARY, "accept-encoding")];
    if gzip::list_items(request, IF_NONE_MATCH).any(|known| known.trim_start_matches("W/") == tag) {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let (policy, embeddable) =
        if name == SANDBOX { (SANDBOX_POLICY, Some([EMBEDDABLE])) } else { (POLICY, None) };
    let content =
        ([(CONTENT_TYPE, file.metadata.mimetype()), (CONTENT_SECURITY_POLICY, policy)], embeddable);
    // All responses share the same bytes.
    let cost = Extension(MemoryCost(0));
    if !gzip::is_accepted(request) {
        return Ok((caching, content, cost, file.data).into_response());
    }
    // A task of its own compresses, so that a client that hangs up does not waste the work.
    let data = file.data;
    let compress =
        async move || tokio::task::spawn_blocking(move || gzip::compress(&*data)).await?;
    let body =
        tokio::spawn(gzipped.get_or_try_init(compress)).await.map_err(std::io::Error::from)??;
    Ok((caching, content, cost, [(CONTENT_ENCODING, "gzip")], body.clone()).into_response())
}
