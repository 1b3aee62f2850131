//! Counts the time and the memory of an HTTP API request against its address.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{ConnectInfo, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use serde::Serialize;

use super::Failure;
use crate::limits::{Pool, SMALL_MESSAGE_BYTES};
use crate::memory::{Account, Charge, Full, wait_for_room};
use crate::refusal::Refusal;
use crate::scheduler::schedule;
use crate::state::HubState;

/// A body is in memory as it came, and as the messages made of it.
const BODY_COPIES: usize = 2;

impl From<Full> for Failure {
    fn from(full: Full) -> Self {
        let status = match full.is_share {
            true => StatusCode::TOO_MANY_REQUESTS,
            false => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::refusal(Refusal::from(full).into(), status, &format!("{}\n", full.reason()))
    }
}

/// Middleware that handles a request in the time slices of its address.
pub(crate) async fn schedule_request(
    State(hub): State<Arc<HubState>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    schedule(hub.memory.account(peer.ip()), next.run(request)).await
}

/// A large body waits for room. It asks once, for all that it may need, so that several cannot each
/// wait for the others' room.
pub(super) async fn read_body(
    account: &Arc<Account>,
    mut body: Body,
    max_bytes: usize,
) -> Result<(Vec<u8>, Charge), Failure> {
    let weight = |length| if length > SMALL_MESSAGE_BYTES { BODY_COPIES * length } else { 0 };
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX).min(max_bytes);
    let mut charge = wait_for_room(|| account.try_charge(Pool::Input, weight(stated))).await?;
    let mut bytes = Vec::with_capacity(stated);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| (StatusCode::BAD_REQUEST, "The body was cut short.\n"))?;
        let data = frame.into_data().unwrap_or_default();
        if bytes.len() + data.len() > max_bytes {
            let text = "The body is over the message size limit.\n";
            return Err(Failure::refusal("message_too_large", StatusCode::PAYLOAD_TOO_LARGE, text));
        }
        if weight(bytes.len() + data.len()) > charge.bytes() {
            charge = wait_for_room(|| account.try_charge(Pool::Input, weight(max_bytes))).await?;
        }
        bytes.extend_from_slice(&data);
    }
    charge.resize(weight(bytes.len()));
    Ok((bytes, charge))
}

/// An answer that counts as output until its receiver has read it.
pub(super) fn json_response(answer: impl Serialize, mut charge: Charge) -> Response {
    struct Charged {
        text: Vec<u8>,
        _charge: Charge,
    }

    impl AsRef<[u8]> for Charged {
        fn as_ref(&self) -> &[u8] {
            &self.text
        }
    }

    let text = serde_json::to_vec(&answer).expect("results have only JSON text and string keys");
    charge.resize(text.len());
    let body = Bytes::from_owner(Charged { text, _charge: charge });
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}
