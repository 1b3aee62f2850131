//! The traffic budget of a relay without a database. It reports to a node that has one, and is told
//! what is left.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickseal_cluster::{Cluster, Event, Events, Port};
use tickseal_store::{ClusterStore, Store, StoreError};
use tokio::time::timeout;

use super::budget::{month_of, today};

const PORT: &str = "traffic";
/// The key of a node's status that says whether it takes reports.
const KEEPS_BUDGET: &str = "keepsBudget";
const ANSWER_WITHIN: Duration = Duration::from_secs(1);

/// `sent` is all that a relay has sent since it started, so a message that is lost costs nothing.
#[derive(Serialize, Deserialize)]
enum Message {
    Report { sent: u64 },
    Recorded { sent: u64, left: u64 },
}

pub(super) struct RemoteBudget {
    port: Port,
    events: Events,
    /// Reports go to the nodes in turn.
    reports: usize,
    recorded: u64,
    /// Until a node has answered, there is no limit.
    left: u64,
}

impl RemoteBudget {
    pub(super) fn new(cluster: &Cluster) -> Self {
        let (port, events) = cluster.port(PORT);
        Self { port, events, reports: 0, recorded: 0, left: u64::MAX }
    }

    /// The count of this run's bytes at which the budget is spent.
    pub(super) fn limit(&self) -> u64 {
        self.recorded.saturating_add(self.left)
    }

    /// Reports that this run has sent `sent` bytes so far, and says whether they are recorded.
    pub(super) async fn settle(&mut self, sent: u64) -> bool {
        let mut keepers = self.port.cluster().nodes();
        keepers.retain(|node| node.status[KEEPS_BUDGET] == true);
        self.reports += 1;
        if let Some(turn) = self.reports.checked_rem(keepers.len()) {
            self.port.send(keepers[turn].id, &encode(&Message::Report { sent }));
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

/// Answers reports for as long as the runtime runs.
pub(super) fn keep(cluster: &Cluster, store: Store, monthly: u64) {
    let Some(shared) = store.cluster() else { return };
    let (port, mut events) = cluster.port(PORT);
    cluster.set_status(KEEPS_BUDGET, true.into());
    tokio::spawn(async move {
        loop {
            if let Event::Sent { from, payload } = events.next().await
                && let Ok(Message::Report { sent }) = serde_json::from_slice(&payload)
            {
                match record(&store, &shared, from.0, sent).await {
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
async fn record(
    store: &Store,
    shared: &ClusterStore,
    node: u64,
    sent: u64,
) -> Result<u64, StoreError> {
    let day = today();
    if sent > 0 {
        shared.record_relay_report(node, sent, &month_of(day), day.day()).await?;
    }
    store.relay_traffic(&month_of(day)).await
}

fn encode(message: &Message) -> Vec<u8> {
    serde_json::to_vec(message).expect("it has only numbers")
}
