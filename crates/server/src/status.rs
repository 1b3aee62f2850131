//! The running node, as the operator and the other nodes see it.

use std::time::{Instant, SystemTime};

use serde_json::{Value, json};
use tickseal_tasks::Supervisor;

use crate::parts::Parts;
use crate::topology::Topology;

/// Each part keeps its own counters, which are read when somebody asks.
pub(crate) struct Status {
    pub(crate) parts: Parts,
    pub(crate) topology: Topology,
    pub(crate) supervisor: Supervisor,
    pub(crate) started: Instant,
    pub(crate) started_at: SystemTime,
}

impl Status {
    pub(crate) fn new(parts: Parts, topology: Topology, supervisor: Supervisor) -> Self {
        Self { parts, topology, supervisor, started: Instant::now(), started_at: SystemTime::now() }
    }

    /// Why the node should get no new clients, in words that complete "this node is …".
    pub(crate) fn why_not_ready(&self) -> Option<String> {
        if let Some(failure) = self.supervisor.failure() {
            return Some(format!("stopping, since {failure}"));
        }
        if self.parts.relay.as_ref().is_some_and(|relay| relay.is_draining()) {
            return Some("draining".to_owned());
        }
        let live = self.parts.matches.as_ref().map(|matches| &*matches.live);
        self.topology.lost_service(live).map(|service| format!("without {service}"))
    }

    /// This node's row in the list of nodes. `web-demo/src/admin/api.ts` has the other end.
    pub(crate) fn figures(&self) -> Value {
        let mut figures = json!({});
        if let Some(relay) = &self.parts.relay {
            let stats = relay.stats();
            figures["trouble"] = json!(self.why_not_ready());
            figures["allocations"] = json!(stats.allocations);
            figures["bytesSent"] = json!(stats.bytes_sent());
        }
        if let Some(hub) = &self.parts.hub {
            figures["connections"] = json!(hub.stats().connections);
        }
        if let Some(matches) = &self.parts.matches {
            let live = matches.live.counts();
            figures["players"] = json!(matches.rooms.counts().players);
            figures["matches"] = json!(live.sealing + live.mesh);
        }
        figures
    }
}
