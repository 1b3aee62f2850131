//! Plays many matches at once against the release binary, which gets one core, and prints what they
//! cost it and whether they kept time. `docs/performance.md` explains the method. It needs Linux and
//! two cores.
//!
//! ```sh
//! cargo bench --bench live -- refereed|hosted MATCHES [SECONDS]
//! cargo bench --bench live -- hosted MATCHES SECONDS BUNDLE
//! ```

mod load;
mod players;
mod rooms;
mod server;

use anyhow::{Context, Result};
use serde_json::json;
use tickseal_sim::Tick;
use tickseal_sim::format::Mode;

use self::load::{Load, TICK, Window};

fn main() -> Result<()> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let arguments: Vec<_> = std::env::args().skip(1).filter(|text| text != "--bench").collect();
    let load = parse(&arguments).context("expected refereed|hosted MATCHES [SECONDS]")?;
    load.run()
}

fn parse(arguments: &[String]) -> Option<Load> {
    let mode = serde_json::from_value(json!(arguments.first()?)).ok();
    let seconds: Tick = arguments.get(2).map_or(Some(30), |text| text.parse().ok())?;
    Some(Load {
        mode: mode.filter(|&mode| mode != Mode::Mesh)?,
        matches: arguments.get(1)?.parse().ok().filter(|&matches| matches > 0)?,
        ticks: seconds.checked_mul(60)?,
        bundle: arguments.get(3).map(std::path::absolute).transpose().ok()?,
    })
}
