//! Many matches at once, against a server that has one core.

use std::cell::RefCell;
use std::fs;
use std::io::Cursor;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{self, Command};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rand::random;
use serde_json::{Value, json};
use tickseal_built_in::current_arena;
use tickseal_games::Games;
use tickseal_sandbox::{Compiler, RandomCommands};
use tickseal_sim::Tick;
use tickseal_sim::format::{GameId, Input, Line, MatchId, Mode, Reader, Rules, SecretKey};
use tickseal_sim::verify::{Trust, Verdict};
use tokio::task::{JoinSet, LocalSet};
use tokio::time::{Instant, sleep, sleep_until};

use crate::players::{Players, Tally};
use crate::rooms;
use crate::server::{Server, cpu};
use crate::watchers::{self, Received};

pub(crate) const SERVER_CORE: &str = "0";
const PLAYERS_CORE: &str = "1";
pub(crate) const SEATS: usize = 4;
/// With four players and four crates, that is 24 bodies.
const BALLS: u32 = 16;
pub(crate) const TICK: Duration = Duration::from_micros(16_667);
/// In `refereed`, the players of this many matches run the arena itself.
const GENUINE_MATCHES: usize = 2;
/// Spreads the matches' ticks over time, as those of unrelated rooms are.
const START_INTERVAL: Duration = Duration::from_micros(7_300);
/// From the opening of the first room to its first tick, with a margin.
pub(crate) const LEAD_IN: Duration = Duration::from_secs(5);
/// Each way, a frame is due every 50 ms.
const MIN_FRAMES_PER_SECOND: f64 = 19.5;

/// While every match is in play.
pub(crate) type Window = Range<Instant>;

pub(crate) struct Load {
    pub(crate) mode: Mode,
    pub(crate) matches: usize,
    /// Of each match.
    pub(crate) watchers: usize,
    pub(crate) ticks: Tick,
    /// For `hosted`, in place of the arena: a game whose options are its ticks, in a folder that the
    /// server takes as its web root.
    pub(crate) bundle: Option<PathBuf>,
}

/// Moves this process to the players' core, for good.
pub(crate) fn run_on_players_core(players: impl Future<Output = Result<()>>) -> Result<()> {
    let pinned =
        Command::new("taskset").args(["-cp", PLAYERS_CORE, &process::id().to_string()]).output()?;
    ensure!(pinned.status.success(), "the benchmark needs two cores");
    rlimit::increase_nofile_limit(u64::MAX)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, players)
}

impl Load {
    pub(crate) fn run(&self) -> Result<()> {
        run_on_players_core(self.play())
    }

    async fn play(&self) -> Result<()> {
        let bundle = self.bundle.as_ref().map(fs::read).transpose()?;
        let script = bundle.as_ref().map(|file| Compiler::default().compile(file)).transpose()?;
        let id = script.as_ref().and_then(|script| script.script_id());
        let commands = script.as_ref().map(|script| RandomCommands::new(script.command_bytes()));
        let server =
            Server::start(SERVER_CORE, self.bundle.as_ref().and_then(|file| file.parent()))?;
        let began = Instant::now();
        let ramp = START_INTERVAL * self.matches as u32;
        let window = began + ramp + LEAD_IN..began + TICK * self.ticks;
        ensure!(!window.is_empty(), "the matches are too short to overlap");
        let (tally, mut playing, mut ids) = (Rc::default(), JoinSet::new(), Vec::new());
        for number in 0..self.matches {
            let (rules, address) = (self.rules(id), server.address);
            let are_stand_ins = !self.is_genuine(number);
            let watchers = self.watchers;
            let (ticks, window, tally) =
                (self.ticks, window.clone(), Rc::<RefCell<Tally>>::clone(&tally));
            playing.spawn_local(async move {
                sleep_until(began + START_INTERVAL * number as u32).await;
                let keys: Vec<_> = (0..SEATS).map(|_| SecretKey::from_seed(&random())).collect();
                let (header, start) = rooms::start_round(address, &rules, &keys).await?;
                ensure!(start < window.start, "the rooms opened too slowly");
                let id = header.body.match_id;
                let watching = (watchers > 0)
                    .then(|| watchers::start(address, header.clone(), watchers, window.clone()));
                Players { header, keys, start, are_stand_ins, commands }
                    .play(address, ticks, window, tally)
                    .await?;
                let watched = match watching {
                    Some(watching) => Some(watching.await??),
                    None => None,
                };
                Ok((number, id, watched))
            });
        }

        sleep_until(window.start).await;
        let (since, server_before, players_before) =
            (Instant::now(), server.cpu()?, cpu(process::id())?);
        sleep_until(window.end).await;
        let seconds = since.elapsed().as_secs_f64();
        let share = (server.cpu()? - server_before).as_secs_f64() / seconds;
        let players_share = (cpu(process::id())? - players_before).as_secs_f64() / seconds;
        let memory = server.memory()?;
        while let Some(played) = playing.join_next().await {
            ids.push(played??);
        }
        let (mut genuine, mut missing) = (Vec::new(), 0);
        let mut watched = None;
        for (number, id, received) in ids {
            watched = watched.or(received);
            let replay = fetch_replay(&server, id).await?;
            missing += self.missing_commands(&replay)?;
            genuine.extend(self.is_genuine(number).then_some(replay));
        }
        drop(server);

        let matches = self.matches as f64;
        let (live, verifying) = (share / matches, self.verifying_cost(&genuine, bundle)?);
        println!("{} {:?} matches, measured for {seconds:.1} s", self.matches, self.mode);
        println!("  server         {:.1}% of its core, {} MB", 100.0 * share, memory / 1_000_000);
        println!("  players        {:.1}% of theirs", 100.0 * players_share);
        let kept_pace = report(&mut tally.borrow_mut(), seconds * matches * SEATS as f64)?;
        let inputs = self.matches * SEATS * self.ticks as usize;
        println!("  sealed without a command: {missing} of {inputs} inputs");
        ensure!(
            kept_pace && missing * 100 < inputs,
            "the load was not sustained: try fewer matches"
        );
        if let Some(Received { messages, bytes }) = watched {
            let each = |sum| sum as f64 / seconds / self.watchers as f64;
            let (count, messages, bytes) = (self.watchers, each(messages), each(bytes));
            println!(
                "  a second of each of {count} watchers: {messages:.1} messages, {bytes:.0} bytes"
            );
            return Ok(());
        }
        println!(
            "  a second of one match: {:.2} ms live, {:.2} ms to verify",
            live * 1e3,
            verifying * 1e3
        );
        println!(
            "  extrapolated to a full core: {:.0} matches, {:.0} with verification",
            1.0 / live,
            1.0 / (live + verifying)
        );
        Ok(())
    }

