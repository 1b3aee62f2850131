//! The running node, as the operator and the other nodes see it.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde_json::{Value, json};
use tickseal_tasks::Supervisor;

use crate::monitor::nodes::NodeList;
use crate::parts::Parts;
use crate::readiness::{Condition, Readiness};
use crate::topology::Topology;

/// Each part keeps its own counters, which are read when somebody asks.
pub(crate) struct Status {
    pub(crate) parts: Parts,
    pub(crate) readiness: Readiness,
    pub(crate) nodes: Arc<dyn NodeList>,
    pub(crate) started: Instant,
    pub(crate) started_at: SystemTime,
}

impl Status {
    pub(crate) fn new(parts: Parts, topology: &Topology, supervisor: &Supervisor) -> Self {
        let relay = parts.relay.clone();
        let draining = relay.map(|relay| Condition::new("draining", move || relay.is_draining()));
        let outages = topology.outages(parts.matches.as_ref().map(|matches| matches.live.clone()));
        let conditions = draining.into_iter().chain(outages).collect();
        Self {
            parts,
            readiness: Readiness { supervisor: supervisor.clone(), conditions },
            nodes: topology.nodes(),
            started: Instant::now(),
            started_at: SystemTime::now(),
        }
    }

    /// This node's row in the list of nodes. `web-demo/src/admin/api.ts` has the other end.
    pub(crate) fn figures(&self) -> Value {
        let mut figures = json!({});
        if let Some(relay) = &self.parts.relay {
            let stats = relay.stats();
            figures["trouble"] = json!(self.readiness.problem());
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
