//! Counts the relay's traffic against the monthly budget, and logs its figures.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tickseal_relay::Relay;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::budget::{Budget, TrafficHistory, today};
use super::remote_budget::RemoteBudget;
use super::stats_log::{StatsLog, warn_of_small_buffers};

/// How often traffic is recorded.
const INTERVAL: Duration = Duration::from_secs(1);
/// How many nodes a stopping relay tries to report its last bytes to.
const LAST_REPORTS: usize = 3;

/// Where the relay's traffic is counted.
pub(crate) enum Account {
    /// In a database that only this server writes to.
    Local(Budget),
    /// In a database from which other nodes spend too.
    Shared(Budget),
    /// By another node, since this one has no database.
    Remote(RemoteBudget),
}

impl Account {
    /// The count of this run's bytes at which the budget is spent.
    pub(super) fn limit(&self) -> u64 {
        match self {
            Self::Local(budget) | Self::Shared(budget) => budget.limit(),
            Self::Remote(budget) => budget.limit(),
        }
    }

    pub(super) fn history(&self, is_limited: bool) -> Option<TrafficHistory> {
        match self {
            Self::Local(budget) | Self::Shared(budget) => Some(budget.history(is_limited)),
            Self::Remote(_) => None,
        }
    }

    /// Records that this run has sent `sent` bytes so far. False if another try might record more.
    async fn record(&mut self, sent: u64) -> bool {
        match self {
            Self::Shared(budget) if budget.is_recorded(sent, today()) => budget.refresh().await,
            Self::Local(budget) | Self::Shared(budget) => budget.record(sent, today()).await,
            Self::Remote(budget) => return budget.record(sent).await,
        }
        true
    }
}

/// Owns the relay, and so stops it on returning.
pub(super) async fn run(
    relay: Arc<Relay>,
    mut account: Account,
    rate_limits: bool,
    stop: CancellationToken,
) {
    let mut log = StatsLog::new(Instant::now());
    // A server on loopback is a developer's, whose load needs no large buffers.
    let mut buffers = (!relay.local_addr().ip().is_loopback()).then(|| relay.udp_buffers());
    while stop.run_until_cancelled(sleep(INTERVAL)).await.is_some() {
        // This warning waits a second, so that a start that fails prints only its error.
        if let Some(buffers) = buffers.take() {
            warn_of_small_buffers(buffers);
        }
        let stats = relay.stats();
        log.update(&stats, Instant::now());
        account.record(stats.bytes_sent()).await;
        relay.set_traffic_limit(if rate_limits { account.limit() } else { u64::MAX });
    }
    let stats = relay.stats();
    drop(relay);
    log.summarise(&stats);
    for _ in 0..LAST_REPORTS {
        if account.record(stats.bytes_sent()).await {
            break;
        }
    }
}
