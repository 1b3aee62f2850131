//! `/v1/ready`: whether a load balancer should send new clients here.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tickseal_cluster::Cluster;
use tickseal_live::Live;
use tickseal_store::Store;

use super::{ApiError, Context};
use crate::relay;

/// A node of a cluster drains for at least this long, so that a balancer sees it before it is gone.
pub(super) const NOTICE: Duration = Duration::from_secs(3);

/// It reads only what the parts know already, so asking costs the stores nothing.
#[derive(Clone, Default)]
pub(crate) struct Readiness {
    relay: Option<relay::Monitor>,
    live: Option<Arc<Live>>,
    /// Of a node that has no lease to tell by.
    store: Option<Store>,
    cluster: Option<Cluster>,
}

impl Readiness {
    pub(super) fn new(relay: relay::Monitor, live: Arc<Live>, context: &Context) -> Self {
        let store = context.cluster.is_none().then(|| context.store.clone());
        Self { relay: Some(relay), live: Some(live), store, cluster: context.cluster.clone() }
    }

    pub(super) fn of_relay(relay: relay::Monitor, cluster: Cluster) -> Self {
        Self { relay: Some(relay), cluster: Some(cluster), ..Self::default() }
    }

    pub(super) fn of_verifier(store: Store) -> Self {
        Self { store: Some(store), ..Self::default() }
    }

    /// Why the node is not ready, if it is not.
    pub(crate) fn trouble(&self) -> Option<&'static str> {
        if self.relay.as_ref().is_some_and(relay::Monitor::is_draining) {
            Some("draining")
        } else if self.live.as_ref().is_some_and(|live| !live.has_lease())
            || self.store.as_ref().is_some_and(Store::is_away)
        {
            Some("without PostgreSQL")
        } else if self.cluster.as_ref().is_some_and(|cluster| !cluster.is_up()) {
            Some("without Redis")
        } else {
            None
        }
    }

    pub(super) fn router(&self) -> Router {
        let readiness = self.clone();
        let answer = async move || {
            let refusal = |trouble| {
                ApiError::new(StatusCode::SERVICE_UNAVAILABLE, format!("this node is {trouble}"))
            };
            let answer =
                readiness.trouble().map(refusal).map_or(Ok(Json(json!({ "ready": true }))), Err);
            ([(CACHE_CONTROL, "no-store")], answer)
        };
        Router::new().route("/v1/ready", get(answer))
    }
}
