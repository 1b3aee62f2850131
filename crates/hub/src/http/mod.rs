//! deepstream's HTTP API. A request is a short connection without a socket, so its items pass the
//! same login, permissions and limits as any message.

mod authorization;
pub(crate) mod item;
mod metering;
mod outcome;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{ConnectInfo, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use crate::admission::{ConnectionPermit, Rejection};
use crate::batch;
use crate::clock::now;
use crate::connection::Connection;
use crate::inbox::Inbox;
use crate::json::Object;
use crate::limits::{HTTP_ITEM_OVERHEAD, HTTP_TIMEOUT, MAX_BATCH_NAMES, Pool, SMALL_MESSAGE_BYTES};
use crate::login::Refused;
use crate::memory::{Charge, Full, wait_for_room};
use crate::refusal;
use crate::scheduler::{checkpoint, without_queueing};
use crate::state::HubState;
use crate::wire::Message;
pub(crate) use authorization::require_login;
pub(crate) use metering::schedule_request;
use outcome::Outcome;

/// A request that is refused as a whole, with a line of text.
pub(crate) struct Failure(StatusCode, String);

impl Failure {
    /// With deepstream's line ending. Programs match on these texts, so they are its own too.
    fn new(status: StatusCode, text: &str) -> Self {
        Self(status, format!("{text}\r\n\r\n"))
    }

    /// Counts the refusal under `reason`.
    fn refusal(reason: &'static str, status: StatusCode, text: &str) -> Self {
        refusal::count(reason);
        Self(status, text.to_owned())
    }

    fn bad_request(text: &str) -> Self {
        refusal::count("api_bad_request");
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    fn unparsed(error: serde_json::Error) -> Self {
        Self::bad_request(&format!("Failed to parse body of request: {error}"))
    }

    fn parameter(name: &str, must: &str) -> Self {
        Self::bad_request(&format!("Invalid message: the \"{name}\" parameter must {must}"))
    }

    /// `denial` is the text for wrong credentials.
    fn login(refused: Refused, denial: &str) -> Self {
        match refused {
            Refused::Denied(_) => Self::new(StatusCode::UNAUTHORIZED, denial),
            other => other.into(),
        }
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
            Refused::Malformed | Refused::TooLarge => StatusCode::BAD_REQUEST,
            Refused::Denied(_) | Refused::Challenged(_) => StatusCode::UNAUTHORIZED,
            Refused::Throttled | Refused::TooManyDevices => StatusCode::TOO_MANY_REQUESTS,
            Refused::Unavailable | Refused::NoDatabase => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, format!("{}\n", refused.sentence()))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, self.1).into_response()
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LoggedIn {
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_data: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Results {
    result: &'static str,
    body: Vec<Outcome>,
}

/// `POST /api/auth`
pub(crate) async fn log_in(
    State(hub): State<Arc<HubState>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<LoggedIn>, Failure> {
    let (_permit, body) = admit(&hub, peer.ip(), &headers, body).await?;
    let data: &RawValue = serde_json::from_str(&body).map_err(Failure::unparsed)?;
    let caller = hub.login.caller(peer.ip(), &headers);
    let accepted = without_queueing(hub.login.check(data.get(), &caller)).await;
    let accepted =
        accepted.map_err(|refused| Failure::login(refused, "Invalid authentication data."))?;
    let client_data = accepted.client_data.and_then(|data| RawValue::from_string(data).ok());
    Ok(Json(LoggedIn { token: accepted.token, client_data }))
}

/// `POST /api`
pub(crate) async fn run(
    State(hub): State<Arc<HubState>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    let (_permit, body) = admit(&hub, peer.ip(), &headers, body).await?;
    let request = Object::parse(&body).map_err(Failure::unparsed)?;
    checkpoint().await;
    let items = items(&request, hub.limits.api_items)?;
    // The request itself has been counted.
    hub.http_rate.spend(peer.ip(), items.len() as u32 - 1, now());

    let caller = hub.login.caller(peer.ip(), &headers);
    let accepted = without_queueing(hub.login.check(&credentials(&request)?, &caller)).await;
    let accepted = accepted
        .map_err(|refused| Failure::login(refused, "Unsuccessful authentication attempt."))?;

    let account = hub.memory.account(peer.ip());
    let weight = (items.len() * HTTP_ITEM_OVERHEAD).saturating_sub(SMALL_MESSAGE_BYTES);
    let weight = weight.min(hub.limits.share_bytes(Pool::Requests));
    let mut charge = wait_for_room(|| account.try_charge(Pool::Requests, weight)).await?;
    let messages = parse_items(&items, &mut charge).await?;
    let output = account.charge(Pool::Output, 0);
    let mut answers = Answers::new(&items, output, hub.limits.backlog_bytes());
    let (mut connection, inbox) = Connection::without_socket(hub.clone(), caller);
    let work = async {
        hub.with_broker(|broker, _| broker.admit(connection.id, accepted.user))?;
        answers.collect(messages, &mut connection, &inbox).await
    };
    let unanswered: fn() -> Outcome = match timeout(HTTP_TIMEOUT, work).await {
        Ok(_) => || Outcome::abandoned("The request was cut short."),
        Err(_) => Outcome::timed_out,
    };
    Ok(answers.finish(unanswered))
}

/// `GET /api`
pub(crate) async fn refuse_get() -> Failure {
    Failure::bad_request(
        "Reading records via HTTP GET is not yet implemented, please use a post request instead.",
    )
}

/// Asking for JSON also means that a browser makes a preflight before another site's request.
async fn admit(
    hub: &HubState,
    address: IpAddr,
    headers: &HeaderMap,
    body: Body,
) -> Result<((ConnectionPermit, Charge), String), Failure> {
    let permit = hub.admission.admit(address)?;
    if hub.http_rate.is_exhausted(address, now()) {
        let text = "Over the limit of messages a second.\n";
        return Err(Failure::refusal("api_rate", StatusCode::TOO_MANY_REQUESTS, text));
    }
    hub.http_rate.spend(address, 1, now());
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    if !kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
        let text = r#"Invalid "Content-Type" header. Supported media types: "application/json""#;
        refusal::count("api_bad_request");
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, text));
    }
    let account = hub.memory.account(address);
    let body = timeout(HTTP_TIMEOUT, metering::read_body(&account, body, hub.limits.message_bytes));
    let body = hub.closing.run_until_cancelled(body).await.and_then(Result::ok);
    let body = body.ok_or_else(|| {
        let text = "The body did not arrive in time.\n";
        Failure::refusal("api_body_timeout", StatusCode::REQUEST_TIMEOUT, text)
    })?;
    let (body, charge) = body?;
    // As Node's body parser reads it.
    let text = String::from_utf8_lossy(&body);
    let text = text.trim_start_matches('\u{feff}');
    Ok(((permit, charge), if text.is_empty() { "{}" } else { text }.to_owned()))
}

fn items<'a>(request: &Object<'a>, limit: usize) -> Result<Vec<&'a RawValue>, Failure> {
    let body = request.raw("body").filter(|body| body.get() != "null");
    let body = body.ok_or_else(|| Failure::parameter("body", "exist."))?;
    let items: Vec<_> = serde_json::from_str(body.get()).unwrap_or_default();
    match items.len() {
        0 => Err(Failure::parameter("body", "be a non-empty array of Objects.")),
        count if count > limit => {
            Err(Failure::parameter("body", &format!("have at most {limit} items.")))
        }
        _ => Ok(items),
    }
}

