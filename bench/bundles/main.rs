//! What TypeScript games cost the server, beside V8 on the same bundles. `docs/performance.md` has
//! the figures. It needs Linux, two cores and `npm run build --workspace tickseal`.
//!
//! ```sh
//! cargo bench --bench bundles
//! ```

#[path = "../live/load.rs"]
mod load;
#[path = "../live/node.rs"]
mod node;
#[path = "../live/players.rs"]
mod players;
#[path = "../live/rooms.rs"]
mod rooms;
#[path = "../live/server.rs"]
mod server;
#[path = "../live/watchers.rs"]
mod watchers;

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tickseal_games::{Games, audit};
use tickseal_sandbox::{Compiler, Module, RandomCommands};
use tickseal_sim::format::Mode;
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_sim::{Command, Engine, Presence, Rng, Setup, Tick};

use self::load::{Load, TICK, Window};
use self::node::node;

const SEATS: usize = 4;
const ROUNDS: usize = 3;
const HOSTED_MATCHES: usize = 20;
const HOSTED_TICKS: Tick = 15 * 60;

struct Game {
    name: &'static str,
    source: &'static str,
    options: &'static str,
}

const SHOOTER: Game =
    Game { name: "shooter", source: "tests/games/sources/shooter.ts", options: "3600" };
const GAMES: [Game; 3] = [
    SHOOTER,
    Game { name: "football", source: "examples/football/src/game.ts", options: "" },
    Game { name: "heap", source: "bench/netcode/heap.mjs", options: "300" },
];

fn main() -> Result<()> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    for game in &GAMES {
        node(&["sdk/bin/tickseal-bundle.js", game.source, "--out"], game.bundle(folder.path()))?;
    }
    let shooter = SHOOTER.bundle(folder.path());
    let (_, compiling) = timed(|| Ok(Compiler::default().compile(&fs::read(&shooter)?)?))?;
    println!("compiling QuickJS, once: {compiling:.1?}");
    for game in &GAMES {
        println!("{}", game.name);
        let bundle = game.bundle(folder.path());
        game.time_starting(&fs::read(&bundle)?)?;
        game.time_verifying(&bundle)?;
    }
    Load {
        mode: Mode::Hosted,
        matches: HOSTED_MATCHES,
        watchers: 0,
        ticks: HOSTED_TICKS,
        bundle: Some(shooter),
    }
    .run()
}

impl Game {
    fn bundle(&self, folder: &Path) -> PathBuf {
        folder.join(self.name).join("game.mjs")
    }

    fn time_starting(&self, bundle: &[u8]) -> Result<()> {
        let (module, evaluating) = timed(|| Ok(Compiler::default().compile(bundle)?))?;
        let before = resident_bytes()?;
        let (mut matches, starting) =
            timed(|| (0..HOSTED_MATCHES).map(|_| self.start(&module)).collect::<Result<Vec<_>>>())?;
        for game in &mut matches {
            game.step(&[Command::NEUTRAL; SEATS], &[Presence::Present; SEATS])?;
            game.view()?;
            game.hash()?;
        }
        let each = (resident_bytes()? - before) / HOSTED_MATCHES as f64;
        let (shared, starting) = (module.size() as f64, starting / HOSTED_MATCHES as u32);
        println!("  evaluating the bundle, once: {evaluating:.1?}, {:.1} MB", shared / 1e6);
        println!("  starting a match: {starting:.1?}, {:.1} MB", each / 1e6);
        println!("  {}", fuel_rate(&module, &mut matches[0])?);
        Ok(())
    }

    fn start(&self, module: &Module) -> Result<Match> {
        let (mut game, tick_micros) = (module.instantiate()?, TICK.as_micros() as u32);
        game.init(&Setup { seed: [1; 32], seats: SEATS, tick_micros, options: self.options })?;
        Ok(game)
    }

    /// V8 writes a log, and the server's verifier confirms every hash in it.
    fn time_verifying(&self, bundle: &Path) -> Result<()> {
        let mut games = Games::new(Vec::new());
        games.add(fs::read(bundle)?)?;
        let output = node(&["bench/bundles/v8.mjs", self.options], bundle)?;
        let (v8, log) = output.split_once('\n').context("no log")?;
        let v8 = Duration::from_secs_f64(v8.parse()?);
        let mut best = Duration::MAX;
        for _ in 0..ROUNDS {
            let (audit, time) = timed(|| Ok(audit(Cursor::new(log), &games, Trust::default())?))?;
            let finding = audit.report.finding;
            ensure!(finding.verdict == Verdict::Verified, "{}", finding.message);
            best = best.min(time);
        }
        let ticks = log.matches(r#"{"seal""#).count() as u32;
        let [ours, theirs] = [best, v8].map(|time| (TICK * ticks).div_duration_f64(time));
        println!("  verifying {ticks} ticks: {best:.2?}, {ours:.1} times faster than play");
        println!("  V8: {v8:.0?}, {theirs:.0} times; the sandbox takes {:.1} of it", theirs / ours);
        Ok(())
    }
}

type Match = tickseal_sim::abi::Host<tickseal_sandbox::Instance>;

/// The estimates of `game check` rest on this.
fn fuel_rate(module: &Module, game: &mut Match) -> Result<String> {
    const TICKS: u64 = 240;
    let (random, mut rng) = (RandomCommands::new(module.command_bytes()), Rng::new(&[2; 32]));
    let (mut commands, before) = ([Command::NEUTRAL; SEATS], game.0.fuel_spent());
    let ((), time) = timed(|| {
        for _ in 0..TICKS {
            commands = commands.map(|last| random.hold_or_draw(last, &mut rng));
            game.step(&commands, &[Presence::Present; SEATS])?;
        }
        Ok(())
    })?;
    let fuel = game.0.fuel_spent() - before;
    let rate = u128::from(fuel) / time.as_micros();
    Ok(format!("a step: {} instructions, at {rate} a microsecond", fuel / TICKS))
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    work().map(|value| (value, start.elapsed()))
}

fn resident_bytes() -> Result<f64> {
    Ok(server::memory(std::process::id())? as f64)
}
