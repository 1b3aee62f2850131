//! The pages: the demo or the operator's own game, and those of the server itself.

use std::path::PathBuf;

use anyhow::Result;
use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Uri};
use axum::routing::{MethodRouter, get};
use tower_http::set_header::SetResponseHeaderLayer;

use super::{embedded, web_root};

#[derive(clap::Args)]
#[group(id = "web")]
pub(super) struct Args {
    /// A folder with your own game, to serve in place of the demo
    #[arg(long, value_name = "DIR")]
    web_root: Option<PathBuf>,

    /// Send the headers that give pages SharedArrayBuffer, and so wasm threads
    #[arg(long)]
    cross_origin_isolation: bool,
}

impl Args {
    /// What `/` serves, for the operator to read.
    pub(super) fn title(&self) -> &'static str {
        if self.web_root.is_some() { "Game" } else { "Demo" }
    }

    /// Adds the pages to the routes of the other parts. Nothing in `private` is ever served.
    pub(super) fn around(self, routes: Router, private: &[PathBuf]) -> Result<Router> {
        let asset = async |Path(name): Path<String>, headers: HeaderMap| {
            embedded::file(&name, &headers).await
        };
        let demo = async |uri: Uri, headers: HeaderMap| match uri.path().trim_start_matches('/') {
            "" => embedded::file("index.html", &headers).await,
            name => embedded::file(name, &headers).await,
        };
        let router = routes
            .route("/replays/{id}", page("replay.html"))
            .route("/check", page("check.html"))
            .route("/v1/assets/{*name}", get(asset))
            .fallback_service(match self.web_root {
                Some(folder) => web_root::service(folder, private)?,
                None => get(demo),
            });
        if !self.cross_origin_isolation {
            return Ok(router);
        }
        // On every route, since a worker's script needs them too, wherever it comes from.
        let header = |name, value| {
            let (name, value) = (HeaderName::from_static(name), HeaderValue::from_static(value));
            SetResponseHeaderLayer::overriding(name, value)
        };
        Ok(router
            .layer(header("cross-origin-opener-policy", "same-origin"))
            .layer(header("cross-origin-embedder-policy", "require-corp")))
    }
}

fn page(name: &'static str) -> MethodRouter {
    get(async move |headers: HeaderMap| embedded::file(name, &headers).await)
}
