//! `/v1/ice`: the relay's addresses, with a credential.

use std::net::SocketAddr;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::{ConnectInfo, State};
use axum::http::header::{CACHE_CONTROL, HOST, RETRY_AFTER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_matches::RateLimit;
use tickseal_relay::Credentials;

use crate::serve::{ApiError, Context};
use crate::tls::{Certificate, Identity, url_host};

/// How long a credential can make allocations. Those that it made live on.
const TTL: Duration = Duration::from_secs(3600);
/// Eight players behind one router may ask for each of their 56 ends of connections, twice over.
const REQUESTS_PER_MINUTE: Option<NonZero<u32>> = NonZero::new(120);

struct Ice {
    secret: String,
    port: u16,
    tls_ports: Vec<u16>,
    certificate: Option<Arc<Certificate>>,
    /// The domain, else `--public-ip`.
    host: Option<String>,
    requests: RateLimit,
}

pub(super) fn router(
    context: &Context,
    identity: &Identity,
    secret: String,
    port: u16,
    tls_ports: Vec<u16>,
) -> Router {
    let requests = RateLimit::per_minute(REQUESTS_PER_MINUTE.filter(|_| context.rate_limits));
    let host = identity.domain.clone().or(context.public_ip.map(url_host));
    let certificate = identity.certificate.clone();
    let ice = Ice { secret, port, tls_ports, certificate, host, requests };
    Router::new()
        .route("/v1/ice", get(servers))
        .route_layer(context.cors())
        .with_state(Arc::new(ice))
}

async fn servers(
    State(ice): State<Arc<Ice>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if !ice.requests.allows(client.ip()) {
        let error =
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too many requests: wait a second");
        return Ok(([(RETRY_AFTER, "1")], error).into_response());
    }
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let asked = asked.as_ref().map(Authority::host);
    let host = ice.host.as_deref().or(asked);
    let host =
        host.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "the request has no Host"))?;

    let port = ice.port;
    let mut urls =
        Vec::from(["udp", "tcp"].map(|way| format!("turn:{host}:{port}?transport={way}")));
    if let Some(certificate) = &ice.certificate {
        let name = certificate.name(&[host, asked.unwrap_or(host)]);
        let name = name.as_deref().unwrap_or(host);
        urls.extend(ice.tls_ports.iter().map(|port| format!("turns:{name}:{port}?transport=tcp")));
    }
    let Credentials { username, password } =
        Credentials::mint_for_address(&ice.secret, client.ip(), SystemTime::now() + TTL);
    let servers = json!([
        { "urls": [format!("stun:{host}:{port}")] },
        { "urls": urls, "username": username, "credential": password },
    ]);
    let body = Json(json!({ "iceServers": servers, "ttl": TTL.as_secs() }));
    Ok(([(CACHE_CONTROL, "no-store")], body).into_response())
}
