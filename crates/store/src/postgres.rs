//! The connections to PostgreSQL, which unlike a file can be unreachable, hang, and have other
//! users.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use sqlx::migrate::MigrateError;
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgPoolOptions;
use sqlx::{Connection, PgConnection, PgPool};
use tokio::sync::{Mutex, Semaphore, SemaphorePermit, watch};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use crate::connect::connect_checked;
use crate::log::log_failure;
use crate::migrations::{POSTGRES, newest};
use crate::{DatabaseUrl, StoreError};

const MAX_CONNECTIONS: u32 = 10;
/// The wait for a free slot in the pool.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(3);
/// The wait for a connection in that slot.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A connection that was used more recently needs no ping: PostgreSQL cannot restart that fast.
const PING_AFTER_IDLE: Duration = Duration::from_millis(100);

/// A node that is paused in a transaction loses its locks before the others stop waiting for them,
/// and no statement waits for a lock past its deadline. All statements are written for `read
/// committed`, so the session sets it, whatever the operator's default is.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';
    SET default_transaction_isolation = 'read committed'";

#[derive(Debug)]
pub(crate) struct Postgres {
    pub(crate) url: DatabaseUrl,
    pub(crate) access: watch::Sender<Access>,
    purpose: Purpose,
    pool: PgPool,
    /// One for each connection. sqlx has one timeout for a pool that is full and a server that is
    /// gone, so callers queue here, and only the latter is an outage.
    slots: Semaphore,
    /// Counts the calls that have succeeded. While it rises, the server is reachable.
    successes: AtomicU64,
    is_unreachable: AtomicBool,
    /// During an outage one caller at a time tries to connect, and the others are refused at once.
    probing: Mutex<()>,
}

/// Whether this process may use the database, which `server_lock` decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// It has the lock, or needs none, as commands and verifier nodes do.
    Allowed,
    /// It is trying to get the lock again.
    Suspended,
    /// Another server has taken the lock.
    Evicted,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Purpose {
    General,
    /// One connection for a node's lease, which must not wait behind other statements.
    Lease,
}

/// A connection that goes back to the pool only after a success. Any other may hang, be in a
/// transaction, or lead to a server that a failover has made read-only.
pub(crate) struct PooledConnection<'a> {
    postgres: &'a Postgres,
    pub(crate) connection: PoolConnection<sqlx::Postgres>,
    is_reusable: bool,
    _slot: SemaphorePermit<'a>,
}

impl Postgres {
    pub(crate) async fn open(url: &DatabaseUrl) -> Result<Self, StoreError> {
        // Not from the pool, which hides why it cannot connect.
        let mut connection = connect_checked(url).await?;
        migrate(&mut connection).await?;
        connection.close().await?;
        Ok(Self::new(url.clone(), Purpose::General))
    }

    /// It connects when it is first used.
    pub(crate) fn new(url: DatabaseUrl, purpose: Purpose) -> Self {
        let options = match purpose {
            Purpose::General => PgPoolOptions::new().max_connections(MAX_CONNECTIONS),
            // It keeps its connection, since the server may have no other to give.
            Purpose::Lease => PgPoolOptions::new().max_connections(1).max_lifetime(None),
        };
        let slots = Semaphore::new(options.get_max_connections() as usize);
        let pool = options
            .acquire_timeout(CONNECT_TIMEOUT)
            .acquire_slow_threshold(CONNECT_TIMEOUT)
            .after_connect(|db, _| {
                Box::pin(async { sqlx::raw_sql(SESSION).execute(db).await.map(drop) })
            })
            .test_before_acquire(false)
            .before_acquire(|db, seen| {
                Box::pin(
                    async move { Ok(seen.idle_for < PING_AFTER_IDLE || db.ping().await.is_ok()) },
                )
            })
            .connect_lazy_with((*url.options).clone());
        Self {
            url,
            access: watch::Sender::new(Access::Allowed),
            purpose,
            pool,
            slots,
            successes: AtomicU64::new(0),
            is_unreachable: AtomicBool::new(false),
            probing: Mutex::default(),
        }
    }

