//! `--web-root`: the operator's own files.

mod compressed;
mod folder;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_ENCODING, CACHE_CONTROL, ETAG, IF_RANGE, RANGE, VARY};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use tower::ServiceExt;
use tower_http::services::ServeDir;

use self::folder::Folder;
pub use self::walk::Scripts;
use crate::refusal::Refusal;

/// A folder to serve.
pub struct WebRoot {
    /// Not canonicalised, since it may be a link that each deployment points elsewhere.
    root: PathBuf,
    /// The paths that are never served: absolute, or relative to the root.
    private: Arc<[PathBuf]>,
}

impl WebRoot {
    /// The files in `root`, but none that is in `private`.
    pub fn open(root: PathBuf, private: &[PathBuf]) -> Result<Self> {
        let flag = || format!("--web-root {}", root.display());
        let real = root.read_dir().and_then(|_| root.canonicalize()).with_context(flag)?;
        // A private path may be a link: hide its target, and also a file that later replaces the link.
        let in_real_folder = |path: &Path| {
            let path = std::path::absolute(path).ok()?;
            Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
        };
        let private =
            private.iter().flat_map(|path| [path.canonicalize().ok(), in_real_folder(path)]);
        let mut private: Vec<_> = private.flatten().collect();
        ensure!(
            !private.iter().any(|path| real.starts_with(path)),
            "{} is within the data folder, which is never served: keep the two apart",
            flag()
        );
        // Also hide the same relative paths, for when the root is a link to the next deployment.
        let within =
            private.iter().filter_map(|path| Some(path.strip_prefix(&real).ok()?.to_owned()));
        private.extend(within.collect::<Vec<_>>());
        Ok(Self { root, private: private.into() })
    }

    /// Serves them.
    pub fn service(self: Arc<Self>) -> MethodRouter {
        if !self.root.join("index.html").exists() {
            let root = self.root.display();
            tracing::warn!("--web-root {root} has no index.html, so / shows nothing");
        }
        get(answer).with_state(self)
    }

    async fn fetch(&self, request: Parts) -> Response {
        let folder = Folder::new(&self.root, self.private.clone(), request.uri.path());
        let files = ServeDir::with_backend("", folder)
            .precompressed_br()
            .precompressed_zstd()
            .precompressed_gzip()
            .ignore_multi_range_requests(true);
        files.oneshot(Request::from_parts(request, Body::empty())).await.into_response()
    }
}

async fn answer(State(site): State<Arc<WebRoot>>, request: Request) -> Response {
    let (mut request, _) = request.into_parts();
    let path = request.uri.path();
    // A redirect to `//name/` would lead to another host.
    if path.starts_with("//") || path.starts_with("/v1/") {
        return Refusal::no_such_page().into_response();
    }
    let as_compressed = compressed::headers(path);
    if as_compressed.is_some() || request.headers.contains_key(RANGE) {
        // A request for a compressed file, or for a range, means the bytes of that very file.
        request.headers.remove(ACCEPT_ENCODING);
    }
    let mut response = site.fetch(request.clone()).await;
    // RFC 9110 §13.1.5: no part of a new version may be joined to the start of an old one.
    if let Some(known) = request.headers.get(IF_RANGE)
        && response.headers().get(ETAG) != Some(known)
        && request.headers.remove(RANGE).is_some()
    {
        response = site.fetch(request).await;
    }
    if let Some(headers) = as_compressed.filter(|_| response.status().is_success()) {
        response.headers_mut().extend(headers);
    }
    if response.status() == StatusCode::NOT_FOUND {
        response = Refusal::no_such_page().into_response();
    }
    // Browsers keep every file, and ask each time whether it is still the newest.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert(VARY, HeaderValue::from_static("accept-encoding"));
    response
}
