//! What the operator's routes may see of the relay.

use std::sync::Weak;

use tickseal_relay::{AllocationSummary, Relay, Stats};
use tickseal_store::{Store, StoreError};

use super::budget::{month_of, today};

/// It does not keep the relay from stopping, and shows nothing once it has.
#[derive(Clone)]
pub(crate) struct Monitor {
    pub(super) relay: Weak<Relay>,
    /// The database, if this node has one, and the budget, unless `--no-rate-limits` lifts it.
    pub(super) traffic: Option<(Store, Option<u64>)>,
    /// That of the secret which `/v1/ice` uses.
    pub(crate) mark: String,
}

/// This month's traffic.
#[derive(serde::Serialize)]
pub(crate) struct Month {
    month: String,
    pub(crate) bytes: u64,
    pub(crate) budget: Option<u64>,
    days: Vec<(String, u64)>,
}

impl Monitor {
    pub(crate) fn stats(&self) -> Stats {
        self.relay.upgrade().map(|relay| relay.stats()).unwrap_or_default()
    }

    pub(crate) fn allocations(&self, limit: usize) -> Vec<AllocationSummary> {
        self.relay.upgrade().map(|relay| relay.allocations(limit)).unwrap_or_default()
    }

    /// Absent while there is no database to read.
    pub(crate) async fn month(&self) -> Option<Month> {
        let ((store, budget), month) = (self.traffic.as_ref()?, month_of(today()));
        let log = |error: &StoreError| error.log("read the relay's traffic");
        let days = store.relay_traffic_by_day(&month).await.inspect_err(log).ok()?;
        let bytes = store.relay_traffic(&month).await.inspect_err(log).ok()?;
        Some(Month { month, bytes, budget: *budget, days })
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.relay.upgrade().is_none_or(|relay| relay.is_draining())
    }
}