    pub(crate) async fn acquire(&self) -> Result<PooledConnection<'_>, StoreError> {
        let Ok(Ok(slot)) = timeout(QUEUE_TIMEOUT, self.slots.acquire()).await else {
            return Err(self.overloaded("get a connection to PostgreSQL", "all are in use"));
        };
        let probing = self.is_unreachable().then(|| self.probing.try_lock());
        let _probing = probing.transpose().map_err(|_| StoreError::Unreachable)?;
        if timeout(CONNECT_TIMEOUT, self.wait_for(Access::Allowed)).await.is_err() {
            return Err(self.mark_unreachable(None));
        }
        let successes = self.successes.load(Relaxed);
        let connection = self.pool.acquire().await.map_err(|error| match error {
            sqlx::Error::PoolClosed => error.into(),
            sqlx::Error::PoolTimedOut if self.successes.load(Relaxed) > successes => {
                self.overloaded("open a further connection to PostgreSQL", "it gives none in time")
            }
            sqlx::Error::PoolTimedOut => self.mark_unreachable(None),
            _ => self.mark_unreachable(Some(error)),
        })?;
        if self.is_unreachable.swap(false, Relaxed) {
            match self.purpose {
                Purpose::General => tracing::info!("PostgreSQL is back"),
                Purpose::Lease => tracing::info!("this node can renew its lease again"),
            }
        }
        Ok(PooledConnection { postgres: self, connection, is_reusable: false, _slot: slot })
    }

    pub(crate) async fn wait_for(&self, wanted: Access) {
        let mut access = self.access.subscribe();
        access.wait_for(|access| *access == wanted).await.expect("`self` has the sender");
    }

    pub(crate) fn is_unreachable(&self) -> bool {
        self.is_unreachable.load(Relaxed)
    }

    /// Fails one caller, and leaves it to the next connection to show whether there is an outage.
    fn overloaded(&self, action: &'static str, cause: &str) -> StoreError {
        if !self.is_unreachable() {
            log_failure(action, cause.into());
        }
        StoreError::Unreachable
    }

    /// Starts an outage. Its cause is logged once, and not by each caller.
    fn mark_unreachable(&self, cause: Option<sqlx::Error>) -> StoreError {
        if !self.is_unreachable.swap(true, Relaxed) {
            let cause = cause.map(|cause| format!(" ({})", StoreError::from(cause)));
            let (error, cause) = (StoreError::Unreachable, cause.unwrap_or_default());
            let effect = match self.purpose {
                Purpose::General => "what needs the database is refused until it is back",
                Purpose::Lease => "this node cannot renew its lease",
            };
            tracing::error!("{error}{cause}; {effect}");
        }
        // Idle connections may lead to a machine that is gone, and each would take a timeout to
        // find that out.
        while let Some(idle) = self.pool.try_acquire() {
            drop(idle.detach());
        }
        StoreError::Unreachable
    }

    /// A server that hangs does not keep this one from stopping.
    pub(crate) async fn close(&self) {
        if timeout(CONNECT_TIMEOUT, self.pool.close()).await.is_err() {
            tracing::warn!("stopping without waiting any longer for PostgreSQL");
        }
    }
}

impl PooledConnection<'_> {
    pub(crate) fn end<T>(
        mut self,
        outcome: Result<Result<T, StoreError>, Elapsed>,
    ) -> Result<T, StoreError> {
        let Ok(outcome) = outcome else {
            let cause = "PostgreSQL did not answer in time";
            return Err(self.postgres.overloaded("finish a statement", cause));
        };
        self.is_reusable = outcome.is_ok();
        self.postgres.successes.fetch_add(self.is_reusable.into(), Relaxed);
        outcome
    }
}

impl Drop for PooledConnection<'_> {
    fn drop(&mut self) {
        if !self.is_reusable {
            self.connection.close_on_drop();
        }
    }
}

/// sqlx holds an advisory lock meanwhile, so of nodes that start together one migrates, and the
/// others find it done. A node that hangs loses its session, and so the lock.
pub(crate) async fn migrate(db: &mut PgConnection) -> Result<(), StoreError> {
    let known = newest(&POSTGRES);
    sqlx::query("SET idle_session_timeout = '10s'").execute(&mut *db).await?;
    match POSTGRES.run_direct(None, db, false).await {
        Err(MigrateError::VersionMissing(found)) if found > known => {
            let newest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations");
            Err(StoreError::Newer { found: newest.fetch_one(db).await?, known })
        }
        migrated => Ok(migrated?),
    }
}
