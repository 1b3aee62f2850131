//! The traffic budget of a relay without a database. It reports to a node that has one, and is told
//! what is left.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_cluster::{Cluster, Event, Events, Port};
use tickseal_store::{ClusterStore, Store, StoreError};
use tickseal_tasks::Supervisor;
use tokio::time::timeout;

use super::budget::{month_of, today};

const PORT: &str = "traffic";
/// The key of a node's status that says whether it takes reports.
const TAKES_REPORTS: &str = "keepsBudget";
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

/// `sent` is all that a relay has sent since it started, so a message that is lost costs nothing.
#[derive(Serialize, Deserialize)]
enum Message {
    Report { sent: u64 },
    Recorded { sent: u64, left: u64 },
}

pub(crate) struct RemoteBudget {
    port: Port,
    events: Events,
    /// Reports go to the nodes in turn.
    reports: usize,
    recorded: u64,
    /// Until a node has answered, there is no limit.
    left: u64,
}

impl RemoteBudget {
    pub(crate) fn new(cluster: &Cluster) -> Self {
        let (port, events) = cluster.port(PORT);
        Self { port, events, reports: 0, recorded: 0, left: u64::MAX }
    }

    /// The count of this run's bytes at which the budget is spent.
    pub(super) fn limit(&self) -> u64 {
        self.recorded.saturating_add(self.left)
    }

    /// Reports that this run has sent `sent` bytes so far, and says whether they are recorded.
    pub(super) async fn record(&mut self, sent: u64) -> bool {
        let mut nodes = self.port.cluster().nodes();
        nodes.retain(|node| node.status[TAKES_REPORTS] == true);
        self.reports += 1;
        if let Some(index) = self.reports.checked_rem(nodes.len()) {
            self.port.send(nodes[index].id, &encode(&Message::Report { sent }));
            _ = timeout(ANSWER_WITHIN, self.await_answer(sent)).await;
        }
        self.recorded >= sent
    }

    async fn await_answer(&mut self, awaited: u64) {
        loop {
            let mut event = Some(self.events.next().await);
            let mut has_answer = false;
            // Late answers to earlier reports come first.
            while let Some(next) = event {
                if let Event::Sent { payload, .. } = next
                    && let Ok(Message::Recorded { sent, left }) = serde_json::from_slice(&payload)
                    && sent >= self.recorded
                {
                    if left == 0 && self.left > 0 {
                        tracing::warn!(
                            "the cluster's --monthly-traffic is spent: new allocations are refused"
                        );
                    }
                    (self.recorded, self.left, has_answer) = (sent, left, sent == awaited);
                }
                event = self.events.ready();
            }
            if has_answer {
                return;
            }
        }
    }
}

/// Records what nodes without a database report, and tells them how much of `monthly` is left.
pub(crate) fn answer_traffic_reports(
    cluster: &Cluster,
    store: Store,
    reports: ClusterStore,
    monthly: u64,
    supervisor: &Supervisor,
) {
    let (port, mut events) = cluster.port(PORT);
    cluster.set_status(TAKES_REPORTS, true.into());
    supervisor.spawn("relay traffic reports", async move {
        loop {
            if let Event::Sent { from, payload } = events.next().await
                && let Ok(Message::Report { sent }) = serde_json::from_slice(&payload)
            {
                match store_report(&store, &reports, from.0, sent).await {
                    Ok(used) => {
                        let left = monthly.saturating_sub(used);
                        port.send(from, &encode(&Message::Recorded { sent, left }));
                    }
                    Err(error) => error.log("record the traffic of a relay node"),
                }
            }
        }
    });
}

/// Returns the month's bytes.
async fn store_report(
    store: &Store,
    reports: &ClusterStore,
    node: u64,
    sent: u64,
) -> Result<u64, StoreError> {
    let day = today();
    if sent > 0 {
        reports.record_relay_report(node, sent, &month_of(day), day.day()).await?;
    }
    store.relay_traffic(&month_of(day)).await
}

fn encode(message: &Message) -> Vec<u8> {
    serde_json::to_vec(message).expect("it has only numbers")
}
