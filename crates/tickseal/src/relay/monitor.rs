//! What the operator's routes may see of the relay.

use std::sync::Weak;

use tickseal_relay::{AllocationSummary, Relay, Stats};
use tickseal_store::{Store, StoreError};

use super::budget::{month_of, today};

/// It does not keep the relay from stopping, and shows nothing once it has.
#[derive(Clone)]
pub(crate) struct Monitor {
    pub(super) relay: Weak<Relay>,
    pub(super) store: Store,
    /// Absent under `--no-rate-limits`.
    pub(super) budget: Option<u64>,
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

    pub(crate) async fn month(&self) -> Result<Month, StoreError> {
        let month = month_of(today());
        let days = self.store.relay_traffic_by_day(&month).await?;
        let bytes = self.store.relay_traffic(&month).await?;
        Ok(Month { month, bytes, budget: self.budget, days })
    }

    /// Refuses new allocations from now on.
    pub(crate) fn drain(&self) {
        self.relay.upgrade().inspect(|relay| relay.drain());
    }
}
