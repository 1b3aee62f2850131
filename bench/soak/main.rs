//! Runs relay traffic, hub clients, matches and uploads together against the release binary, which
//! gets one core and 512 MB. Before that, it measures what a full verification queue does to the
//! relay. `docs/performance.md` explains the method. It needs Linux and two cores.
//!
//! ```sh
//! cargo bench --bench soak -- [MINUTES]
//! ```

mod crowd;
mod latency;
#[path = "../live/players.rs"]
mod players;
mod relayed;
mod report;
#[path = "../live/rooms.rs"]
mod rooms;
mod server;
mod uploads;

use std::ops::Range;
use std::process::{self, Command};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep_until};

use self::crowd::Crowd;
use self::relayed::Relayed;
use self::report::Report;
use self::server::Server;

const LOAD_CORE: &str = "1";
const TICK: Duration = Duration::from_micros(16_667);
const MINUTE: Duration = Duration::from_secs(60);
/// How long a client stays before another takes its place.
const VISIT: Duration = MINUTE;
/// Uploads flood in once in each quarter of the usual run, so that the quarters compare.
const FLOOD_MINUTES: u32 = 5;
const FIRST_FLOOD_MINUTE: u32 = 2;

/// While the load is counted.
type Window = Range<Instant>;

fn main() -> Result<()> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let minutes = std::env::args().skip(1).find(|text| text != "--bench");
    let minutes = minutes.map_or(Ok(20), |text| text.parse()).context("expected MINUTES")?;
    let pinned =
        Command::new("taskset").args(["-cp", LOAD_CORE, &process::id().to_string()]).output()?;
    ensure!(pinned.status.success(), "the benchmark needs two cores");
    rlimit::increase_nofile_limit(u64::MAX)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let compared = latency::compare().await;
        if minutes > 0 {
            soak(minutes).await?;
        }
        compared
    })
}

async fn soak(minutes: u32) -> Result<()> {
    let server = Rc::new(Server::start()?);
    let relayed = Relayed::start(server.turn);
    let began = Instant::now();
    let crowd = Crowd::gather(&server, began..began + MINUTE * minutes);
    let mut report = Report::begin(&server.metrics().await?)?;
    let mut floods = Vec::new();
    for minute in 1..=minutes {
        sleep_until(began + MINUTE * minute).await;
        report.add_minute(&server.metrics().await?, relayed.take()?, crowd.take())?;
        if minute % FLOOD_MINUTES == FIRST_FLOOD_MINUTE {
            let server = server.clone();
            floods.push(spawn_local(async move { uploads::flood(&server).await }));
        }
    }
    for flood in floods {
        flood.await??;
    }
    report.conclude(&server.metrics().await?, server.peak_memory()?)
}
