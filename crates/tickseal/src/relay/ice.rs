//! `/v1/ice`: the relay's addresses, with a credential.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, HOST};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_matches::random;
use tickseal_relay::Credentials;
use tickseal_sim::Hex;

use crate::serve::{ApiError, Context};

/// How long a credential can make allocations. Those that it made live on.
const TTL: Duration = Duration::from_secs(3600);

struct Ice {
    secret: String,
    port: u16,
    public_ip: Option<IpAddr>,
}

pub(super) fn router(context: &Context, secret: String, port: u16) -> Router {
    let ice = Ice { secret, port, public_ip: context.public_ip };
    Router::new()
        .route("/v1/ice", get(servers))
        .route_layer(context.cors())
        .with_state(Arc::new(ice))
}

async fn servers(
    State(ice): State<Arc<Ice>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host =
        ice.public_ip.map(|ip| ip.to_string()).or(asked.map(|asked| asked.host().to_owned()));
    let host =
        host.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "the request has no Host"))?;
    let user = Hex::<8>(random()).to_string();
    let Credentials { username, password } =
        Credentials::mint(&ice.secret, &user, SystemTime::now() + TTL);
    let port = ice.port;
    let servers = json!([
        { "urls": [format!("stun:{host}:{port}")] },
        { "urls": [format!("turn:{host}:{port}?transport=udp")], "username": username, "credential": password },
    ]);
    Ok((
        [(CACHE_CONTROL, "no-store")],
        Json(json!({ "iceServers": servers, "ttl": TTL.as_secs() })),
    ))
}
