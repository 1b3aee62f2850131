//! `/metrics`. A label's value is `&'static str`, so nothing that a client says can become one.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tickseal_hub::Hub;
use tickseal_limits::refusals;
use tickseal_replays::Replays;

use super::operator::Operator;
use crate::matches::Matches;
use crate::monitor::process;
use crate::relay::RelayService;
use crate::status::Status;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// Every verdict is reported from the start, so that its first replay shows as a rise.
const VERDICTS: [&str; 8] = [
    "verified",
    "agreed",
    "diverged",
    "unconfirmed",
    "inconclusive",
    "incomplete",
    "untrusted",
    "tampered",
];

pub(super) fn router(status: &Arc<Status>) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(status.clone())
}

/// A node reports the metrics of the parts that it has.
async fn scrape(_: Operator, State(status): State<Arc<Status>>) -> impl IntoResponse {
    let (mut scrape, parts) = (Scrape::default(), &status.parts);
    scrape.version();
    scrape.refusals();
    if let Some(relay) = &parts.relay {
        scrape.gauge("draining", "1 after SIGTERM", relay.is_draining());
        scrape.relay(relay).await;
    }
    if let Some(hub) = &parts.hub {
        scrape.hub(hub);
    }
    if let Some(matches) = &parts.matches {
        let is_failing = parts.is_storage_failing();
        scrape.gauge("storage_failing", "1 while records or matches cannot be stored", is_failing);
        scrape.matches(matches);
        scrape.replays(&matches.replays).await;
    }
    if let Some(verifier) = parts.verifier() {
        scrape.counter("verifications", "Verdicts that this node has given", verifier.verdicts());
    }
    scrape.process(status.started_at).await;
    scrape.answer()
}

/// What cannot be read now, such as the database, is left out, and the rest is still reported.
#[derive(Default)]
struct Scrape(Registry);

type Label = (&'static str, &'static str);

impl Scrape {
    fn answer(self) -> impl IntoResponse {
        let mut text = String::new();
        encode(&mut text, &self.0).expect("writing to a string does not fail");
        ([(CONTENT_TYPE, OPEN_METRICS), (CACHE_CONTROL, "no-store")], text)
    }

    fn version(&mut self) {
        let version = [(env!("CARGO_PKG_VERSION"), 1)];
        self.gauges("build_info", "Always 1, with the version as a label", ("version", version));
    }

    /// A reason appears with its first refusal.
    fn refusals(&mut self) {
        let family = Family::<[Label; 2], Counter>::default();
        for (kind, count) in refusals::counts() {
            family.get_or_create(&[("part", kind.part), ("reason", kind.reason)]).inc_by(count);
        }
        self.0.register("tickseal_refusals", "Requests and messages refused", family);
    }

    async fn relay(&mut self, relay: &RelayService) {
        let stats = relay.stats();
        let (clients, peers) = (stats.to_clients, stats.to_peers);
        self.gauge("relay_allocations", "Live allocations", stats.allocations);
        self.counter("relay_allocations_made", "Allocations granted", stats.allocations_made);
        let waiting = stats.waiting_connections;
        self.gauge("relay_waiting_connections", "Connections without an allocation", waiting);
        let packets = [("client", clients.packets), ("peer", peers.packets)];
        self.counters("relay_sent_packets", "Datagrams relayed", ("to", packets));
        let bytes = [("client", clients.bytes), ("peer", peers.bytes)];
        self.counters("relay_sent_bytes", "Bytes relayed, with their headers", ("to", bytes));
        let refused = stats.refused.iter().map(|(why, &count)| (why.into(), count));
        self.counters("relay_refused", "Requests refused", ("reason", refused));
        let dropped = stats.dropped.iter().map(|(why, &count)| (why.into(), count));
        self.counters("relay_dropped", "Messages and connections discarded", ("reason", dropped));
        if let Some(month) = relay.month().await {
            self.gauge("relay_month_bytes", "Bytes relayed in this calendar month", month.bytes);
            if let Some(budget) = month.budget {
                self.gauge("relay_month_budget_bytes", "The value of --monthly-traffic", budget);
            }
        }
    }