    fn rules(&self, script: Option<&GameId>) -> Rules {
        let (module, options) = match script {
            Some(id) => (id.clone(), json!(self.ticks)),
            None => (current_arena().into(), json!({ "ticks": self.ticks, "balls": BALLS })),
        };
        Rules {
            deadline_ms: 400,
            leave_after_ms: None,
            secret: false,
            mode: self.mode,
            module,
            options: options.to_string(),
            tick_micros: TICK.as_micros() as u32,
        }
    }

    fn is_genuine(&self, number: usize) -> bool {
        self.mode == Mode::Hosted || number < GENUINE_MATCHES
    }

    /// Checks that the replay is closed after its last tick.
    fn missing_commands(&self, replay: &str) -> Result<usize> {
        let (mut reader, mut missing) = (Reader::open(replay.as_bytes())?.0, 0);
        loop {
            match reader.next_line()?.context("a replay is incomplete")? {
                Line::Seal(seal) => {
                    missing += seal
                        .inputs
                        .iter()
                        .filter(|input| !matches!(input, Input::Command(_)))
                        .count();
                }
                Line::Close(close) => {
                    ensure!(close.body.tick == self.ticks, "a match ended at {}", close.body.tick);
                    return Ok(missing);
                }
                _ => {}
            }
        }
    }

    /// The seconds that the server's verifier takes for a second of play. It must pass them all.
    fn verifying_cost(&self, replays: &[String], bundle: Option<Vec<u8>>) -> Result<f64> {
        let mut games = Games::new(tickseal_built_in::modules());
        if let Some(bundle) = bundle {
            games.add(bundle)?;
        }
        let before = Instant::now();
        for replay in replays {
            let finding = tickseal_games::audit(Cursor::new(replay), &games, Trust::default())?
                .report
                .finding;
            ensure!(finding.verdict == Verdict::Verified, "{}", finding.message);
        }
        Ok(before.elapsed().div_duration_f64(TICK * self.ticks) / replays.len() as f64)
    }
}

async fn fetch_replay(server: &Server, id: MatchId) -> Result<String> {
    for _ in 0..600 {
        let summary: Value = server.get(&format!("/v1/matches/{id}"))?.parse()?;
        if let Some(replay) = summary["replays"][0]["id"].as_str() {
            return server.get(&format!("/v1/replays/{replay}/log"));
        }
        sleep(Duration::from_millis(100)).await;
    }
    anyhow::bail!("match {id} has no replay")
}

/// Says whether both ends sent as often as they should. Fewer frames would cost the server less.
fn report(tally: &mut Tally, seat_seconds: f64) -> Result<bool> {
    let sums = [tally.frames_up, tally.frames_down, tally.bytes_up, tally.bytes_down];
    let [up, down, bytes_up, bytes_down] = sums.map(|sum| sum as f64 / seat_seconds);
    println!("  a seat's second: {up:.1} frames up, {down:.1} down");
    println!("  and its bytes: {bytes_up:.0} up, {bytes_down:.0} down");
    tally.updates.sort_unstable();
    let update = tally.updates.get(tally.updates.len() / 2).context("nothing was sampled")?;
    println!("  a seat's time for a frame: median {} µs", update.as_micros());
    tally.lags.sort_unstable();
    let last = tally.lags.len().checked_sub(1).context("nothing was sampled")?;
    let [median, p99, worst] = [50, 99, 100].map(|rank| tally.lags[last * rank / 100].as_millis());
    println!("  age of the newest tick: median {median} ms, 99% {p99} ms, worst {worst} ms");
    Ok(up.min(down) >= MIN_FRAMES_PER_SECOND)
}
