//! The relay's warnings and counters in the log, in a number of lines that no client can raise.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tickseal_relay::{Dropped, Refusal, Stats, UdpBuffers};

/// The least time between two summaries, and between two warnings of one kind.
const LOG_INTERVAL: Duration = Duration::from_secs(600);

/// What an operator may want to fix, with how often it has happened.
fn problems(Stats { refused, dropped, .. }: &Stats) -> [(&'static str, u64); 9] {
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
            "lost packets to a full UDP buffer: raise net.core.rmem_max if the log said so at the start, or give it more CPU",
            dropped[Dropped::ReceiveBuffer],
        ),
        (
            "failed a TLS handshake: if players are affected, check the certificate's name and chain",
            dropped[Dropped::TlsFailed],
        ),
    ]
}

/// Says which limit to raise if the system has cut the relay's UDP buffers.
pub(super) fn warn_of_small_buffers(UdpBuffers { receive, send }: UdpBuffers) {
    let wanted = UdpBuffers::WANTED;
    let smallest = receive.min(send);
    if smallest >= wanted {
        return;
    }
    let fix = if cfg!(target_os = "linux") {
        let limits = [("rmem_max", receive), ("wmem_max", send)].into_iter();
        let settings: String = (limits.filter(|&(_, size)| size < wanted))
            .map(|(limit, _)| format!(" net.core.{limit}={wanted}"))
            .collect();
        format!("run `sysctl -w{settings}` on the host, and keep that in /etc/sysctl.d")
    } else {
        "raise its limit on socket buffers".to_owned()
    };
    tracing::warn!(
        "the system cut the UDP buffers from {} to {} KiB, so a busy relay may lose packets: {fix}; \
         then restart tickseal",
        wanted >> 10,
        smallest >> 10,
    );
}

pub(super) struct StatsLog {
    /// For each problem, its count at the last warning, and when that was.
    warned: BTreeMap<&'static str, (u64, Instant)>,
    summary: String,
    summarised: Instant,
}

impl StatsLog {
    pub(super) fn new(now: Instant) -> Self {
        Self { warned: BTreeMap::new(), summary: String::new(), summarised: now }
    }

    pub(super) fn update(&mut self, stats: &Stats, now: Instant) {
        for (problem, count) in problems(stats) {
            let last = self.warned.get(problem);
            if last.map_or(count > 0, |&(seen, at)| count > seen && now >= at + LOG_INTERVAL) {
                self.warned.insert(problem, (count, now));
                tracing::warn!(since_start = count, "the relay {problem}");
            }
        }
        if now >= self.summarised + LOG_INTERVAL {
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
