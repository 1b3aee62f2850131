//! The hub's login, for routes that are not the hub's.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::Failure;
use crate::login::Refused;
use crate::state::HubState;

pub(crate) async fn require_login(
    State(hub): State<Arc<HubState>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    // With no header, a webhook may still know the caller by a cookie.
    let credentials = credentials(request.headers()).unwrap_or(json!({})).to_string();
    let caller = hub.login.caller(peer.ip(), request.headers());
    let refused = match hub.login.check(&credentials, &caller).await {
        Ok(accepted) if accepted.is_verified => return next.run(request).await,
        Ok(_) => Refused::Denied(None),
        Err(refused) => refused,
    };
    // Not `Basic`, which would make browsers show their own dialog.
    ([(WWW_AUTHENTICATE, "Bearer")], Failure::from(refused)).into_response()
}

fn credentials(headers: &HeaderMap) -> Option<Value> {
    let (scheme, value) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(json!({ "token": value.trim() })),
        "basic" => {
            let pair = String::from_utf8(BASE64.decode(value.trim()).ok()?).ok()?;
            let (username, password) = pair.split_once(':')?;
            Some(json!({ "username": username, "password": password }))
        }
        _ => None,
    }
}
