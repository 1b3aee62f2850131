//! Hubs as the nodes of a cluster, in virtual time, on a bus and a table in memory. The same with
//! real Redis and PostgreSQL is in `tests/hub/cluster*.test.mjs`.

mod faults;
mod load;
mod matchbox_peer;
mod table;

use std::time::Duration;

use tickseal_cluster::{MemoryBus, NodeId};
use tickseal_tasks::Supervisor;
use tokio::time::{Instant, sleep};

use super::harness::TestClient;
use crate::{Config, Hub};
use table::MemoryTable;

/// Longer than a lease and a heartbeat, and shorter than the retry of a rejected name.
const PATIENCE: Duration = Duration::from_secs(15);

struct Node {
    id: NodeId,
    hub: Hub,
    /// Also runs the node's clients, which so end when the node is killed.
    supervisor: Supervisor,
}

impl Node {
    async fn start(bus: &MemoryBus, table: &MemoryTable) -> Self {
        let supervisor = Supervisor::default();
        let cluster = bus.join(&supervisor).await;
        let hub = Hub::start_node(table.clone(), &cluster, Config::default(), &supervisor);
        Self { id: cluster.id(), hub, supervisor }
    }

    async fn log_in(&self, username: &str) -> TestClient {
        TestClient::log_in(&self.hub, username).await
    }
}

async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        sleep(Duration::from_millis(10)).await;
    }
}
