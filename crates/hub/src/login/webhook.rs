//! deepstream's HTTP login: the operator's own service is asked about each attempt.

use std::error::Error;

use axum::http::header::{COOKIE, REFERER};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use bytes::Bytes;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tickseal_https::{Endpoint, read_body};
use tokio::time::timeout;

use super::{Accepted, Caller, Credentials, Refused, as_id};
use crate::client::User;
use crate::config_error::ConfigError;
use crate::json::{self, Object};
use crate::limits::{MAX_LOGIN_BYTES, WEBHOOK_TIMEOUT};

/// A service that decides on logins.
pub struct Webhook(Endpoint);

impl Webhook {
    /// Asks the service at `url`.
    pub fn new(url: &str) -> Result<Self, ConfigError> {
        Endpoint::new(url).map(Self).map_err(|error| ConfigError(error.to_string()))
    }

    pub(super) async fn check(
        &self,
        credentials: &Credentials<'_>,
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
        credentials: &Credentials<'_>,
        caller: &Caller,
    ) -> Result<(StatusCode, Bytes), Box<dyn Error + Send + Sync>> {
        let headers = caller.headers.as_deref().map(header_object).unwrap_or_default();
        let connection = json!({
            "remoteAddress": caller.address,
            "referer": headers.get(REFERER.as_str()),
            "headers": headers,
        });
        let auth_data: Value = json::parse_lossy(credentials.json.get())?;
        let body = json!({ "connectionData": connection, "authData": auth_data });
        // deepstream's sample configuration promotes this one field to a header.
        let token = credentials.fields.get::<String>("token");
        let token = token.and_then(|token| HeaderValue::from_str(&token).ok());
        let header = token.map(|token| (HeaderName::from_static("token"), token));
        let response = read_body(self.0.post(&body, header).await?, MAX_LOGIN_BYTES).await?;
        Ok((response.status(), response.into_body()))
    }
}

/// As Node presents them: one string for each name.
fn header_object(headers: &HeaderMap) -> Map<String, Value> {
    let entry = |name| {
        let values =
            headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let joined = values.collect::<Vec<_>>().join(if name == COOKIE { "; " } else { ", " });
        (HeaderName::to_string(name), joined.into())
    };
    headers.keys().map(entry).collect()
}

/// The body is an object with `id`, `clientData` and `serverData`, or else plain text: the id of
/// an accepted user, or the reason for a refusal.
fn interpret(status: StatusCode, body: &[u8]) -> Result<Accepted, Refused> {
    let body = String::from_utf8_lossy(body);
    let body = body.trim_start_matches('\u{feff}').trim();
    let answer = Object::parse(body).unwrap_or_default();
    // The whole body, unless it is an object or an array.
    let scalar = match json::is_valid(body) {
        true if json::depth(body) > 0 => Value::Null,
        true => json::parse_lossy(body).unwrap_or_else(|_| body.into()),
        false => body.into(),
    };
    let client_data = answer.raw("clientData");
    let is_valid = answer.raw("isValid").is_none_or(|valid| valid.get() == "true");
    if status != StatusCode::OK || !is_valid {
        return Err(match scalar.as_str() {
            Some(reason) if !reason.is_empty() => Refused::because(reason),
            _ => Refused::Denied(client_data.map(RawValue::to_string)),
        });
    }
    let id = as_id(&answer.get("id").unwrap_or(scalar));
    let id = id.as_deref().unwrap_or(User::ANONYMOUS);
    let Some(accepted) = Accepted::verified(id, answer.raw("serverData"), client_data) else {
        tracing::warn!("the login webhook answered with an id that is too long");
        return Err(Refused::Unavailable);
    };
    Ok(Accepted { token: answer.raw("token").map(RawValue::to_owned), ..accepted })
}
