//! `/admin`, and the JSON that it draws. `web-demo/src/admin/api.ts` has the other end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, WWW_AUTHENTICATE, X_FRAME_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_edge::Refusal;
use tickseal_relay::AllocationSummary;

use super::embedded;
use super::error::ApiError;
use super::operator::Operator;
use crate::limits::MAX_LISTED;
use crate::matches::Matches;
use crate::monitor::process;
use crate::parts::Parts;
use crate::status::Status;

pub(super) fn router(status: &Arc<Status>) -> Router {
    Router::new()
        .route("/admin", get(page))
        .route("/v1/admin", get(overview))
        .with_state(status.clone())
}

/// The page holds no data. Without the token it is the body of a refusal, and asks for the token.
async fn page(
    operator: Option<Operator>,
    request: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let mut page = embedded::file("admin.html", &request).await?;
    if operator.is_none() && page.status() == StatusCode::OK {
        *page.status_mut() = StatusCode::UNAUTHORIZED;
    }
    let headers =
        [(WWW_AUTHENTICATE, "Bearer"), (X_FRAME_OPTIONS, "DENY"), (CACHE_CONTROL, "no-store")];
    Ok((headers, page))
}

async fn overview(
    _: Operator,
    State(status): State<Arc<Status>>,
) -> Result<impl IntoResponse, ApiError> {
    let Parts { relay: Some(relay), hub: Some(hub), matches: Some(matches), .. } = &status.parts
    else {
        return Err(Refusal::no_such_page().into());
    };
    let Matches { rooms, live, replays, ladders, .. } = matches;
    let (month, process) = (relay.month().await, process::usage().await);
    let stats = replays.stats().await.inspect_err(|error| error.log("count the replays"));
    let replays = stats.ok().map(|stats| {
        json!({
            "verdicts": BTreeMap::from_iter(stats.verdicts),
            "bytes": stats.used_bytes,
            "maxBytes": stats.max_bytes,
            "webhooks": stats.undelivered,
        })
    });
    let (relayed, hub, room_counts) = (relay.stats(), hub.stats(), rooms.counts());
    let allocation = |AllocationSummary { user, client, is_stream, relayed }| {
        let port = relayed.port();
        json!({ "user": user, "client": client, "stream": is_stream, "port": port })
    };
    let allocations = relay.allocations(MAX_LISTED).into_iter().map(allocation);
    let names = ladders.iter().map(|ladder| &ladder.definition().name);
    let queued: BTreeMap<_, _> = names.map(|name| (name, rooms.queued(name))).collect();
    let overview = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "nowMs": UNIX_EPOCH.elapsed().unwrap_or_default().as_millis(),
        "uptimeMs": status.started.elapsed().as_millis(),
        "draining": live.is_draining(),
        "storageFailing": status.parts.is_storage_failing(),
        "process": process,
        "month": month,
        "relay": {
            "allocations": relayed.allocations,
            "allocationsMade": relayed.allocations_made,
            "bytesSent": relayed.bytes_sent(),
            "listed": allocations.collect::<Vec<_>>(),
        },
        "hub": { "connections": hub.connections, "records": hub.records },
        "rooms": {
            "waiting": room_counts.waiting,
            "started": room_counts.started,
            "players": room_counts.players,
            "listed": rooms.busiest(MAX_LISTED),
        },
        "queued": queued,
        "cluster": status.topology.nodes().describe(relay),
        "live": live.counts(),
        "replays": replays,
    });
    Ok(([(CACHE_CONTROL, "no-store")], Json(overview)))
}
