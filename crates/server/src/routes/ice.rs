//! `/v1/ice`: the relays' addresses, with a credential.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use axum::extract::{ConnectInfo, Query, State};
use axum::http::header::{CACHE_CONTROL, HOST, RETRY_AFTER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_limits::RateLimit;
use tickseal_relay::Credentials;

use super::error::ApiError;
use crate::context::Context;
use crate::limits::{CREDENTIAL_TTL, ICE_REQUESTS_PER_MINUTE};
use crate::relay::RelayService;

struct Ice {
    relay: Arc<RelayService>,
    requests: RateLimit,
}

pub(super) fn router(relay: Arc<RelayService>, context: &Context) -> Router {
    let requests = RateLimit::per_minute(context.rate_limits.then_some(ICE_REQUESTS_PER_MINUTE));
    Router::new().route("/v1/ice", get(servers)).with_state(Arc::new(Ice { relay, requests }))
}

async fn servers(
    State(ice): State<Arc<Ice>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if !ice.requests.allows(client.ip(), Instant::now()) {
        let message = "too many requests: wait a second";
        let error = ApiError::new(StatusCode::TOO_MANY_REQUESTS, "ice_rate", message);
        return Ok(([(RETRY_AFTER, "1")], error).into_response());
    }
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let asked = asked.as_ref().map(Authority::host);
    let no_host = || ApiError::new(StatusCode::BAD_REQUEST, "no_host", "the request has no Host");
    let region = query.get("region").map(String::as_str);
    let (mut stun, mut urls) = (Vec::new(), Vec::new());
    for relay in ice.relay.relays_for(client.ip(), region, asked) {
        let (host, port) = (relay.host.as_deref().or(asked).ok_or_else(no_host)?, relay.port);
        stun.push(format!("stun:{host}:{port}"));
        urls.extend(["udp", "tcp"].map(|way| format!("turn:{host}:{port}?transport={way}")));
        if let Some(name) = &relay.tls_host {
            urls.extend(
                relay.tls_ports.iter().map(|port| format!("turns:{name}:{port}?transport=tcp")),
            );
        }
    }
    // Nodes may share a name.
    for list in [&mut stun, &mut urls] {
        let mut seen = HashSet::new();
        list.retain(|url| seen.insert(url.clone()));
    }
    let Credentials { username, password } =
        ice.relay.credentials_for(client.ip(), SystemTime::now() + CREDENTIAL_TTL);
    let servers = json!([
        { "urls": stun },
        { "urls": urls, "username": username, "credential": password },
    ]);
    let body = Json(json!({ "iceServers": servers, "ttl": CREDENTIAL_TTL.as_secs() }));
    Ok(([(CACHE_CONTROL, "no-store")], body).into_response())
}
