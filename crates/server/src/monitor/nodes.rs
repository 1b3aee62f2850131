//! What each node tells the others of itself, so that `/admin` on any can show them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tickseal_cluster::{Cluster, Node};

use super::{Server, process};
use crate::relay::{self, Listing};
use crate::serve::Readiness;

/// The key of a node's status.
const FIGURES: &str = "figures";
const INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn report_server(cluster: &Cluster, readiness: Readiness, server: Arc<Server>) {
    report(cluster, "all", move || {
        let live = server.live.counts();
        json!({
            "trouble": readiness.trouble(),
            "connections": server.hub.stats().connections,
            "players": server.rooms.counts().players,
            "matches": live.sealing + live.mesh,
            "allocations": server.relay.stats().allocations,
            "bytesSent": server.relay.stats().bytes_sent(),
        })
    });
}

pub(crate) fn report_relay(cluster: &Cluster, readiness: Readiness, relay: relay::Monitor) {
    report(cluster, "relay", move || {
        let (trouble, stats) = (readiness.trouble(), relay.stats());
        json!({ "trouble": trouble, "allocations": stats.allocations, "bytesSent": stats.bytes_sent() })
    });
}

/// Puts `figures`, an object, into this node's heartbeats for as long as the runtime runs.
pub(crate) fn report(cluster: &Cluster, role: &str, figures: impl Fn() -> Value + Send + 'static) {
    cluster.set_status("role", role.into());
    cluster.announce();
    let (cluster, started) = (cluster.clone(), Instant::now());
    tokio::spawn(async move {
        loop {
            let mut figures = figures();
            figures["version"] = env!("CARGO_PKG_VERSION").into();
            figures["uptimeMs"] = json!(started.elapsed().as_millis());
            figures["process"] = json!(process::usage().await);
            cluster.set_status(FIGURES, figures);
            tokio::time::sleep(INTERVAL).await;
        }
    });
}

/// `web-demo/src/admin/api.ts` has the other end.
pub(super) fn list(cluster: &Cluster, relay: &relay::Monitor) -> Value {
    let describe = |node: Node| {
        let listing = Listing::of(&node).map(|listing| {
            let has_secret = listing.accepts(&relay.mark);
            let Listing { host, port, region, .. } = listing;
            json!({ "host": host, "port": port, "region": region, "hasSecret": has_secret })
        });
        json!({
            "id": node.id,
            "isThis": node.id == cluster.id(),
            "role": node.status["role"],
            "relay": listing,
            "figures": node.status[FIGURES],
        })
    };
    let nodes: Vec<_> = cluster.nodes().into_iter().map(describe).collect();
    json!({ "isUp": cluster.is_up(), "nodes": nodes })
}
