//! deepstream's HTTP API. A request is a short connection without a socket, so its items pass the
//! same login, permissions and limits as any message.

mod authorization;
pub(crate) mod item;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::admission::{Rejection, Ticket};
use crate::connection::Connection;
use crate::hub::{Shared, now};
use crate::inbox::Inbox;
use crate::limits::{HTTP_TIMEOUT, MAX_BATCH_NAMES, MAX_HTTP_ITEMS};
use crate::login::Refused;
use crate::wire::Message;
pub(crate) use authorization::require_login;
use item::Outcome;

/// A request that is turned away as a whole, with a line of text.
pub(crate) struct Failure(StatusCode, String);

impl Failure {
    fn bad_request(problem: impl std::fmt::Display) -> Self {
        Self(StatusCode::BAD_REQUEST, format!("Invalid request: {problem}.\n"))
    }
}

impl From<Rejection> for Failure {
    fn from((status, text): Rejection) -> Self {
        Self(status, text.to_owned())
    }
}

impl From<Refused> for Failure {
    fn from(refused: Refused) -> Self {
        let status = match refused {
            Refused::Malformed => StatusCode::BAD_REQUEST,
            Refused::Denied(_) => StatusCode::UNAUTHORIZED,
            Refused::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Refused::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, format!("{}\n", refused.sentence()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch<'a> {
    #[serde(borrow)]
    body: Vec<&'a RawValue>,
    auth_data: Option<Value>,
    token: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Results {
    result: &'static str,
    body: Vec<Outcome>,
}

/// `POST /api/auth`
pub(crate) async fn log_in(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Value>, Failure> {
    let (_ticket, body) = admit(&shared, peer.ip(), &headers, body).await?;
    let data = str::from_utf8(&body).map_err(Failure::bad_request)?;
    let accepted = shared.login.check(data, &shared.login.caller(peer.ip(), &headers)).await?;
    let client_data = accepted.client_data.and_then(|data| serde_json::from_str(&data).ok());
    let fields = [("token", accepted.token), ("clientData", client_data)];
    Ok(Json(fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()))
}

/// `POST /api`
pub(crate) async fn run(
    State(shared): State<Arc<Shared>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Results>, Failure> {
    let (_ticket, body) = admit(&shared, peer.ip(), &headers, body).await?;
    let batch: Batch<'_> = serde_json::from_slice(&body).map_err(Failure::bad_request)?;
    let messages = parse_items(&batch.body)?;
    // The request itself has been counted.
    shared.http_rate.count(peer.ip(), messages.len() as u32 - 1, now());

    let credentials = batch.auth_data.or(batch.token.map(|token| json!({ "token": token })));
    let caller = shared.login.caller(peer.ip(), &headers);
    let accepted =
        shared.login.check(&credentials.unwrap_or(json!({})).to_string(), &caller).await?;

    let mut answers = Answers::new(messages.len(), shared.limits.backlog_bytes());
    let (mut connection, inbox) = Connection::without_socket(shared.clone(), caller);
    let work = async {
        shared.with_broker(|broker, _| broker.admit(connection.id, accepted.user))?;
        answers.collect(messages, &mut connection, &inbox).await
    };
    let unanswered = match timeout(HTTP_TIMEOUT, work).await {
        Ok(_) => "The request was cut short.",
        Err(_) => "The request ran out of time.",
    };
    Ok(Json(answers.finish(unanswered)))
}

/// `GET /api`
pub(crate) async fn refuse_get() -> Failure {
    Failure::bad_request("send a POST")
}

/// Asking for JSON also means that a browser makes a preflight before another site's request.
async fn admit(
    shared: &Shared,
    address: IpAddr,
    headers: &HeaderMap,
    body: Body,
) -> Result<(Ticket, Bytes), Rejection> {
    let ticket = shared.admission.admit(address)?;
    if shared.http_rate.is_exhausted(address, now()) {
        return Err((StatusCode::TOO_MANY_REQUESTS, "Over the limit of messages a second.\n"));
    }
    shared.http_rate.count(address, 1, now());
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    if !kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json.\n"));
    }
    let body = timeout(HTTP_TIMEOUT, axum::body::to_bytes(body, shared.limits.message_bytes));
    let body = shared.closing.run_until_cancelled(body).await.and_then(Result::ok);
    let body = body.ok_or((StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time.\n"))?;
    let too_large = (StatusCode::PAYLOAD_TOO_LARGE, "The body is over the message size limit.\n");
    Ok((ticket, body.map_err(|_| too_large)?))
}

/// Nothing is carried out unless every item makes sense.
fn parse_items(items: &[&RawValue]) -> Result<Vec<Message>, Failure> {
    if !(1..=MAX_HTTP_ITEMS).contains(&items.len()) {
        return Err(Failure::bad_request(format!("body must have 1 to {MAX_HTTP_ITEMS} items")));
    }
    let parse = |(place, item): (usize, &&RawValue)| {
        let fault = |problem: &str| Failure::bad_request(format!("in item {place}, {problem}"));
        let mut message = item::to_message(item.get(), place).map_err(|problem| fault(&problem))?;
        if message.as_named().is_some_and(|named| named.names().len() > MAX_BATCH_NAMES) {
            return Err(fault("there are too many names"));
        }
        Ok(message)
    };
    items.iter().enumerate().map(parse).collect()
}

struct Answers {
    outcomes: Vec<Option<Outcome>>,
    spare_bytes: usize,
}

impl Answers {
    fn new(count: usize, spare_bytes: usize) -> Self {
        Self { outcomes: std::iter::repeat_with(|| None).take(count).collect(), spare_bytes }
    }

    /// Items begin in their order. Commits and RPCs are then awaited together.
    async fn collect(
        &mut self,
        messages: Vec<Message>,
        connection: &mut Connection,
        inbox: &Inbox,
    ) -> Option<()> {
        for (place, message) in messages.into_iter().enumerate() {
            let is_event = matches!(message, Message::Event(_));
            connection.receive(message).await;
            while let Some(reply) = inbox.pop() {
                self.take(reply);
            }
            if inbox.is_closed() {
                return None;
            }
            // An event is answered only if it is refused.
            if is_event {
                self.outcomes[place].get_or_insert_with(Outcome::success);
            }
        }
        while self.outcomes.iter().any(Option::is_none) {
            self.take(inbox.next().await?);
        }
        Some(())
    }

    fn take(&mut self, reply: Message) {
        let Some((place, outcome)) = Outcome::of(reply) else { return };
        let Some(slot @ None) = self.outcomes.get_mut(place) else { return };
        let Some(spare_bytes) = self.spare_bytes.checked_sub(outcome.bytes()) else {
            *slot = Some(Outcome::abandoned("The answers are too large for one request."));
            return;
        };
        (*slot, self.spare_bytes) = (Some(outcome), spare_bytes);
    }

    fn finish(self, unanswered: &str) -> Results {
        let settle = |outcome: Option<_>| outcome.unwrap_or_else(|| Outcome::abandoned(unanswered));
        let body: Vec<_> = self.outcomes.into_iter().map(settle).collect();
        let result = match body.iter().filter(|outcome| outcome.success).count() {
            0 => "FAILURE",
            all if all == body.len() => "SUCCESS",
            _ => "PARTIAL_SUCCESS",
        };
        Results { result, body }
    }
}
