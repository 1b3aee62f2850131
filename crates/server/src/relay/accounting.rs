//! What goes on beside a running relay.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tickseal_relay::Relay;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Monitor;
use super::budget::{Budget, today};
use super::remote_budget::RemoteBudget;
use super::report::{Report, warn_of_small_buffers};

/// How often traffic is recorded.
const INTERVAL: Duration = Duration::from_secs(1);
/// How many nodes a stopping relay tries to leave its last bytes with.
const LAST_REPORTS: usize = 3;
/// A browser checks a link that it uses at least every six seconds (RFC 7675 §5.1).
const SILENT_AFTER: Duration = Duration::from_secs(7);

/// Where the relay's traffic is counted.
pub(super) enum Account {
    Own(Budget),
    Remote(RemoteBudget),
}

impl Account {
    pub(super) fn limit(&self) -> u64 {
        match self {
            Self::Own(budget) => budget.limit(),
            Self::Remote(budget) => budget.limit(),
        }
    }

    /// False if another try might record more.
    async fn settle(&mut self, sent: u64) -> bool {
        match self {
            Self::Own(budget) => {
                budget.settle(sent, today()).await;
                true
            }
            Self::Remote(budget) => budget.settle(sent).await,
        }
    }
}

/// Owns the relay, and so stops it on returning.
pub(super) async fn run(
    relay: Arc<Relay>,
    mut account: Account,
    rate_limits: bool,
    stop: CancellationToken,
) {
    let mut report = Report::new(Instant::now());
    // A server on loopback is a developer's, whose load needs no large buffers.
    let mut buffers = (!relay.local_addr().ip().is_loopback()).then(|| relay.udp_buffers());
    while stop.run_until_cancelled(sleep(INTERVAL)).await.is_some() {
        // Not at once, so that a start that fails prints only its error.
        if let Some(buffers) = buffers.take() {
            warn_of_small_buffers(buffers);
        }
        let stats = relay.stats();
        report.log(&stats, Instant::now());
        account.settle(stats.bytes_sent()).await;
        relay.set_traffic_limit(if rate_limits { account.limit() } else { u64::MAX });
    }
    let stats = relay.stats();
    drop(relay);
    report.summarise(&stats);
    for _ in 0..LAST_REPORTS {
        if account.settle(stats.bytes_sent()).await {
            break;
        }
    }
}

/// Allocations that nobody uses last for minutes, and are not waited for.
pub(super) async fn await_silence(relay: &Monitor) {
    let (mut sent, mut since) = (relay.stats().bytes_sent(), Instant::now());
    while relay.stats().allocations > 0 && since.elapsed() < SILENT_AFTER {
        sleep(INTERVAL / 4).await;
        let now_sent = relay.stats().bytes_sent();
        if now_sent != sent {
            (sent, since) = (now_sent, Instant::now());
        }
    }
}
