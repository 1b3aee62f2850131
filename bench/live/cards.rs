//! What the game of `examples/cards` costs. Tables that wait for a move load the server, and one
//! more, of the real SDK in Node, measures what its players see.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use rand::random;
use serde_json::Value;
use tickseal_sandbox::RandomCommands;
use tickseal_sim::Tick;
use tickseal_sim::format::{Rules, SecretKey};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, sleep, sleep_until};

use crate::Window;
use crate::load::{LEAD_IN, SEATS, SERVER_CORE, run_on_players_core};
use crate::node::node;
use crate::players::{Players, Tally};
use crate::rooms::{self, Visitor};
use crate::server::{Server, cpu};

const SCRIPT: &str = "bench/live/cards.mjs";
/// Spreads the tables' ticks over time, and leaves the server time to start each.
const START_INTERVAL: Duration = Duration::from_micros(101_300);
/// How often a page asks the hub for the time.
const CLOCK_INTERVAL: Duration = Duration::from_secs(3);
/// A waiting seat hears from the server every two seconds, so an older tick is a late one.
const MAX_LAG: Duration = Duration::from_secs(3);
/// No table ends by itself within this many ticks.
const TICKS: Tick = 36_000;

pub(crate) struct Tables {
    pub(crate) count: u32,
    /// For how long they are measured.
    pub(crate) time: Duration,
}

impl Tables {
    pub(crate) fn run(&self) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let bundle = folder.path().join("cards.js");
        node(&["sdk/bin/tickseal-bundle.js", "examples/cards/src/game.ts", "--out"], &bundle)?;
        print!("{}", node(&[SCRIPT], "hour")?);
        let rules = serde_json::from_str(&node(&[SCRIPT], "rules")?)?;
        run_on_players_core(async {
            self.measure(&Server::start(SERVER_CORE, Some(folder.path()))?, rules).await
        })
    }

    async fn measure(&self, server: &Server, rules: Rules) -> Result<()> {
        println!("one table, alone\n{}", play_in_node(server.address).await?);
        let (memory_before, began) = (server.memory()?, Instant::now());
        let since = began + START_INTERVAL * self.count + LEAD_IN;
        let (window, tally, mut tables) = (since..since + self.time, Rc::default(), JoinSet::new());
        for number in 0..self.count {
            let table = wait(server.address, rules.clone(), window.clone(), Rc::clone(&tally));
            tables.spawn_local(async move {
                sleep_until(began + START_INTERVAL * number).await;
                table.await
            });
        }
        tokio::select! {
            measured = self.report(server, window, memory_before, &tally) => measured,
            Some(ended) = tables.join_next() => {
                ended??;
                bail!("a table has ended");
            }
        }
    }

    async fn report(
        &self,
        server: &Server,
        window: Window,
        memory_before: u64,
        tally: &RefCell<Tally>,
    ) -> Result<()> {
        let used = || anyhow::Ok([server.cpu()?, cpu(std::process::id())?]);
        sleep_until(window.start).await;
        let (since, before) = (Instant::now(), used()?);
        sleep_until(window.end).await;
        let (time, after, memory) = (since.elapsed(), used()?, server.memory()? as f64);
        let [share, players] = [0, 1].map(|who| (after[who] - before[who]).div_duration_f64(time));
        let lag = tally.borrow().lags.iter().copied().max().context("nothing was sampled")?;
        let count = f64::from(self.count);
        println!("{count} waiting tables, measured for {time:.1?}");
        println!("  server         {:.1}% of its core, {:.0} MB", 100.0 * share, memory / 1e6);
        println!("  players        {:.1}% of theirs", 100.0 * players);
        println!("  memory for a table: {:.2} MB", (memory - memory_before as f64) / count / 1e6);
        println!("  age of the newest tick: worst {} ms", lag.as_millis());
        ensure!(lag < MAX_LAG, "the load was not sustained: try fewer tables");
        println!("  extrapolated to a full core: {:.0} tables\n", count / share);
        print!("one table, beside those\n{}", play_in_node(server.address).await?);
        Ok(())
    }
}

/// A table whose players stay in their room and in their match, and make no move.
async fn wait(
    server: SocketAddr,
    rules: Rules,
    window: Window,
    tally: Rc<RefCell<Tally>>,
) -> Result<()> {
    let keys: Vec<_> = (0..SEATS).map(|_| SecretKey::from_seed(&random())).collect();
    let (header, start, visitors) = rooms::start_round_and_stay(server, &rules, &keys).await?;
    ensure!(start < window.start, "the rooms opened too slowly");
    let commands = Some(RandomCommands::new(Some(0)));
    let players = Players { header, keys, start, are_stand_ins: true, commands };
    tokio::select! {
        played = players.play(server, TICKS, window, tally) => played,
        asked = try_join_all(visitors.into_iter().map(keep_time)) => asked.map(drop),
    }
}

async fn keep_time(mut visitor: Visitor) -> Result<()> {
    loop {
        sleep(CLOCK_INTERVAL).await;
        visitor.call("time", Value::Null).await?;
    }
}

async fn play_in_node(server: SocketAddr) -> Result<String> {
    spawn_blocking(move || node(&[SCRIPT, "table"], format!("http://{server}"))).await?
}
