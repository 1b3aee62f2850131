//! What each node tells the others about itself, so that `/admin` on any node can show them all.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tickseal_cluster::{Cluster, Node};
use tickseal_tasks::Supervisor;

use super::process;
use crate::relay::{Listing, RelayService};

/// The key of the figures in a node's status.
const FIGURES: &str = "figures";
const INTERVAL: Duration = Duration::from_secs(1);

/// Gives this node's present figures, as a JSON object.
pub(crate) type Figures = Box<dyn Fn() -> Value + Send>;

pub(crate) trait NodeList {
    /// Keeps this node's entry up to date.
    fn report(&self, role: &str, figures: Figures, supervisor: &Supervisor);

    /// All nodes, as `web-demo/src/admin/api.ts` expects them.
    fn describe(&self, own_relay: &RelayService) -> Value;
}

/// A server that has no other nodes to report to.
pub(crate) struct SingleNode;

impl NodeList for SingleNode {
    fn report(&self, _role: &str, _: Figures, _: &Supervisor) {}

    fn describe(&self, _: &RelayService) -> Value {
        Value::Null
    }
}

impl NodeList for Cluster {
    fn report(&self, role: &str, figures: Figures, supervisor: &Supervisor) {
        self.set_status("role", role.into());
        self.announce();
        let (cluster, started) = (self.clone(), Instant::now());
        supervisor.spawn("node figures", async move {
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

    fn describe(&self, own_relay: &RelayService) -> Value {
        let describe = |node: Node| {
            let listing = Listing::of(&node).map(|listing| {
                let has_secret = own_relay.is_trusted_by(&listing);
                let Listing { host, port, region, .. } = listing;
                json!({ "host": host, "port": port, "region": region, "hasSecret": has_secret })
            });
            json!({
                "id": node.id,
                "isThis": node.id == self.id(),
                "role": node.status["role"],
                "relay": listing,
                "figures": node.status[FIGURES],
            })
        };
        let nodes: Vec<_> = self.nodes().into_iter().map(describe).collect();
        json!({ "isUp": self.is_up(), "nodes": nodes })
    }
}
