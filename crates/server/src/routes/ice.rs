//! `/v1/ice`: the relays' addresses, with a credential.

use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::{ConnectInfo, Query, State};
use axum::http::header::{CACHE_CONTROL, HOST, RETRY_AFTER};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_cluster::Cluster;
use tickseal_limits::RateLimit;
use tickseal_relay::Credentials;

use super::listing::{Listing, choose};
use super::turn_host::TlsHost;
use crate::serve::{ApiError, Context};

/// How long a credential can make allocations. Those that it made live on.
const TTL: Duration = Duration::from_secs(3600);
/// Eight players behind one router may ask for each of their 56 ends of connections, twice over.
const REQUESTS_PER_MINUTE: Option<NonZero<u32>> = NonZero::new(120);

struct Ice {
    secret: String,
    own: Listing,
    tls_host: TlsHost,
    cluster: Option<Cluster>,
    requests: RateLimit,
}

pub(super) fn router(context: &Context, tls_host: TlsHost, secret: String, own: Listing) -> Router {
    let requests = RateLimit::per_minute(REQUESTS_PER_MINUTE.filter(|_| context.rate_limits));
    let ice = Ice { secret, own, tls_host, cluster: context.cluster.clone(), requests };
    Router::new()
        .route("/v1/ice", get(servers))
        .route_layer(context.cors())
        .with_state(Arc::new(ice))
}

async fn servers(
    State(ice): State<Arc<Ice>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    if !ice.requests.allows(client.ip()) {
        let error =
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "too many requests: wait a second");
        return Ok(([(RETRY_AFTER, "1")], error).into_response());
    }
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let asked = asked.as_ref().map(Authority::host);
    let host_of = |relay: &Listing| {
        let host = relay.host.as_deref().or(asked).map(str::to_owned);
        host.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "the request has no Host"))
    };

    let live = ice.cluster.iter().flat_map(Cluster::nodes).filter_map(|node| Listing::of(&node));
    let region = query.get("region").map(String::as_str);
    let mut relays = choose(live.collect(), &ice.own.marks[0], region, client.ip());
    // Alone, or with every relay draining: this one at least answers STUN.
    if relays.is_empty() {
        let host = host_of(&ice.own)?;
        let tls_host = ice.tls_host.choose_or(&[&host, asked.unwrap_or(&host)], &host);
        relays.push(Listing { tls_host, ..ice.own.clone() });
    }
    let (mut stun, mut urls) = (Vec::new(), Vec::new());
    for relay in &relays {
        let (host, port) = (host_of(relay)?, relay.port);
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
        Credentials::mint_for_address(&ice.secret, client.ip(), SystemTime::now() + TTL);
    let servers = json!([
        { "urls": stun },
        { "urls": urls, "username": username, "credential": password },
    ]);
    let body = Json(json!({ "iceServers": servers, "ttl": TTL.as_secs() }));
    Ok(([(CACHE_CONTROL, "no-store")], body).into_response())
}
