//! What crosses to and from JavaScript as JSON.

use serde::Deserialize;
use serde_json::{Value, json};
use tickseal_netcode::{EventStatus, LinkStatistics, Notice, Statistics, Via};
use tickseal_sim::Seat;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) input_delay: Option<u8>,
    pub(crate) history: Option<u16>,
    pub(crate) draw_delay_ms: Option<u16>,
    pub(crate) snapshot_ms: Option<u16>,
    pub(crate) resumed_at: Option<i64>,
}

/// A list of the SDK's events, each as its name and its argument.
pub(crate) fn notices(notices: Vec<Notice>) -> String {
    let describe = |notice| match notice {
        Notice::Event { status, tick, body } => {
            let status = match status {
                EventStatus::Predicted => "predicted",
                EventStatus::Confirmed => "confirmed",
                EventStatus::Cancelled => "cancelled",
            };
            let [x, y] = body.position;
            json!(["event", {
                "status": status, "tick": tick, "id": body.id, "kind": body.kind, "seat": body.seat,
                "x": x, "y": y, "value": body.value,
            }])
        }
        Notice::Rewind { from, to } => json!(["rewind", { "from": from, "to": to }]),
        Notice::Desync { tick, seats } => json!(["desync", { "tick": tick, "seats": seats }]),
    };
    notices.into_iter().map(describe).collect::<Value>().to_string()
}

pub(crate) fn statistics(statistics: Statistics) -> String {
    let name = |peer: Option<Seat>| peer.map_or(json!("server"), |seat| json!(seat));
    let link = |link: &LinkStatistics| {
        let route = match link.via {
            Some(Via::Link(_)) => "direct",
            Some(Via::Socket) => "server",
            None => "down",
        };
        let round_trip = link.round_trip.as_millis() as u32;
        json!({ "peer": name(link.peer), "route": route, "roundTripMs": round_trip, "loss": link.loss })
    };
    let described = json!({
        "tick": statistics.tick,
        "confirmed": statistics.confirmed,
        "rollbacks": statistics.rollbacks,
        "deepestRollback": statistics.deepest_rollback,
        "term": statistics.term,
        "sealer": name(statistics.sealer),
        "isCatchingUp": statistics.is_catching_up,
        "isStalled": statistics.is_stalled,
        "links": statistics.links.iter().map(link).collect::<Value>(),
    });
    described.to_string()
}
