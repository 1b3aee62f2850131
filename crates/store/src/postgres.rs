//! The link to PostgreSQL, which unlike a file can be away, hang, and have other users.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migrator};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool};
use tokio::sync::Mutex;
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use crate::database::newest;
use crate::{DatabaseUrl, StoreError};

pub(crate) static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations/postgres");

const MAX_CONNECTIONS: u32 = 10;
/// The wait for a connection.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The wait for what is done on it.
pub(crate) const DEADLINE: Duration = Duration::from_secs(10);
/// The same for a statement that reads a whole table.
pub(crate) const SCAN_DEADLINE: Duration = Duration::from_secs(120);
/// No restart is quicker, so a connection that was used since needs no test.
const SURELY_ALIVE: Duration = Duration::from_millis(100);

/// A node that is paused in a transaction loses its locks before the others stop waiting for them,
/// and no statement waits for a lock once its node has given it up. The statements are written for
/// the isolation that is the default, whatever the operator has made of that.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';
    SET default_transaction_isolation = 'read committed'";

#[derive(Debug)]
pub(crate) struct Postgres {
    pub(crate) pool: PgPool,
    is_away: AtomicBool,
    /// While it is away, one caller at a time tries, and the others are refused at once.
    trying: Mutex<()>,
}

/// A connection that goes back to the pool only after a success. Any other may hang, be in a
/// transaction, or lead to a server that a failover has made read-only.
pub(crate) struct Loan<'a> {
    postgres: &'a Postgres,
    pub(crate) connection: PoolConnection<sqlx::Postgres>,
    is_sound: bool,
}

impl Postgres {
    pub(crate) async fn open(url: &DatabaseUrl) -> Result<Self, StoreError> {
        // Not from the pool, which hides why it cannot connect.
        let mut connection = connect(&url.options).await?;
        migrate(&mut connection).await?;
        connection.close().await?;
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(CONNECT_TIMEOUT)
            .acquire_slow_threshold(CONNECT_TIMEOUT)
            .after_connect(|db, _| {
                Box::pin(async { sqlx::raw_sql(SESSION).execute(db).await.map(drop) })
            })
            .test_before_acquire(false)
            .before_acquire(|db, seen| {
                Box::pin(async move { Ok(seen.idle_for < SURELY_ALIVE || db.ping().await.is_ok()) })
            })
            .connect_lazy_with((*url.options).clone());
        Ok(Self { pool, is_away: AtomicBool::new(false), trying: Mutex::default() })
    }

    pub(crate) async fn lend(&self) -> Result<Loan<'_>, StoreError> {
        let trying = self.is_away().then(|| self.trying.try_lock());
        let _trying = trying.transpose().map_err(|_| StoreError::Away)?;
        let connection = self.pool.acquire().await.map_err(|error| match error {
            sqlx::Error::PoolClosed => error.into(),
            sqlx::Error::PoolTimedOut => self.lose(None),
            _ => self.lose(Some(error)),
        })?;
        if self.is_away.swap(false, Relaxed) {
            tracing::info!("PostgreSQL is back");
        }
        Ok(Loan { postgres: self, connection, is_sound: false })
    }

    pub(crate) fn is_away(&self) -> bool {
        self.is_away.load(Relaxed)
    }

    /// The cause is logged once, and not by each caller.
    fn lose(&self, cause: Option<sqlx::Error>) -> StoreError {
        if !self.is_away.swap(true, Relaxed) {
            let cause = cause.map(|cause| format!(" ({})", StoreError::from(cause)));
            let (error, cause) = (StoreError::Away, cause.unwrap_or_default());
            tracing::error!("{error}{cause}; what needs the database is refused until it is back");
        }
        // They may lead to a machine that is gone, and each would take a timeout to find that out.
        while let Some(idle) = self.pool.try_acquire() {
            drop(idle.detach());
        }
        StoreError::Away
    }

    /// A server that hangs does not keep this one from stopping.
    pub(crate) async fn close(&self) {
        _ = timeout(CONNECT_TIMEOUT, self.pool.close()).await;
    }
}

impl Loan<'_> {
    pub(crate) fn end<T>(
        mut self,
        outcome: Result<Result<T, StoreError>, Elapsed>,
    ) -> Result<T, StoreError> {
        let outcome = outcome.unwrap_or_else(|_| Err(self.postgres.lose(None)));
        self.is_sound = outcome.is_ok();
        outcome
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if !self.is_sound {
            self.connection.close_on_drop();
        }
    }
}

/// A connection of its own, without the pool's limits on time.
pub(crate) async fn connect(options: &PgConnectOptions) -> Result<PgConnection, StoreError> {
    let mut db = timeout(DEADLINE, options.connect()).await.map_err(|_| StoreError::Away)??;
    let encoding: String = sqlx::query_scalar("SHOW server_encoding").fetch_one(&mut db).await?;
    match encoding.as_str() {
        "UTF8" | "SQL_ASCII" => Ok(db),
        _ => Err(StoreError::Encoding(encoding)),
    }
}

/// sqlx holds an advisory lock meanwhile, so of nodes that start together one migrates, and the
/// others find it done. One that stands still loses its session, and so the lock.
pub(crate) async fn migrate(db: &mut PgConnection) -> Result<(), StoreError> {
    let known = newest(&MIGRATIONS);
    sqlx::query("SET idle_session_timeout = '10s'").execute(&mut *db).await?;
    match MIGRATIONS.run_direct(None, db, false).await {
        Err(MigrateError::VersionMissing(found)) if found > known => {
            let newest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations");
            Err(StoreError::Newer { found: newest.fetch_one(db).await?, known })
        }
        migrated => Ok(migrated?),
    }
}
