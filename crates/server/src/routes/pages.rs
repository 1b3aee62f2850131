//! The pages: the demo or the operator's own game, and those of the server itself.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use axum::routing::{MethodRouter, get};
use tickseal_edge::web_root::WebRoot;
use tower_http::set_header::SetResponseHeaderLayer;

use super::embedded;
use crate::config::HostingConfig;

/// Adds the pages to `routes`, and the headers that browsers need on all of them.
pub(super) fn add_to(
    routes: Router,
    config: &HostingConfig,
    web_root: Option<Arc<WebRoot>>,
) -> Router {
    let asset =
        async |Path(name): Path<String>, headers: HeaderMap| embedded::file(&name, &headers).await;
    let demo = async |uri: Uri, headers: HeaderMap| match uri.path().trim_start_matches('/') {
        "" => embedded::file("index.html", &headers).await,
        name => embedded::file(name, &headers).await,
    };
    let router = routes
        .route("/replays/{id}", page("replay.html"))
        .route("/check", page("check.html"))
        .route("/v1/assets/{*name}", get(asset))
        .fallback_service(match web_root {
            Some(folder) => folder.service(),
            None => get(demo),
        });
    let header = |name, value| {
        let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
        SetResponseHeaderLayer::overriding(name, value)
    };
    let router = router.layer(header("x-content-type-options", "nosniff"));
    if !config.cross_origin_isolation {
        return router;
    }
    // On every route, since a worker's script needs them too, wherever it comes from.
    router
        .layer(header("cross-origin-opener-policy", "same-origin"))
        .layer(header("cross-origin-embedder-policy", "require-corp"))
}

fn page(name: &'static str) -> MethodRouter {
    get(async move |headers: HeaderMap| embedded::file(name, &headers).await)
}
