//! The operator's view of a running server: `/metrics`, and `/admin` with what it shows.

mod admin;
mod metrics;
pub(crate) mod nodes;
mod process;

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use axum::Router;
use axum::routing::get;
use tickseal_cluster::Cluster;
use tickseal_hub::Hub;
use tickseal_live::Live;
use tickseal_replays::Replays;
use tickseal_rooms::Rooms;

pub(crate) use self::metrics::{relay_router, verifier_router};
use crate::serve::Readiness;
use crate::{matches, relay};

/// The parts that are watched. Each keeps its own counters, which are read when somebody asks.
struct Server {
    relay: relay::Monitor,
    hub: Hub,
    rooms: Arc<Rooms>,
    live: Arc<Live>,
    replays: Arc<Replays>,
    cluster: Option<Cluster>,
    started: Instant,
    started_at: SystemTime,
}

pub(crate) fn router(
    relay: &relay::Running,
    hub: &Hub,
    matches: &matches::Running,
    cluster: Option<(Cluster, Readiness)>,
) -> Router {
    let server = Arc::new(Server {
        cluster: cluster.as_ref().map(|(cluster, _)| cluster.clone()),
        relay: relay.monitor.clone(),
        hub: hub.clone(),
        rooms: matches.rooms.clone(),
        live: matches.live.clone(),
        replays: matches.replays.clone(),
        started: Instant::now(),
        started_at: SystemTime::now(),
    });
    if let Some((cluster, readiness)) = cluster {
        nodes::report_server(&cluster, readiness, server.clone());
    }
    Router::new()
        .route("/metrics", get(metrics::scrape))
        .route("/admin", get(admin::page))
        .route("/v1/admin", get(admin::overview))
        .with_state(server)
}

impl Server {
    fn is_storage_failing(&self) -> bool {
        self.hub.stats().is_storage_failing
            || self.live.is_storage_failing()
            || self.replays.is_storage_failing()
    }
}
