//! The relay's counters in the log, in a number of lines that no client can raise.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tickseal_relay::{Dropped, Refusal, Stats};

/// The least time between two summaries, and between two warnings of one kind.
const QUIET: Duration = Duration::from_secs(600);

/// What an operator may want to mend, with how often it has happened.
fn troubles(Stats { refused, dropped, .. }: &Stats) -> [(&'static str, u64); 8] {
    [
        (
            "refused a wrong password: a backend's secret must be among --turn-secret",
            refused[Refusal::WrongPassword],
        ),
        (
            "refused expired credentials: check the clocks here and where they are made",
            refused[Refusal::ExpiredCredentials],
        ),
        (
            "refused a user at --max-allocations-per-user: behind a proxy, set --trusted-proxy",
            refused[Refusal::UserQuota],
        ),
        ("refused an address at --max-allocations-per-address", refused[Refusal::SourceQuota]),
        ("refused an allocation at --max-allocations", refused[Refusal::TotalQuota]),
        (
            "could not open a port: widen --relay-ports, or raise the limit on open files",
            refused[Refusal::NoPort],
        ),
        ("dropped packets beyond --allocation-rate", dropped[Dropped::ByteRate]),
        (
            "failed a TLS handshake: if players are affected, check the certificate's name and chain",
            dropped[Dropped::TlsFailed],
        ),
    ]
}

pub(super) struct Report {
    /// For each trouble, its count at the last warning, and when that was.
    warned: BTreeMap<&'static str, (u64, Instant)>,
    summary: String,
    summarised: Instant,
}

impl Report {
    pub(super) fn new(now: Instant) -> Self {
        Self { warned: BTreeMap::new(), summary: String::new(), summarised: now }
    }

    pub(super) fn log(&mut self, stats: &Stats, now: Instant) {
        for (trouble, count) in troubles(stats) {
            let last = self.warned.get(trouble);
            if last.map_or(count > 0, |&(seen, at)| count > seen && now >= at + QUIET) {
                self.warned.insert(trouble, (count, now));
                tracing::warn!(since_start = count, "the relay {trouble}");
            }
        }
        if now >= self.summarised + QUIET {
            self.summarised = now;
            self.summarise(stats);
        }
    }

    /// Logs the counters that are not zero, unless none has changed.
    pub(super) fn summarise(&mut self, stats: &Stats) {
        let totals = [
            ("allocations", stats.allocations as u64),
            ("allocations_made", stats.allocations_made),
            ("packets_to_clients", stats.to_clients.packets),
            ("bytes_to_clients", stats.to_clients.bytes),
            ("packets_to_peers", stats.to_peers.packets),
            ("bytes_to_peers", stats.to_peers.bytes),
        ];
        let counters = (totals.into_iter().map(|(name, count)| ("", name, count)))
            .chain(stats.refused.iter().map(|(why, &count)| ("refused_", why.into(), count)))
            .chain(stats.dropped.iter().map(|(why, &count)| ("dropped_", why.into(), count)));
        let summary: String = (counters.filter(|&(.., count)| count > 0))
            .map(|(kind, name, count)| format!(" {kind}{name}={count}"))
            .collect();
        if summary != self.summary {
            tracing::info!("the relay since its start:{summary}");
            self.summary = summary;
        }
    }
}
