//! `tickseal simulate`.

mod bots;
mod drop_ins;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{Client, Outcome, Server, Settings};
use tickseal_sim::format::{GameId, MAX_TICKS, Mode, Rules};
use tickseal_sim::{Fault, Seat, Tick};

use self::bots::Bots;
use self::drop_ins::DropIns;

/// The length of a match, for a game that is told its length.
const DEFAULT_TICKS: Tick = 3600;
/// When the bots leave a game that has not ended.
const DEFAULT_MAX_TICKS: Tick = 18_000;
/// How long the server gets to close a match that the bots have left.
const CLOSE_WITHIN: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub(crate) struct SimulateArgs {
    /// A module or bundle to play with random commands [default: the arena, with its own bots]
    #[arg(long, value_name = "FILE")]
    game: Option<PathBuf>,

    /// That game's options [default: none, or {"ticks":N} if it refuses that]
    #[arg(long, value_name = "TEXT", requires = "game")]
    options: Option<String>,

    /// The length of that game's tick, in microseconds
    #[arg(long, value_name = "N", default_value_t = 16_667, requires = "game")]
    tick_micros: u32,

    /// How many bots play. The arena takes 2 to 8
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u8).range(1..=Seat::MAX_COUNT as i64))]
    players: u8,

    /// Write format 2: half of the bots start, the others drop in, and seat 0 changes hands
    #[arg(long)]
    open_seats: bool,

    /// The length of the arena's match [default: 3600]. With --game, when the bots leave a match
    /// that has not ended [default: 18000]
    #[arg(long, value_parser = value_parser!(u32).range(1..=MAX_TICKS.into()))]
    ticks: Option<Tick>,

    /// The same seed and flags give the same replay
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// mesh, refereed or hosted
    #[arg(long, default_value = "mesh", value_parser = parse_mode)]
    mode: Mode,

    /// The time that a packet takes, one way
    #[arg(long, value_name = "MS", default_value_t = 40, value_parser = value_parser!(u64).range(0..=1000))]
    delay: u64,

    /// The share of packets that is lost
    #[arg(long, value_name = "PERCENT", default_value_t = 2, value_parser = value_parser!(u8).range(0..=50))]
    loss: u8,

    /// Where to write the replay [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn parse_mode(text: &str) -> Result<Mode, serde_json::Error> {
    serde_json::from_value(text.into())
}

pub(crate) fn run(args: &SimulateArgs) -> Result<()> {
    // Opened first, so that a wrong path does not cost a whole match.
    let mut out: Box<dyn Write> = match &args.out {
        Some(path) => Box::new(
            std::fs::File::create(path)
                .with_context(|| format!("cannot write {}", path.display()))?,
        ),
        None => Box::new(std::io::stdout()),
    };
    let (mut simulation, mut bots) = match &args.game {
        Some(file) => bots::in_game(args, file)?,
        None => bots::in_arena(args)?,
    };
    let max_ticks = args.ticks.unwrap_or(DEFAULT_MAX_TICKS);
    let drop_ins = match args.open_seats {
        true => DropIns::new(args.players.into(), args.ticks.unwrap_or(DEFAULT_TICKS)),
        false => DropIns::default(),
    };
    let has_ended = play(&mut simulation, &mut bots, drop_ins, max_ticks)?;
    if !has_ended {
        leave(&mut simulation, &mut bots);
    }
    out.write_all(replay(&simulation).as_bytes()).context("cannot write the replay")?;

    if let Some(Fault(cause)) = fault(&mut simulation) {
        bail!("the game failed: {}", cause.replace(char::is_control, " "));
    }
    if !has_ended {
        eprintln!(
            "The game had not ended after {max_ticks} ticks, so the bots left, and the replay may \
             be incomplete. To play on, raise --ticks."
        );
        return Ok(());
    }
    let first = stayers(&simulation).next().context("every bot has left")?;
    let agrees = stayers(&simulation).all(|client| {
        client.outcome() == Some(&Outcome::Closed) && client.result() == first.result()
    });
    ensure!(
        agrees,
        "the bots did not all reach the same ending: try less --delay or --loss{}",
        if args.game.is_some() { ", and `tickseal game check`" } else { "" }
    );
    let (result, hash) = first.result().context("the match was given up")?;
    let statistics = |client: &dyn Client| client.statistics(simulation.now());
    let rollbacks: u32 = clients(&simulation).map(|client| statistics(client).rollbacks).sum();
    eprintln!(
        "{} {} played {} ticks with {rollbacks} rollbacks, and all ended on state {hash:016x}: {}",
        simulation.peers.len(),
        if simulation.peers.len() == 1 { "bot" } else { "bots" },
        statistics(first).confirmed,
        result.replace(char::is_control, " ")
    );
    Ok(())
}

fn clients(simulation: &Simulation) -> impl Iterator<Item = &dyn Client> {
    simulation.peers.iter().map(|peer| &*peer.client)
}

/// All bots but the one that has left by itself.
fn stayers(simulation: &Simulation) -> impl Iterator<Item = &dyn Client> {
    clients(simulation).filter(|client| client.outcome() != Some(&Outcome::Left))
}

/// False if the game goes on after `max_ticks`.
fn play(
    simulation: &mut Simulation,
    bots: &mut Bots,
    mut drop_ins: DropIns,
    max_ticks: Tick,
) -> Result<bool> {
    while !simulation.is_over() {
        let is_overdue = |client: &dyn Client| {
            client.result().is_none() && client.statistics(simulation.now()).confirmed > max_ticks
        };
        if clients(simulation).any(is_overdue) {
            return Ok(false);
        }
        drop_ins.advance(simulation)?;
        simulation.step(&mut *bots);
    }
    Ok(true)
}

fn leave(simulation: &mut Simulation, bots: &mut Bots) {
    let now = simulation.now();
    simulation.peers.iter_mut().for_each(|peer| peer.client.leave(now));
    simulation.run(&mut *bots);
    let end = simulation.now() + CLOSE_WITHIN;
    while simulation.now() < end && !simulation.server.as_ref().is_some_and(Server::is_closed) {
        simulation.step(&mut *bots);
    }
}

/// The server's where it seals, and otherwise that of the first bot that stayed, or of seat 0.
fn replay(simulation: &Simulation) -> String {
    let sealed = simulation.server.as_ref().and_then(Server::replay);
    sealed
        .or_else(|| stayers(simulation).chain(clients(simulation)).next()?.replay())
        .unwrap_or_default()
}

fn fault(simulation: &mut Simulation) -> Option<Fault> {
    simulation.server.as_mut().and_then(Server::take_fault).or_else(|| {
        clients(simulation).find_map(|client| match client.outcome() {
            Some(Outcome::GameFailed(fault)) => Some(fault.clone()),
            _ => None,
        })
    })
}

impl SimulateArgs {
    fn plan(&self, module: GameId, options: String) -> Plan {
        let (mode, tick_micros) = (self.mode, self.tick_micros);
        let delay = Duration::from_millis(self.delay);
        let leave_after_ms = None;
        Plan {
            rules: Rules {
                deadline_ms: 400,
                leave_after_ms,
                mode,
                module,
                options,
                secret: false,
                tick_micros,
            },
            players: self.players.into(),
            seed: self.seed,
            conditions: Conditions {
                delay,
                jitter: delay / 5,
                loss: f32::from(self.loss) / 100.0,
                duplication: 0.0,
            },
            settings: Settings { input_delay: 2, ..Settings::default() },
            lobby: self.open_seats.then(|| drop_ins::lobby(self.players.into())),
        }
    }
}
