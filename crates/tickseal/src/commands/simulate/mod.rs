//! `tickseal simulate`.

mod actors;
mod bots;
mod drop_ins;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use tickseal_netcode::simulation::{Conditions, Lobby, Plan, Simulation};
use tickseal_netcode::{Client, Outcome, Server, Settings};
use tickseal_sim::format::{Action, ActionError, GameId, MAX_TICKS, Mode, Rules};
use tickseal_sim::{Fault, Seat, Tick};

use self::actors::Actors;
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

    /// Write format 2: a secret match, with a committed seed
    #[arg(long)]
    secret: bool,

    /// Write format 2: with --game, the bots send this action, whole or with odd parts. May be repeated
    #[arg(long = "action", value_name = "JSON", value_parser = parse_action)]
    #[arg(requires = "game", allow_hyphen_values = true)]
    actions: Vec<String>,

    /// The length of the arena's match [default: 3600]. With --game, when the bots leave a match
    /// that has not ended [default: 18000]
    #[arg(long, value_parser = value_parser!(u32).range(1..=MAX_TICKS.into()))]
    ticks: Option<Tick>,

    /// The same seed and flags give the same replay
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// mesh, refereed or hosted. With --secret the default is hosted
    #[arg(long, default_value = "mesh", value_parser = parse_mode)]
    #[arg(default_value_if("secret", "true", "hosted"))]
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

fn parse_action(text: &str) -> Result<String, ActionError> {
    Action::check_value(text).map(|()| text.to_owned())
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
    let actors = Actors::new(&args.actions, args.seed);
    let has_ended = play(&mut simulation, &mut bots, drop_ins, actors, max_ticks)?;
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
    // The pages of a secret match are told no hash.
    let ending = if args.secret { "the same result".into() } else { format!("state {hash:016x}") };
    eprintln!(
        "{} {} played {} ticks with {rollbacks} rollbacks, and all ended on {ending}: {}",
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
    mut actors: Actors,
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
        actors.advance(simulation);
        simulation.step(&mut *bots);
    }
    Ok(true)
}

fn leave(simulation: &mut Simulation, bots: &mut Bots) {
    let now = simulation.now();
    simulation.peers.iter_mut().for_each(|peer| peer.client.leave(now));
    simulation.run(&mut *bots);
    let end = simulation.now() + CLOSE_WITHIN;
    // The server plays on alone, for a bounded number of ticks, to find the game's ending.
    let is_busy = |server: &Server| server.is_behind() || server.is_closing();
    while let Some(server) = simulation.server.as_ref().filter(|server| !server.is_closed())
        && (simulation.now() < end || is_busy(server))
    {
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
    /// The first of the given flags that need format 2, and a game of ABI 2.
    fn flag_of_format_2(&self) -> Option<&'static str> {
        let flags = [
            ("--open-seats", self.open_seats),
            ("--secret", self.secret),
            ("--action", !self.actions.is_empty()),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    fn lobby(&self) -> Lobby {
        let seats = self.players.into();
        match self.open_seats {
            true => drop_ins::lobby(seats),
            false => Lobby { join_in_progress: false, ..Lobby::open(seats, seats) },
        }
    }

    fn plan(&self, module: GameId, options: String) -> Result<Plan> {
        let Self { mode, secret, tick_micros, .. } = *self;
        let delay = Duration::from_millis(self.delay);
        let leave_after_ms = None;
        let plan = Plan {
            rules: Rules {
                deadline_ms: 400,
                leave_after_ms,
                mode,
                module,
                options,
                secret,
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
            lobby: self.flag_of_format_2().map(|_| self.lobby()),
        };
        plan.rules.check(plan.players).map_err(anyhow::Error::msg)?;
        Ok(plan)
    }
}