    fn hub(&mut self, hub: &Hub) {
        let stats = hub.stats();
        self.gauge("hub_connections", "Open WebSockets and API requests", stats.connections);
        self.counter("hub_sessions", "deepstream connections made", stats.sessions_opened);
        self.counter("hub_messages", "Messages received on those", stats.messages);
        self.gauge("hub_records", "Records in the database", stats.records);
        let bytes = [("database", stats.stored_bytes), ("memory", stats.resident_bytes)];
        self.gauges("hub_record_bytes", "The size of records", ("place", bytes));
    }

    fn matches(&mut self, matches: &Matches) {
        let (rooms, live) = (matches.rooms.counts(), matches.live.counts());
        let states = [("waiting", rooms.waiting as u64), ("started", rooms.started as u64)];
        self.gauges("rooms", "Rooms, by whether a round has begun", ("state", states));
        self.gauge("room_players", "Connected players in rooms", rooms.players);
        self.gauge("live_matches", "Refereed and hosted matches that are running", live.sealing);
        self.gauge("live_connections", "WebSockets to matches of any mode", live.connections);
        self.gauge("watchers", "Watchers' WebSockets", live.watchers);
        self.gauge("watched_matches", "Matches whose feed this server holds", live.watched);
        self.counter("matches_started", "Matches started in any mode", live.started);
    }

    async fn replays(&mut self, replays: &Replays) {
        let stats = match replays.stats().await {
            Ok(stats) => stats,
            Err(error) => return error.log("count the replays"),
        };
        let count = |verdict| {
            stats.verdicts.iter().find(|(name, _)| name == verdict).map_or(0, |&(_, count)| count)
        };
        let verdicts = VERDICTS.map(|verdict| (verdict, count(verdict)));
        self.gauges("replays", "Stored replays that have a verdict", ("verdict", verdicts));
        self.gauge("verification_queue", "Replays that wait for theirs", count("pending"));
        self.gauge("webhook_queue", "Verdicts that the webhook has yet to take", stats.undelivered);
        self.gauge("replay_bytes", "The size of stored replays", stats.used_bytes);
        self.gauge("replay_max_bytes", "The value of --max-replay-storage", stats.max_bytes);
    }

    /// The process's metrics have the names that every Prometheus client library gives them.
    async fn process(&mut self, started_at: SystemTime) {
        let start = started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut gauge = |name, help, value: u64| {
            self.0.register(name, help, ConstGauge::new(saturate(value)));
        };
        gauge("process_start_time_seconds", "When the server started", start);
        let Some(usage) = process::usage().await else { return };
        gauge("process_resident_memory_bytes", "Resident memory", usage.resident_bytes);
        gauge("process_open_fds", "Open files", usage.open_files);
        gauge("process_max_fds", "The limit on open files", usage.max_files);
        self.0.register("process_cpu_seconds", "CPU time", ConstCounter::new(usage.cpu_seconds));
    }

    fn gauge(&mut self, name: &str, help: &str, value: impl TryInto<i64>) {
        self.0.register(format!("tickseal_{name}"), help, ConstGauge::new(saturate(value)));
    }

    fn counter(&mut self, name: &str, help: &str, value: u64) {
        self.0.register(format!("tickseal_{name}"), help, ConstCounter::new(value));
    }

    fn gauges(&mut self, name: &str, help: &str, (label, values): (&'static str, impl Counts)) {
        let family = Family::<[Label; 1], Gauge>::default();
        for (key, value) in values {
            family.get_or_create(&[(label, key)]).set(saturate(value));
        }
        self.0.register(format!("tickseal_{name}"), help, family);
    }

    fn counters(&mut self, name: &str, help: &str, (label, values): (&'static str, impl Counts)) {
        let family = Family::<[Label; 1], Counter>::default();
        for (key, value) in values {
            family.get_or_create(&[(label, key)]).inc_by(value);
        }
        self.0.register(format!("tickseal_{name}"), help, family);
    }
}

/// A number for each value of a label.
trait Counts: IntoIterator<Item = (&'static str, u64)> {}
impl<T: IntoIterator<Item = (&'static str, u64)>> Counts for T {}

fn saturate(value: impl TryInto<i64>) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}
