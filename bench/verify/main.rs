//! How fast replays are verified, against the bare simulation. `docs/performance.md` has the
//! figures.

use std::fs;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::path::Path;
use std::process::{Command as Process, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use tickseal_arena::Arena;
use tickseal_built_in::first_arena;
use tickseal_games::{Games, audit};
use tickseal_sim::format::{Header, Line, Opening, Reader};
use tickseal_sim::verify::{Report, Trust, Verdict, verify};
use tickseal_sim::{Command, Game, Presence};

const BINARY: &str = env!("CARGO_BIN_EXE_tickseal");
const TICKS: u32 = 18_000;
const ROUNDS: usize = 15;
const LONG_ROUNDS: usize = 3;

type Moves = (Vec<Command>, Vec<Presence>);

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (short, long) = (folder.path().join("short.jsonl"), folder.path().join("long.jsonl"));
    simulate(TICKS, &short)?;
    simulate(10 * TICKS, &long)?;
    against_the_simulation(&fs::read(&short)?)?;

    let (mut shorts, mut longs) = (Vec::new(), Vec::new());
    for _ in 0..LONG_ROUNDS {
        shorts.push(command_line(&short)?);
        longs.push(command_line(&long)?);
    }
    let best = |runs: Vec<_>| runs.into_iter().min().unwrap_or_default();
    let ((short_time, short_kb), (long_time, long_kb)) = (best(shorts), best(longs));
    println!("tickseal verify, {TICKS} ticks: {short_time:.0?}, at most {short_kb} kB resident");
    println!(
        "ten times as long: {long_time:.0?} ({:.1} times), at most {long_kb} kB resident",
        long_time.div_duration_f64(short_time)
    );
    Ok(())
}

fn against_the_simulation(replay: &[u8]) -> Result<()> {
    let (header, moves) = parse(replay)?;
    let games = Games::new(tickseal_built_in::modules());
    let compiling = timed(|| Ok(games.engine(&first_arena().into()).map(drop)?))?;
    let bare = || {
        let mut arena = Arena::init(&header.start(None)?.setup).map_err(anyhow::Error::msg)?;
        moves.iter().for_each(|(commands, presence)| arena.step(commands, presence));
        arena.result().map(drop).context("the match did not end")
    };
    let native = || confirm(&audit(Cursor::new(replay), &games, Trust::default())?.report);
    let sandbox =
        || confirm(&verify(replay, Trust::default(), |_| games.engine(&first_arena().into()))?);
    // They take turns, and the best of each counts, so that a busy moment favours none.
    let mut best = [Duration::MAX; 3];
    for _ in 0..ROUNDS {
        let round = [timed(bare)?, timed(native)?, timed(sandbox)?];
        best = std::array::from_fn(|index| best[index].min(round[index]));
    }
    let play = Duration::from_micros(header.rules.tick_micros.into()) * TICKS;
    for (name, time) in
        ["bare simulation", "verify, natively", "verify, in the sandbox"].iter().zip(best)
    {
        let (ratio, speed) = (time.div_duration_f64(best[0]), play.div_duration_f64(time));
        println!("{name}: {time:.0?}, {ratio:.2} of the bare simulation, {speed:.0} times play");
    }
    println!("compiling the module, once: {compiling:.1?}");

    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(replay)?;
    println!(
        "the replay: {} kB, {} kB gzipped",
        replay.len() / 1000,
        packer.finish()?.len() / 1000
    );
    Ok(())
}

fn simulate(ticks: u32, out: &Path) -> Result<()> {
    let arguments = ["simulate", "--players", "4", "--ticks", &ticks.to_string(), "--out"];
    let output = Process::new(BINARY).args(arguments).arg(out).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn parse(replay: &[u8]) -> Result<(Header, Vec<Moves>)> {
    let (mut reader, Opening::Signed(header)) = Reader::open(replay)? else { bail!("unsigned") };
    let mut moves = Vec::new();
    while let Some(line) = reader.next_line()? {
        if let Line::Seal(seal) = line {
            moves.push(seal.inputs.iter().map(|input| (input.command(), input.presence())).unzip());
        }
    }
    Ok((header.body, moves))
}

fn confirm(report: &Report) -> Result<()> {
    ensure!(report.finding.verdict == Verdict::Verified, "{}", report.finding.message);
    Ok(())
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}

/// The time until the verdict, and the most memory. The process then waits for a second replay on
/// its standard input, and so is still there to be asked.
fn command_line(replay: &Path) -> Result<(Duration, u64)> {
    let mut process = Process::new(BINARY);
    process.arg("verify").arg(replay).arg("-");
    let start = Instant::now();
    let mut child = process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut line, mut out) =
        (String::new(), BufReader::new(child.stdout.take().context("no pipe")?));
    out.read_line(&mut line)?;
    let time = start.elapsed();
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
    child.kill()?;
    child.wait()?;
    ensure!(line.contains(": verified"), "{line}");
    let status = status?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok((time, peak.trim_end_matches("kB").trim().parse()?))
}
