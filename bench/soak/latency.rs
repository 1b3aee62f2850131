//! The relay's latency with the verification queue empty and full, by turns.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::relayed::Relayed;
use crate::server::Server;
use crate::uploads;

const ROUNDS: usize = 5;
const PHASE: Duration = Duration::from_secs(4);
/// For the players to join, and for the verifier to finish a replay that was deleted.
const SETTLING: Duration = Duration::from_secs(2);
const MAX_RATIO: f64 = 1.5;

pub(crate) async fn compare() -> Result<()> {
    let server = Server::start()?;
    let relayed = Relayed::start(server.turn);
    println!("The relay's latency in µs (median, 99%), and the server's share of its core");
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        sleep(SETTLING).await;
        let empty = phase(&server, &relayed).await?;
        let ids = uploads::flood(&server).await?;
        let full = phase(&server, &relayed).await?;
        ensure!(server.metrics().await?.queue()? > 0.0, "the queue ran dry");
        for id in ids {
            server.request(&format!("DELETE /v1/replays/{id}"), "").await?;
        }
        println!("  empty queue: {}   full queue: {}", empty.1, full.1);
        ratios.push(full.0 / empty.0);
    }
    ratios.sort_by(f64::total_cmp);
    let (least, ratio, most) = (ratios[0], ratios[ROUNDS / 2], ratios[ROUNDS - 1]);
    println!("  the median's ratio, full to empty: {ratio:.2} ({least:.2} to {most:.2})");
    ensure!(ratio <= MAX_RATIO, "a full queue slows the relay by more than half");
    Ok(())
}

/// The median, and a line of figures.
async fn phase(server: &Server, relayed: &Relayed) -> Result<(f64, String)> {
    let cpu = async || server.metrics().await?.get("process_cpu_seconds_total");
    let before = cpu().await?;
    relayed.take()?;
    sleep(PHASE).await;
    let mut traffic = relayed.take()?;
    let share = 100.0 * (cpu().await? - before) / PHASE.as_secs_f64();
    let (median, p99) = (traffic.latency(50)?, traffic.latency(99)?);
    Ok((median, format!("{median:5.1} {p99:6.0} {share:3.0}%")))
}