/// The login data, as JSON text.
fn credentials(request: &Object<'_>) -> Result<String, Failure> {
    let given = |key| request.raw(key).map(RawValue::get).filter(|value| *value != "null");
    match (given("authData"), given("token")) {
        (Some(data), _) if data.starts_with(['{', '[']) => Ok(data.to_owned()),
        (Some(_), _) => Err(Failure::parameter("authData", "be an object")),
        (None, Some(token)) if token.starts_with('"') => Ok(format!(r#"{{"token":{token}}}"#)),
        (None, Some(_)) => Err(Failure::parameter("token", "be a non-empty string")),
        (None, None) => Ok("{}".to_owned()),
    }
}

/// Nothing is carried out unless every item makes sense.
async fn parse_items(items: &[&RawValue], charge: &mut Charge) -> Result<Vec<Message>, Failure> {
    let mut messages = Vec::with_capacity(items.len());
    for (place, item) in items.iter().enumerate() {
        checkpoint().await;
        let fault = |problem: &str| {
            Failure::bad_request(&format!(
                "Failed to parse JIF object at index {place}. Reason: {problem}"
            ))
        };
        let mut message = item::to_message(item.get(), place).map_err(|problem| fault(&problem))?;
        if message.as_named().is_some_and(|named| named.names().len() > MAX_BATCH_NAMES) {
            return Err(fault("there are too many names"));
        }
        charge.try_grow(batch::weight(&mut message))?;
        messages.push(message);
    }
    Ok(messages)
}

struct Answers<'a> {
    items: &'a [&'a RawValue],
    outcomes: Vec<Option<Outcome>>,
    charge: Charge,
    max_bytes: usize,
}

impl<'a> Answers<'a> {
    fn new(items: &'a [&'a RawValue], charge: Charge, max_bytes: usize) -> Self {
        Self { items, outcomes: items.iter().map(|_| None).collect(), charge, max_bytes }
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
        for place in 0..self.outcomes.len() {
            while self.outcomes[place].is_none() {
                self.take(inbox.next().await?);
            }
        }
        Some(())
    }

    fn take(&mut self, reply: Message) {
        let Some((place, outcome)) = Outcome::of(reply, self.items) else { return };
        let Some(slot @ None) = self.outcomes.get_mut(place) else { return };
        let bytes = self.charge.bytes() + outcome.bytes();
        let room = match bytes {
            ..=SMALL_MESSAGE_BYTES => Ok(()),
            _ if bytes > self.max_bytes => Err("The answers are too large for one request."),
            _ => self.charge.account().check(Pool::Output, outcome.bytes()).map_err(Full::reason),
        };
        *slot = Some(room.map_or_else(Outcome::abandoned, |()| {
            self.charge.resize(bytes);
            outcome
        }));
    }

    fn finish(self, unanswered: fn() -> Outcome) -> Response {
        let settle = |outcome: Option<_>| outcome.unwrap_or_else(unanswered);
        let body: Vec<_> = self.outcomes.into_iter().map(settle).collect();
        let result = match body.iter().filter(|outcome| outcome.success).count() {
            0 => "FAILURE",
            all if all == body.len() => "SUCCESS",
            _ => "PARTIAL_SUCCESS",
        };
        metering::json_response(Results { result, body }, self.charge)
    }
}
