//! deepstream's HTTP login: the operator's own service is asked about each attempt.

use std::error::Error;

use axum::http::header::{CONTENT_TYPE, COOKIE, REFERER};
use axum::http::{HeaderMap, HeaderValue, Request, StatusCode, Uri};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{Accepted, Caller, Credentials, Refused, as_id};
use crate::client::User;
use crate::config::ConfigError;
use crate::limits::{MAX_LOGIN_BYTES, WEBHOOK_TIMEOUT};

/// Connections to the service that are kept for later logins.
const MAX_IDLE_CONNECTIONS: usize = 16;

/// A service that decides on logins.
pub struct Webhook {
    url: Uri,
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
}

impl Webhook {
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

    pub(super) async fn check(
        &self,
        credentials: &Credentials,
        caller: &Caller,
    ) -> Result<Accepted, Refused> {
        let answer = timeout(WEBHOOK_TIMEOUT, self.ask(credentials, caller)).await;
        match answer.unwrap_or_else(|late| Err(late.into())) {
            Ok((status, body)) if !status.is_server_error() => interpret(status, &body),
            Ok((status, _)) => {
                tracing::warn!(%status, "the login webhook failed");
                Err(Refused::Unavailable)
            }
            Err(error) => {
                tracing::warn!(?error, "the login webhook did not answer");
                Err(Refused::Unavailable)
            }
        }
    }

    async fn ask(
        &self,
        credentials: &Credentials,
        caller: &Caller,
    ) -> Result<(StatusCode, Bytes), Box<dyn Error + Send + Sync>> {
        let headers = caller.headers.as_deref().map(header_object).unwrap_or_default();
        let connection = json!({
            "remoteAddress": caller.address,
            "referer": headers.get(REFERER.as_str()),
            "headers": headers,
        });
        let body = json!({ "connectionData": connection, "authData": credentials }).to_string();
        let mut request = Request::post(&self.url).header(CONTENT_TYPE, "application/json");
        // deepstream's sample configuration promotes this one field to a header.
        if let Some(Ok(token)) =
            credentials.get("token").and_then(Value::as_str).map(HeaderValue::from_str)
        {
            request = request.header("token", token);
        }
        let (head, body) = self.client.request(request.body(body.into())?).await?.into_parts();
        Ok((head.status, Limited::new(body, MAX_LOGIN_BYTES).collect().await?.to_bytes()))
    }
}

/// As Node presents them: one string for each name.
fn header_object(headers: &HeaderMap) -> Map<String, Value> {
    let entry = |name| {
        let values =
            headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let joined = values.collect::<Vec<_>>().join(if name == COOKIE { "; " } else { ", " });
        (axum::http::HeaderName::to_string(name), joined.into())
    };
    headers.keys().map(entry).collect()
}

/// The body is an object with `id`, `clientData` and `serverData`, or else plain text: the id of
/// an accepted user, or the reason for a refusal.
fn interpret(status: StatusCode, body: &[u8]) -> Result<Accepted, Refused> {
    let answer = serde_json::from_slice(body)
        .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body).trim()));
    let client_data = answer.get("clientData");
    if status != StatusCode::OK || answer.get("isValid").is_some_and(|valid| valid != true) {
        return Err(match answer.as_str() {
            Some(reason) if !reason.is_empty() => Refused::because(reason),
            _ => Refused::Denied(client_data.cloned()),
        });
    }
    let id = as_id(answer.get("id").unwrap_or(&answer));
    let id = id.as_deref().unwrap_or(User::ANONYMOUS);
    let Some(accepted) = Accepted::vouched(id, answer.get("serverData"), client_data) else {
        tracing::warn!("the login webhook answered with an id that is too long");
        return Err(Refused::Unavailable);
    };
    Ok(Accepted { token: answer.get("token").cloned(), ..accepted })
}
