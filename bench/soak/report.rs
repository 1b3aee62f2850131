//! Prints a line for each minute, and says at the end whether the server stayed level.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::MINUTE;
use crate::crowd::Seen;
use crate::relayed::Traffic;
use crate::server::Metrics;

/// What the last quarter of the run may have more than the second.
const MAX_GROWTH: f64 = 0.1;
const MAX_LOSS: f64 = 0.001;

pub(crate) struct Report {
    cpu_seconds: f64,
    memory: Vec<f64>,
    files: Vec<f64>,
    sent: usize,
    received: usize,
    failures: Vec<String>,
}

impl Report {
    pub(crate) fn begin(metrics: &Metrics) -> Result<Self> {
        println!("\n     {:25}{:35}{:21}matches (ms)", "server", "relay (µs)", "hub (ms)");
        println!(
            "min  core     MB files queue  allocs  packets/s  median     99%  clients median  99%  \
             live median  99%  failed"
        );
        let cpu_seconds = metrics.get("process_cpu_seconds_total")?;
        let (memory, files, failures) = Default::default();
        Ok(Self { cpu_seconds, memory, files, sent: 0, received: 0, failures })
    }

    pub(crate) fn add_minute(
        &mut self,
        now: &Metrics,
        mut relay: Traffic,
        seen: Seen,
    ) -> Result<()> {
        let cpu_seconds = now.get("process_cpu_seconds_total")?;
        let core = 100.0 * (cpu_seconds - self.cpu_seconds) / MINUTE.as_secs_f64();
        let memory = now.get("process_resident_memory_bytes")? / 1e6;
        let files = now.get("process_open_fds")?;
        self.cpu_seconds = cpu_seconds;
        self.memory.push(memory);
        self.files.push(files);
        self.sent += relay.sent;
        self.received += relay.received;
        let ([answer, slow_answer], [lag, long_lag]) =
            (ranks(seen.answers)?, ranks(seen.play.lags)?);
        println!(
            "{:3} {core:4.0}% {memory:6.1} {files:5} {:5} {:7} {:10} {:7.1} {:7.0} {:8} \
             {answer:6.1} {slow_answer:4.0} {:5} {lag:6.0} {long_lag:4.0} {:7}",
            self.memory.len(),
            now.queue()?,
            now.get("tickseal_relay_allocations")?,
            relay.received / MINUTE.as_secs() as usize,
            relay.latency(50)?,
            relay.latency(99)?,
            now.get("tickseal_hub_connections")?,
            now.get("tickseal_live_matches")?,
            seen.failures.len(),
        );
        self.failures.extend(seen.failures);
        Ok(())
    }

    pub(crate) fn conclude(self, now: &Metrics, peak_memory: f64) -> Result<()> {
        let verdict = |name| now.get(&format!("tickseal_replays{{verdict=\"{name}\"}}"));
        println!(
            "\n{} allocations, {} hub sessions and {} matches came and went",
            now.get("tickseal_relay_allocations_made_total")?,
            now.get("tickseal_hub_sessions_total")?,
            now.get("tickseal_matches_started_total")?,
        );
        // Stand-ins sign states that are not the arena's, and the verifier plays on to the end.
        println!(
            "{} replays are verified, {} diverged",
            verdict("verified")?,
            verdict("diverged")?
        );
        let lost = self.sent.saturating_sub(self.received);
        println!("{lost} of {} packets were lost, or are still on their way", self.sent);
        let (memory, files) = (growth(&self.memory), growth(&self.files));
        println!(
            "peak memory {:.0} MB; from the second quarter to the last, memory {:+.1}% and open \
             files {:+.1}%",
            peak_memory / 1e6,
            100.0 * memory,
            100.0 * files
        );
        ensure!(self.failures.is_empty(), "visits failed, first with: {}", self.failures[0]);
        ensure!(lost as f64 <= MAX_LOSS * self.sent as f64, "the relay lost packets");
        ensure!(memory.max(files) <= MAX_GROWTH, "the server did not stay level");
        Ok(())
    }
}

/// The median and the 99th percentile, in milliseconds.
fn ranks(mut times: Vec<Duration>) -> Result<[f64; 2]> {
    times.sort_unstable();
    let last = times.len().checked_sub(1).context("nothing was sampled")?;
    Ok([50, 99].map(|rank| times[last * rank / 100].as_secs_f64() * 1e3))
}

/// The first quarter is left out, since the load and the caches build up in it.
fn growth(minutes: &[f64]) -> f64 {
    let quarter = minutes.len().div_ceil(4);
    let sum_from = |start: usize| minutes.iter().skip(start).take(quarter).sum::<f64>();
    let last = minutes.len() - quarter;
    sum_from(last) / sum_from(quarter.min(last)) - 1.0
}
