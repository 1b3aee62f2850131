//! A URL that the operator has named: a webhook, or an identity provider's keys.

use std::error::Error;

use axum::http::header::{self, ACCEPT, CONTENT_TYPE};
use axum::http::request::Builder;
use axum::http::{HeaderName, HeaderValue, Request, Response, Uri};
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;

use crate::config::ConfigError;

/// The `User-Agent` of outgoing requests. Many firewalls refuse a request without one.
pub const USER_AGENT: &str = concat!("tickseal/", env!("CARGO_PKG_VERSION"));
/// Connections to the service that are kept for later requests.
const MAX_IDLE_CONNECTIONS: usize = 16;

/// A URL, and a client for it. Redirects are not followed.
pub struct Endpoint {
    url: Uri,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

/// Why there is no answer, with the first cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(String);

impl Endpoint {
    /// An `https` URL is checked against the system's root certificates.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        let is_usable = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        let url = url.parse().ok().filter(is_usable).ok_or_else(|| {
            ConfigError("it must be an http:// or https:// URL without a user name".to_owned())
        })?;
        #[expect(deprecated, reason = "the other provider, aws-lc, adds minutes to a build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(|error| ConfigError(error.to_string()))?;
        let tls = match url.scheme_str() {
            Some("http") => tls.with_root_certificates(RootCertStore::empty()),
            _ => tls.with_native_roots().map_err(|_| {
                ConfigError("no root certificates were found; install ca-certificates".to_owned())
            })?,
        };
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls.with_no_client_auth())
            .https_or_http()
            .enable_http1()
            .build();
        let mut client = Client::builder(TokioExecutor::new());
        Ok(Self {
            url,
            client: client.pool_max_idle_per_host(MAX_IDLE_CONNECTIONS).build(connector),
        })
    }

    /// Sends `body`, with one more header if there is one. It has no time limit of its own.
    pub async fn post(
        &self,
        body: &Value,
        header: Option<(HeaderName, HeaderValue)>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let mut request = Request::post(&self.url).header(CONTENT_TYPE, "application/json");
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        self.send(request, body.to_string().into()).await
    }

    /// Fetches the URL. It has no time limit of its own.
    pub(crate) async fn get(&self) -> Result<Response<Incoming>, Unanswered> {
        let request = Request::get(&self.url).header(ACCEPT, "application/json, */*");
        self.send(request, Full::default()).await
    }

    async fn send(
        &self,
        head: Builder,
        body: Full<Bytes>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let request = head.header(header::USER_AGENT, USER_AGENT).body(body);
        let request = request.map_err(|error| first_cause(&error))?;
        self.client.request(request).await.map_err(|error| first_cause(&error))
    }
}

fn first_cause(error: &dyn Error) -> Unanswered {
    error.source().map_or_else(|| Unanswered(error.to_string()), first_cause)
}
