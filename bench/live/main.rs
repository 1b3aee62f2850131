//! Plays many matches at once against the release binary, which gets one core, and prints what they
//! cost it and whether they kept time. `docs/performance.md` explains the method. It needs Linux and
//! two cores.
//!
//! ```sh
//! cargo bench --bench live -- refereed|hosted MATCHES [SECONDS]
//! cargo bench --bench live -- hosted MATCHES SECONDS BUNDLE
//! cargo bench --bench live -- watch WATCHERS [SECONDS]
//! ```

mod load;
mod players;
mod rooms;
mod server;
mod watchers;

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
    let loads = parse(&arguments).context("expected refereed|hosted|watch NUMBER [SECONDS]")?;
    loads.iter().try_for_each(Load::run)
}

fn parse(arguments: &[String]) -> Option<Vec<Load>> {
    let number = arguments.get(1)?.parse().ok().filter(|&number| number > 0)?;
    let seconds: Tick = arguments.get(2).map_or(Some(30), |text| text.parse().ok())?;
    let ticks = seconds.checked_mul(60)?;
    if arguments[0] == "watch" {
        let load =
            |watchers| Load { mode: Mode::Refereed, matches: 1, watchers, ticks, bundle: None };
        return Some([1, number].map(load).into());
    }
    let mode = serde_json::from_value(json!(arguments[0])).ok();
    Some(vec![Load {
        mode: mode.filter(|&mode| mode != Mode::Mesh)?,
        matches: number,
        watchers: 0,
        ticks,
        bundle: arguments.get(3).map(std::path::absolute).transpose().ok()?,
    }])
}
