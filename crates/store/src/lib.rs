//! All of tickseal's SQL, kept to what SQLite and PostgreSQL both accept.
//!
//! It stores names, numbers and bytes, and knows nothing of protocols or games.

mod file;
mod games;
mod keys;
mod live_logs;
mod records;
mod replays;
mod traffic;
mod verdicts;

use std::path::Path;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool, SqlitePoolOptions};

pub use file::{check, snapshot};
pub use games::GameEntry;
pub use keys::StoredKey;
pub use live_logs::LogPart;
pub use records::{AgedRecord, Record, RecordUsage};
pub use replays::{NewReplay, ReplayEntry, ReplayFilter, ReplayUsage};
pub use verdicts::{Judgement, WaitingReplay};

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
    /// The database is unreachable, full or damaged.
    #[error(transparent)]
    Database(#[from] sqlx::Error),
}

/// A handle on the database. Clones share its connections.
#[derive(Clone, Debug)]
pub struct Store {
    pool: SqlitePool,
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
        file::MIGRATIONS.run(&pool).await?;
        Ok(Self { pool })
    }

    /// Waits for running statements, then closes every connection.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}
