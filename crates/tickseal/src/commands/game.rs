//! `tickseal game`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use tickseal_games::{Catalog, Games, Listing};
use tickseal_sandbox::check::{self, Cost, Finding, Plan, Report};
use tickseal_sandbox::is_bundle;
use tickseal_server::data::Location;

use crate::game_file::read_game;

#[derive(clap::Subcommand)]
pub(crate) enum GameCommand {
    /// Add a module or a bundle to a server, running or not, and print its hash
    Add(AddArgs),
    /// List a server's modules and bundles
    List(ListArgs),
    /// Play a game with random commands, and name the first bad tick. Exit 0 if there is none, 1
    /// if there is, and 2 if it cannot be played
    Check(CheckArgs),
}

#[derive(clap::Args)]
pub(crate) struct AddArgs {
    /// The module or bundle
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// What to list it as [default: the name of a module's file, or of a bundle's game]
    #[arg(long)]
    name: Option<String>,

    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Print one JSON object for each game
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    location: Location,
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// The module or bundle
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

    /// Leave no seat empty and let nobody join, for a game whose rooms allow neither
    #[arg(long)]
    fixed_seats: bool,

    /// An action that means something to the game, to send among the odd ones. Repeat it for more
    #[arg(long = "action", value_name = "JSON", allow_hyphen_values = true)]
    actions: Vec<String>,

    /// Play secret matches
    #[arg(long)]
    secret: bool,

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
    let bytes = read_game(&file)?;
    let file_name = || file.file_stem().unwrap_or_default().display().to_string();
    let name = name.or_else(|| (!is_bundle(&bytes)).then(file_name));
    let (listing, is_new) = with_catalog(&location, async |catalog| {
        catalog.add(name.as_deref(), bytes).await.with_context(|| file.display().to_string())
    })?;
    let Listing { module, bundle, name, .. } = listing;
    // Standard output has the hash alone, for scripts.
    match (bundle.is_some(), is_new) {
        (false, true) => {
            eprintln!("Added {name} to {location}. A room's rules name it by this hash:");
        }
        (false, false) => eprintln!("{location} has this module already, as {name}:"),
        (true, true) => eprintln!("Added {module} to {location}. Reports name it by this hash:"),
        (true, false) => eprintln!("{location} has this bundle already, as {module}:"),
    }
    Ok(writeln!(std::io::stdout(), "{}", bundle.unwrap_or(module))?)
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

fn row(Listing { module, name, size, added_ms, .. }: &Listing) -> String {
    let added = added_ms.map_or("built in".into(), |ms| {
        let time = UNIX_EPOCH + Duration::from_millis(ms.unsigned_abs());
        humantime::format_rfc3339_seconds(time).to_string()
    });
    format!("{module:64}  {added:20}  {:>9}  {name}", ByteSize(size.unsigned_abs()).to_string())
}

fn check(args: CheckArgs) -> Result<ExitCode> {
    let CheckArgs {
        file,
        players,
        tick_micros,
        options,
        ticks,
        seed,
        fixed_seats,
        actions,
        secret,
        json,
    } = args;
    let plan = Plan { players, tick_micros, options, ticks, seed, fixed_seats, actions, secret };
    let report = check::check(&read_game(&file)?, plan);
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
        let which = match &report.cost {
            Some(Cost { rolled_back_ticks: first, .. }) if first < ticks => {
                format!("The first {first} ticks")
            }
            _ => "Every tick".into(),
        };
        writeln!(out, "  {which} came out the same after rollbacks, and in other runs.")?;
        writeln!(out, "  The slowest step took {slowest_step} instructions, of {step_limit}.")?;
    }
    if let Some(Cost { verifying, hosting, core, .. }) = report.cost {
        // Matches that share a core and send snapshots get through two thirds of what one game does
        // alone, as `cargo bench --bench bundles` measures it.
        let (speed, matches) = (core / verifying.max(1), 2 * core / (3 * hosting).max(1));
        writeln!(
            out,
            "  On the server a tick takes {verifying} instructions to verify, and {hosting} to host."
        )?;
        if speed > 0 {
            write!(out, "  One core verifies it about {speed} times as fast as it is played")?;
            match matches {
                0 => writeln!(out, ".")?,
                _ => writeln!(out, ", or hosts about {matches} at once.")?,
            }
        }
    }
    for warning in &report.warnings {
        writeln!(out, "  Warning: {warning}")?;
    }
    let Plan { players, tick_micros, seed, .. } = plan;
    let options = plan.options.as_deref().unwrap_or_default();
    let switches = [(plan.fixed_seats, " --fixed-seats"), (plan.secret, " --secret")];
    let mut flags: String =
        switches.iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| *flag).collect();
    flags.extend(plan.actions.iter().map(|action| format!(" --action '{action}'")));
    writeln!(
        out,
        "  Played with --players {players} --tick-micros {tick_micros} --options '{options}' --seed {seed}{flags}"
    )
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
