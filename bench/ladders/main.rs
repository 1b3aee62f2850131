//! Whether a page of standings and a player's rank stay as fast when a ladder grows a hundredfold.
//! `docs/performance.md` has the method.
//!
//! It uses SQLite, or two empty PostgreSQL databases whose URLs are given as arguments.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tickseal_ladders::{Ladder, LadderFile, Ladders, StandingsQuery};
use tickseal_sim::Hex;
use tickseal_store::{NewLadderEntry, StandingChange, StandingRow, Store};
use tickseal_tasks::Supervisor;

const FILE: &str = "[ladders.duel]\ngame = 'arena'\nsize = 2";
/// The small ladder has a hundredth of each.
const PLAYERS: i64 = 100_000;
const RESULTS: i64 = 1_000_000;
const PLAYERS_PER_ENTRY: usize = 500;
const SAMPLES: i64 = 2000;
const TARGET: f64 = 1.5;

struct Subject {
    ladders: std::sync::Arc<Ladders>,
    players: i64,
    /// The `after` of every page.
    pages: Vec<Option<String>>,
    page_times: Vec<Duration>,
    rank_times: Vec<Duration>,
    _folder: TempDir,
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut urls = std::env::args().filter(|argument| argument.contains("://"));
    let supervisor = Supervisor::default();
    let mut small = Subject::fill(PLAYERS / 100, RESULTS / 100, urls.next(), &supervisor).await?;
    let mut large = Subject::fill(PLAYERS, RESULTS, urls.next(), &supervisor).await?;
    // In turns, so that whatever else the machine does slows both.
    for sample in 0..SAMPLES {
        small.measure(sample).await?;
        large.measure(sample).await?;
    }
    let rows = [
        ("a page of standings", small.page_times, large.page_times),
        ("a player's rank", small.rank_times, large.rank_times),
    ];
    let mut worst = 0.0_f64;
    for (what, small, large) in rows {
        let (small, large) = (median(small), median(large));
        let ratio = large.div_duration_f64(small);
        println!("{what}: {small:.0?} small, {large:.0?} large, {ratio:.2} times");
        worst = worst.max(ratio);
    }
    ensure!(worst <= TARGET, "the target is at most {TARGET} times");
    Ok(())
}

impl Subject {
    async fn fill(
        players: i64,
        results: i64,
        url: Option<String>,
        supervisor: &Supervisor,
    ) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("db");
        let store = match &url {
            Some(url) => Store::connect(&url.parse().map_err(anyhow::Error::msg)?).await?,
            None => Store::open(&path).await?,
        };
        let definitions = LadderFile::parse(FILE, &[("arena", Hex([0; 32]))])?.into_definitions();
        let ladders = Ladders::start(&store, definitions, supervisor).await?;
        let mut number = 1;
        for indexes in (0..players).collect::<Vec<_>>().chunks(PLAYERS_PER_ENTRY) {
            number += 1;
            let changes = indexes.iter().copied().map(player).collect();
            let entry = NewLadderEntry { number, changes, ..NewLadderEntry::default() };
            ensure!(store.append_ladder_entry("duel", &entry).await?, "the database is not empty");
        }
        let sql = sqlx::raw_sql(AssertSqlSafe(history(number, results, players)));
        match &url {
            Some(url) => _ = sql.execute(&mut PgConnection::connect(url).await?).await?,
            None => {
                let mut connection = SqliteConnection::connect(&path.to_string_lossy()).await?;
                sql.execute(&mut connection).await?;
            }
        }
        let (pages, page_times, rank_times) = Default::default();
        let mut subject = Self { ladders, players, pages, page_times, rank_times, _folder: folder };
        let mut query = StandingsQuery::default();
        loop {
            subject.pages.push(query.after.clone());
            query.after = subject.ladder()?.standings(&query).await?.next;
            if query.after.is_none() {
                return Ok(subject);
            }
        }
    }

    fn ladder(&self) -> Result<&Ladder> {
        self.ladders.get("duel").context("the ladder is missing")
    }

    /// Asks for a page and a player from anywhere in the ladder, and writes the answers' JSON.
    async fn measure(&mut self, sample: i64) -> Result<()> {
        let scattered = sample * 7919;
        let after = self.pages[scattered as usize % self.pages.len()].clone();
        let (query, user) =
            (StandingsQuery { after, ..Default::default() }, scattered % self.players);
        let start = Instant::now();
        serde_json::to_vec(&self.ladder()?.standings(&query).await?)?;
        self.page_times.push(start.elapsed());
        let start = Instant::now();
        serde_json::to_vec(&self.ladder()?.rank(&format!("player-{user}"), None).await?)?;
        self.rank_times.push(start.elapsed());
        Ok(())
    }
}

/// Ratings lie in a bell around 1500.
fn player(index: i64) -> StandingChange {
    let rating: i64 = (0..3).map(|_| rand::random_range(0..1_000_000_i64)).sum();
    let (user, name) = (format!("player-{index}"), format!("Player {index}"));
    let (board, deviation, matches, sort_key) = (-1, 200_000, 20, -rating);
    let row = StandingRow { user: user.clone(), board, name, rating, deviation, matches, sort_key };
    StandingChange { user, board, after: Some(row), ..StandingChange::default() }
}

/// SQL for the rows of as many duels, at their real size. A transaction for each would take an hour.
fn history(last: i64, results: i64, players: i64) -> String {
    let (first, last, body) = (last + 1, last + results, "x".repeat(700));
    let numbers = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers
         WHERE n < {last})"
    );
    let changes = |side| {
        format!(
            "{numbers} INSERT INTO ladder_changes (ladder, user_id, entry, day, side)
             SELECT 'duel', 'player-' || ((n + {side}) % {players}), n, n / 10000, {side}
             FROM numbers;"
        )
    };
    format!(
        "{numbers} INSERT INTO ladder_entries (ladder, number, match_id, body)
         SELECT 'duel', n, 'match-' || n, '{body}' FROM numbers; {} {} ANALYZE;",
        changes(0),
        changes(1)
    )
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
