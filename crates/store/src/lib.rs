//! All of tickseal's SQL, for SQLite and for PostgreSQL. Only `cluster` is for the latter alone.
//!
//! It stores names, numbers and bytes, and knows nothing of protocols or games.

#[macro_use]
mod database;

/// SQL for whether the end of a wait or a lease has come. One that is over a day ahead was written
/// while the clock was wrong, and counts as past.
macro_rules! is_past {
    ($column:literal) => {
        concat!("(", $column, " <= ", now!(), " OR ", $column, " > ", now!(), " + 86400000)")
    };
}

mod address;
mod blob;
mod booking_row;
mod bookings;
mod cluster;
mod connect;
mod copy;
mod deadlines;
mod deliveries;
mod devices;
mod file;
mod games;
mod keys;
mod ladders;
mod live_logs;
mod lodged;
mod log;
mod migrations;
mod parameters;
mod postgres;
pub mod private_file;
mod queues;
mod quota;
mod record_rows;
mod records;
mod replays;
mod retention;
mod secrets;
mod server_lock;
mod settlement;
mod traffic;
mod verdicts;

use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};

use self::database::Database;
use self::postgres::Postgres;

pub use address::DatabaseUrl;
pub use blob::Blob;
pub use booking_row::{BookingState, StoredBooking};
pub use bookings::{BookingProgress, NewBooking, OpenBooking};
pub use cluster::{
    ClusterStore, Holder, MatchLeases, MeshClaim, NodeLeases, RoomRow, RoomTable, StartedMatch,
    Token,
};
pub use copy::CopyError;
pub use file::{check, is_outdated, snapshot};
pub use games::{BundleEntry, GameEntry};
pub use keys::StoredKey;
pub use ladders::{
    EndedLadderMatch, HistoryFilter, LadderEntry, LadderHead, LadderOutcome, NewLadderEntry,
    PlayedMatch, StandingChange, StandingRow,
};
pub use live_logs::LogPart;
pub use lodged::LodgedRow;
pub use queues::{Queue, WaitingReplay};
pub use quota::{Intake, NewReplay, Quota, REPLAY_OVERHEAD_BYTES};
pub use record_rows::{Decision, RecordRow, RecordRows};
pub use records::{AgedRecord, Record, RecordUsage};
pub use replays::{ReplayEntry, ReplayFilter};
pub use retention::RetentionClock;
pub use settlement::Judgement;

/// Why the database could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The schema could not be brought up to date.
    #[error(transparent)]
    Migration(#[from] sqlx::migrate::MigrateError),
    /// A later version of tickseal has migrated the database.
    #[error(
        "it is from a newer tickseal (schema {found}, and this one knows {known}) and was left as \
         it is: run the newer version, or restore a backup from before the upgrade"
    )]
    Newer {
        /// The database's last migration.
        found: i64,
        /// This version's last migration.
        known: i64,
    },
    /// It holds something that tickseal cannot have written.
    #[error("it is damaged: {0}")]
    Damaged(String),
    /// Another node has taken over what was to be written.
    #[error("this node has lost its lease")]
    Fenced,
    /// The booking that was to be written has started, run out or been cancelled.
    #[error("the booking is closed")]
    BookingClosed,
    /// It cannot hold every player's name.
    #[error("its encoding is {0}: make the database with ENCODING 'UTF8'")]
    Encoding(String),
    /// PostgreSQL cannot be used as it is set up. The text has the cause and the way round.
    #[error("{0}")]
    Setup(String),
    /// It was asked for what only a cluster does.
    #[error("this needs PostgreSQL: give --database-url")]
    NotPostgres,
    /// There was no connection or no answer in time. A write may have been done all the same.
    #[error("PostgreSQL does not answer")]
    Unreachable,
    /// The database is unreachable, full or damaged.
    #[error("{}", describe(.0))]
    Database(sqlx::Error),
}

impl StoreError {
    /// Whether the database could not write for lack of space.
    pub fn is_disk_full(&self) -> bool {
        const SQLITE_FULL: &str = "13";
        const POSTGRES_DISK_FULL: &str = "53100";
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        matches!(error.code().as_deref(), Some(SQLITE_FULL | POSTGRES_DISK_FULL))
    }
}

// Not as a source: sqlx's messages quote theirs, and a chain would say each twice.
impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

/// Without the line of PostgreSQL's source code, which sqlx adds.
fn describe(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::Io(error) => error.to_string(),
        _ => error.to_string(),
    }
}

/// The system's time in the form that rows keep.
pub fn unix_millis() -> i64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

/// A handle on the database. Clones share its connections.
#[derive(Clone, Debug)]
pub struct Store {
    database: Database,
}

impl Store {
    /// Opens the SQLite file at `path`, creating it if absent, and migrates it.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        if path.exists() {
            file::refuse_newer(path).await?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal);
        let pool = SqlitePoolOptions::new().max_connections(4).connect_with(options).await?;
        migrations::SQLITE.run(&pool).await?;
        Ok(Self { database: Database::Sqlite(pool) })
    }

    /// Connects to a PostgreSQL database, and migrates it.
    pub async fn connect(url: &DatabaseUrl) -> Result<Self, StoreError> {
        Ok(Self { database: Database::Postgres(Arc::new(Postgres::open(url).await?)) })
    }

    /// Whether other processes may use it at the same time, as verifiers do even beside a single
    /// server.
    pub fn is_shared(&self) -> bool {
        self.is_postgres()
    }

    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self.database, Database::Postgres(_))
    }

    /// Whether the last call could not reach PostgreSQL.
    pub fn is_unreachable(&self) -> bool {
        matches!(&self.database, Database::Postgres(postgres) if postgres.is_unreachable())
    }

    /// The database's clock, in Unix milliseconds.
    pub async fn now_ms(&self) -> Result<i64, StoreError> {
        on_database!(self, |db| {
            Ok(sqlx::query_scalar(concat!("SELECT ", now!())).fetch_one(db).await?)
        })
    }

    /// Waits for running statements, then closes every connection.
    pub async fn close(&self) {
        match &self.database {
            Database::Sqlite(pool) => pool.close().await,
            Database::Postgres(postgres) => postgres.close().await,
        }
    }
}
