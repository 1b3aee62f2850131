//! Plays many matches at once against the release binary, which gets one core, and prints what they
//! cost it and whether they kept time. `docs/performance.md` explains the method. It needs Linux and
//! two cores.
//!
//! ```sh
//! cargo bench --bench live -- refereed|hosted MATCHES [SECONDS]
//! cargo bench --bench live -- hosted MATCHES SECONDS BUNDLE
//! cargo bench --bench live -- watch WATCHERS [SECONDS]
//! cargo bench --bench live -- cards TABLES [SECONDS]
//! ```
//!
//! `cards` also needs `npm run build --workspace tickseal`.

mod cards;
mod load;
mod node;
mod players;
mod rooms;
mod server;
mod watchers;

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use tickseal_sim::format::Mode;

use self::cards::Tables;
use self::load::{Load, TICK, Window};

const USAGE: &str = "expected refereed|hosted|watch|cards NUMBER [SECONDS]";

fn main() -> Result<()> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let arguments: Vec<_> = std::env::args().skip(1).filter(|text| text != "--bench").collect();
    let (number, seconds) = parse_size(&arguments).context(USAGE)?;
    if arguments[0] == "cards" {
        return Tables { count: number.try_into()?, time: Duration::from_secs(seconds.into()) }
            .run();
    }
    parse_loads(&arguments, number, seconds).context(USAGE)?.iter().try_for_each(Load::run)
}

fn parse_size(arguments: &[String]) -> Option<(usize, u32)> {
    let number = arguments.get(1)?.parse().ok().filter(|&number| number > 0)?;
    Some((number, arguments.get(2).map_or(Some(30), |text| text.parse().ok())?))
}

fn parse_loads(arguments: &[String], number: usize, seconds: u32) -> Option<Vec<Load>> {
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
