//! `tickseal game`.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use tickseal_games::{Catalog, Games, Listing};
use tickseal_sandbox::MAX_MODULE_BYTES;
use tickseal_sandbox::check::{self, Finding, Plan, Report};
use tickseal_server::data::Location;

#[derive(clap::Subcommand)]
pub(crate) enum GameCommand {
    /// Add a module to a server, running or not, and print its hash
    Add(AddArgs),
    /// List a server's modules
    List(ListArgs),
    /// Play a module with random commands, and name the first bad tick. Exit 0 if there is none, 1
    /// if there is, and 2 if it cannot be played
    Check(CheckArgs),
}

#[derive(clap::Args)]
pub(crate) struct AddArgs {
    /// The module
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// What to list it as [default: the file's name]
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Print one JSON object for each module
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// The module
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// The number of seats
    #[arg(long, value_name = "N", default_value_t = Plan::default().players)]
    players: usize,

    /// The length of a tick, in microseconds
    #[arg(long, value_name = "N", default_value_t = Plan::default().tick_micros)]
    tick_micros: u32,

    /// The game's options [default: none, or {"ticks":N} if it refuses that]
    #[arg(long, value_name = "TEXT")]
    options: Option<String>,

    /// How many ticks to play. When a match ends sooner, another starts
    #[arg(long, value_name = "N", default_value_t = Plan::default().ticks)]
    ticks: u32,

    /// Decides the matches' seeds and commands
    #[arg(long, value_name = "N", default_value_t = Plan::default().seed)]
    seed: u32,

    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(command: GameCommand) -> Result<ExitCode> {
    match command {
        GameCommand::Add(args) => add(args).map(|()| ExitCode::SUCCESS),
        GameCommand::List(args) => list(args).map(|()| ExitCode::SUCCESS),
        GameCommand::Check(args) => check(args),
    }
}

fn add(AddArgs { file, name, location }: AddArgs) -> Result<()> {
    let wasm = read_module(&file)?;
    let name = name.unwrap_or_else(|| file.file_stem().unwrap_or_default().display().to_string());
    let (listing, is_new) = with_catalog(&location, async |catalog| {
        catalog.add(&name, wasm).await.with_context(|| file.display().to_string())
    })?;
    let name = listing.name;
    // Standard output has the hash alone, for scripts.
    if is_new {
        eprintln!("Added {name} to {location}. A room's rules name it by this hash:");
    } else {
        eprintln!("{location} has this module already, as {name}:");
    }
    Ok(writeln!(std::io::stdout(), "{}", listing.module)?)
}

fn list(ListArgs { json, location }: ListArgs) -> Result<()> {
    let is_there = location.database_url.is_some() || location.data_dir.is_dir();
    ensure!(is_there, "there is no data folder {location}: name it with --data-dir");
    let listings = with_catalog(&location, async |catalog| Ok(catalog.list().await?))?;
    let mut out = std::io::stdout().lock();
    if !json {
        writeln!(out, "{:64}  {:20}  {:>9}  NAME", "MODULE", "ADDED", "SIZE")?;
    }
    for listing in listings {
        writeln!(out, "{}", if json { serde_json::to_string(&listing)? } else { row(&listing) })?;
    }
    Ok(())
}

fn row(Listing { module, name, size, added_ms }: &Listing) -> String {
    let added = added_ms.map_or("built in".into(), |ms| {
        let time = UNIX_EPOCH + Duration::from_millis(ms.unsigned_abs());
        humantime::format_rfc3339_seconds(time).to_string()
    });
    format!("{module}  {added:20}  {:>9}  {name}", ByteSize(size.unsigned_abs()).to_string())
}

fn check(args: CheckArgs) -> Result<ExitCode> {
    let CheckArgs { file, players, tick_micros, options, ticks, seed, json } = args;
    let plan = Plan { players, tick_micros, options, ticks, seed };
    let report = check::check(&read_module(&file)?, plan);
    let report = report.with_context(|| file.display().to_string())?;
    let mut out = std::io::stdout().lock();
    if json {
        writeln!(out, "{}", serde_json::to_string(&report)?)?;
    } else {
        describe(&mut out, &file, &report)?;
    }
    Ok(u8::from(report.fault.is_some()).into())
}

fn describe(out: &mut impl Write, file: &Path, report: &Report) -> std::io::Result<()> {
    let Report { plan, matches, ticks, slowest_step, step_limit, .. } = report;
    let file = file.display();
    if let Some(Finding { kind, tick, message }) = &report.fault {
        writeln!(out, "{file}: failed ({kind}) at tick {tick} of match {matches}\n  {message}")?;
    } else {
        let noun = if *matches == 1 { "match" } else { "matches" };
        writeln!(out, "{file}: passed, {ticks} ticks in {matches} {noun}")?;
        writeln!(out, "  Every tick came out the same after rollbacks, and in other runs.")?;
        writeln!(out, "  The slowest step took {slowest_step} instructions, of {step_limit}.")?;
    }
    for warning in &report.warnings {
        writeln!(out, "  Warning: {warning}")?;
    }
    let Plan { players, tick_micros, seed, .. } = plan;
    let options = plan.options.as_deref().unwrap_or_default();
    writeln!(
        out,
        "  Played with --players {players} --tick-micros {tick_micros} --options '{options}' --seed {seed}"
    )
}

/// Reads no more than it takes to see that a file is too large.
fn read_module(path: &Path) -> Result<Vec<u8>> {
    let mut wasm = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut wasm))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(wasm)
}

fn with_catalog<T>(
    location: &Location,
    work: impl AsyncFnOnce(&Catalog) -> Result<T>,
) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let store = location.open().await?;
        let games = Arc::new(Games::new(tickseal_built_in::modules()));
        let outcome = work(&Catalog::new(store.clone(), games)).await;
        store.close().await;
        outcome
    })
}
