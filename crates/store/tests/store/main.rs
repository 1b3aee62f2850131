//! The same tests on SQLite and on PostgreSQL.
//!
//! Those on PostgreSQL are ignored, so that `cargo test` needs no server. To run them too:
//! `node tests/support/with-postgres.mjs cargo test --test store -- --include-ignored`.

#![allow(clippy::unwrap_used, reason = "a helper of tests may panic")]

/// Makes `NAME::on_sqlite` and `NAME::on_postgres` of each function that takes a [`Database`].
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn on_sqlite() {
                super::$name(crate::Database::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                super::$name(crate::Database::postgres().await).await;
            }
        }
    )*};
}

mod bookings;
mod copy;
mod postgres;
mod queues;
mod records;
mod replays;
mod tables;

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;
use tickseal_store::{
    BundleEntry, DatabaseUrl, GameEntry, Intake, Judgement, NewReplay, Quota, Store, StoreError,
};

/// An empty database of one test's own.
enum Database {
    Sqlite(TempDir),
    Postgres(String),
}

impl Database {
    fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    async fn postgres() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = std::env::var("TEST_DATABASE_URL").expect("with-postgres.mjs sets it");
        let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        Self::Postgres(server.clone()).execute(&format!("CREATE DATABASE {name}")).await;
        Self::Postgres(format!("{}/{name}", server.rsplit_once('/').unwrap().0))
    }

    fn url(&self) -> DatabaseUrl {
        let Self::Postgres(url) = self else { panic!("SQLite has no URL") };
        url.parse().unwrap()
    }

    async fn try_open(&self) -> Result<Store, StoreError> {
        match self {
            Self::Sqlite(folder) => Store::open(&folder.path().join("db")).await,
            Self::Postgres(_) => Store::connect(&self.url()).await,
        }
    }

    /// Each call gives what another process would have.
    async fn open(&self) -> Store {
        self.try_open().await.unwrap()
    }

    /// Runs SQL as an operator would.
    async fn execute(&self, sql: &str) {
        let sql = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Sqlite(folder) => {
                let path = folder.path().join("db").display().to_string();
                sql.execute(&mut SqliteConnection::connect(&path).await.unwrap()).await.unwrap();
            }
            Self::Postgres(url) => {
                sql.execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap();
            }
        }
    }
}

/// A player's replay of the match `m`, with a log of `size` bytes.
fn replay(id: &str, size: usize) -> NewReplay {
    NewReplay {
        id: id.into(),
        match_id: "m".into(),
        game: None,
        uploaded_at: 1 << 41,
        is_own: true,
        is_anonymous: false,
        has_webhook: false,
        log: (0..size).map(|index| index as u8).collect(),
    }
}

async fn log_of(store: &Store, id: &str) -> Option<Vec<u8>> {
    let mut blob = store.open_replay_log(id).await.unwrap()?;
    let read = move || {
        let mut log = Vec::new();
        std::io::copy(&mut blob, &mut log).unwrap();
        log
    };
    Some(tokio::task::spawn_blocking(read).await.unwrap())
}

async fn insert(store: &Store, replay: NewReplay) {
    assert_eq!(store.insert_replay(&replay, Quota::UNLIMITED).await.unwrap(), Intake::Stored);
}

fn module(hash: &str) -> GameEntry {
    let (hash, name) = (hash.into(), "蛇".into());
    GameEntry { hash, name, added_at: 1 << 41, size: 4, abi: 2, bundle: None }
}

fn bundle(script: &str, hash: &str) -> GameEntry {
    let bundle = BundleEntry { script: script.into(), build: "1".into() };
    GameEntry { bundle: Some(bundle), ..module(hash) }
}

fn verified() -> Judgement {
    Judgement { report: "{}".into(), verdict: "verified".into(), ..Judgement::default() }
}
