//! `tickseal simulate`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use tickseal_arena::{Arena, Bot};
use tickseal_built_in::current_arena;
use tickseal_netcode::simulation::{Conditions, Plan, Simulation};
use tickseal_netcode::{Outcome, Server, Settings};
use tickseal_sim::replay::{MAX_TICKS, Mode, Rules};
use tickseal_sim::{Native, Seat, Tick};

#[derive(clap::Args)]
pub(crate) struct SimulateArgs {
    /// How many bots play
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u8).range(2..=8))]
    players: u8,

    /// The length of the match, at 60 ticks a second
    #[arg(long, default_value_t = 3600, value_parser = value_parser!(u32).range(1..=MAX_TICKS.into()))]
    ticks: Tick,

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
    let plan = plan(args);
    let bot = |seat| Bot::new(seat, &plan.derive(&format!("bot in {seat}")));
    let mut bots: Vec<_> = Seat::all(plan.players).map(bot).collect();
    let mut simulation = Simulation::new(&plan, |_| Native::<Arena>::boxed())?;
    simulation.run(|seat, view| bots[seat.index()].play(&view.bodies));

    let clients = || simulation.peers.iter().map(|peer| &peer.client);
    let first = &simulation.peers[0].client;
    let replay = simulation.server.as_ref().and_then(Server::replay).or_else(|| first.replay());
    out.write_all(replay.unwrap_or_default().as_bytes()).context("cannot write the replay")?;
    let agrees = clients().all(|client| {
        client.outcome() == Some(&Outcome::Closed) && client.result() == first.result()
    });
    ensure!(agrees, "the bots did not all reach the same ending: try less --delay or --loss");
    let (result, hash) = first.result().context("the match was given up")?;
    let rollbacks: u32 =
        clients().map(|client| client.statistics(simulation.now()).rollbacks).sum();
    eprintln!(
        "{} bots played {} ticks with {rollbacks} rollbacks, and all ended on state {hash:016x}: {result}",
        args.players, args.ticks
    );
    Ok(())
}

fn plan(args: &SimulateArgs) -> Plan {
    let delay = Duration::from_millis(args.delay);
    Plan {
        rules: Rules {
            deadline_ms: 400,
            mode: args.mode,
            module: current_arena().into(),
            options: tickseal_arena::options(args.ticks),
            tick_micros: 16_667,
        },
        players: args.players.into(),
        seed: args.seed,
        conditions: Conditions {
            delay,
            jitter: delay / 5,
            loss: f32::from(args.loss) / 100.0,
            duplication: 0.0,
        },
        settings: Settings { input_delay: 2, ..Settings::default() },
    }
}
