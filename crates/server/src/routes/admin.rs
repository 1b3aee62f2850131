//! `/admin`, and the JSON that it draws. `web-demo/src/admin/api.ts` has the other end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, WWW_AUTHENTICATE, X_FRAME_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::json;
use tickseal_relay::AllocationSummary;

use super::{Server, nodes, process};
use crate::serve::{ApiError, Operator, embedded};

/// Of rooms, and of allocations.
const MAX_LISTED: usize = 100;

/// The page holds no data. Without the token it is the body of a refusal, and asks for the token.
pub(super) async fn page(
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

pub(super) async fn overview(_: Operator, State(server): State<Arc<Server>>) -> impl IntoResponse {
    let (month, process) = (server.relay.month().await, process::usage().await);
    let stats = server.replays.stats().await.inspect_err(|error| error.log("count the replays"));
    let replays = stats.ok().map(|stats| {
        json!({
            "verdicts": BTreeMap::from_iter(stats.verdicts),
            "bytes": stats.used_bytes,
            "maxBytes": stats.max_bytes,
            "webhooks": stats.undelivered,
        })
    });
    let (relay, hub, rooms) = (server.relay.stats(), server.hub.stats(), server.rooms.counts());
    let allocation = |AllocationSummary { user, client, is_stream, relayed }| {
        let port = relayed.port();
        json!({ "user": user, "client": client, "stream": is_stream, "port": port })
    };
    let allocations = server.relay.allocations(MAX_LISTED).into_iter().map(allocation);
    let overview = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "nowMs": UNIX_EPOCH.elapsed().unwrap_or_default().as_millis(),
        "uptimeMs": server.started.elapsed().as_millis(),
        "draining": server.live.is_draining(),
        "storageFailing": server.is_storage_failing(),
        "process": process,
        "month": month,
        "relay": {
            "allocations": relay.allocations,
            "allocationsMade": relay.allocations_made,
            "bytesSent": relay.bytes_sent(),
            "listed": allocations.collect::<Vec<_>>(),
        },
        "hub": { "connections": hub.connections, "records": hub.records },
        "rooms": {
            "waiting": rooms.waiting,
            "started": rooms.started,
            "players": rooms.players,
            "listed": server.rooms.busiest(MAX_LISTED),
        },
        "cluster": server.cluster.as_ref().map(|cluster| nodes::list(cluster, &server.relay)),
        "live": server.live.counts(),
        "replays": replays,
    });
    ([(CACHE_CONTROL, "no-store")], Json(overview))
}
