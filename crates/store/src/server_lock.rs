//! Keeps a single server from sharing PostgreSQL with any other server.
//!
//! A single server holds an advisory lock, and the nodes of a cluster share it. The lock ends with
//! its connection, as in a restart of PostgreSQL. The server then leaves the database alone until
//! it has the lock again. If somebody else has it, or has had it meanwhile, the server is evicted:
//! what it keeps in memory may be outdated.

use std::future::pending;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use sqlx::{Connection, PgConnection, Row};
use tickseal_tasks::Supervisor;
use tokio::time::{sleep, timeout};

use crate::connect::connect;
use crate::database::Database;
use crate::deadlines::DEADLINE;
use crate::log::log_failure;
use crate::migrations::{POSTGRES, newest};
use crate::postgres::{Access, Postgres};
use crate::{DatabaseUrl, Store, StoreError};

const CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// PostgreSQL notices in 11 s that a machine is gone, and the lock waits for one that is stopping.
const SESSION: &str = "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 11000; SET lock_timeout = '2s';
    SET default_transaction_isolation = 'read committed'";
const LOCK_NOT_AVAILABLE: &str = "55P03";

/// Selects from the sessions that hold a lock with two keys in this database. The key `(1, 1)` is
/// the server's lock, and `(2, id)` marks the session of one process. The rest of the store takes
/// locks with one key, which are apart from these.
macro_rules! from_held_locks {
    () => {
        " FROM pg_locks JOIN pg_database d ON d.oid = database
          WHERE locktype = 'advisory' AND objsubid = 2 AND granted AND datname = current_database() "
    };
}

impl Store {
    /// Whether [`Store::connect`] would migrate the database beneath a server of an older version.
    pub async fn has_older_server(url: &DatabaseUrl) -> Result<bool, StoreError> {
        let mut db = connect(url).await?;
        // Not prepared, since it is not yet known whether a pooler would lose the statements.
        let holders =
            sqlx::raw_sql(concat!("SELECT", from_held_locks!(), "AND (classid, objid) = (1, 1)"));
        let mut has_older = false;
        if !holders.fetch_all(&mut db).await?.is_empty() {
            let version = sqlx::raw_sql("SELECT MAX(version) FROM _sqlx_migrations");
            let version: i64 = version.fetch_one(&mut db).await?.try_get(0)?;
            has_older = version < newest(&POSTGRES);
        }
        db.close().await?;
        Ok(has_older)
    }

    /// Takes the server's lock, and holds it until this server stops or is [`Store::evicted`].
    /// False if another server has the lock, and either of the two is a single server.
    pub async fn lock_as_server(
        &self,
        is_single: bool,
        supervisor: &Supervisor,
    ) -> Result<bool, StoreError> {
        let Database::Postgres(postgres) = &self.database else { return Ok(true) };
        let id = (RandomState::new().hash_one(()) >> 33) as i32;
        let lock = ServerLock { postgres: postgres.clone(), id, is_single };
        let entered =
            timeout(DEADLINE, lock.acquire()).await.map_err(|_| StoreError::Unreachable)?;
        let Some(db) = entered? else { return Ok(false) };
        supervisor.spawn("database lock", async move {
            lock.hold(db).await;
            // Eviction is no failure of this task: the server learns of it from `evicted`.
            pending().await
        });
        Ok(true)
    }

    /// Returns once another server has taken the database. This one can no longer use it, and must
    /// stop.
    pub async fn evicted(&self) {
        let Database::Postgres(postgres) = &self.database else { return pending().await };
        postgres.wait_for(Access::Evicted).await;
    }
}

struct ServerLock {
    postgres: Arc<Postgres>,
    id: i32,
    is_single: bool,
}

impl ServerLock {
    /// What the row `server` of the table `chores` says while nobody else has had the lock.
    fn name(&self) -> String {
        if self.is_single { format!("single {}", self.id) } else { "cluster".into() }
    }

    /// Gives the connection that holds the lock, or `None` if another server has it.
    async fn acquire(&self) -> Result<Option<PgConnection>, StoreError> {
        let mut db = connect(&self.postgres.url).await?;
        if !self.lock(&mut db).await? {
            return Ok(None);
        }
        let register = sqlx::query(
            "INSERT INTO chores (name, holder, leased_until) VALUES ('server', $1, 0)
             ON CONFLICT (name) DO UPDATE SET holder = excluded.holder",
        );
        register.bind(self.name()).execute(&mut db).await?;
        Ok(Some(db))
    }

    async fn hold(self, mut db: PgConnection) {
        loop {
            let cause = loop {
                sleep(CHECK_INTERVAL).await;
                match timeout(DEADLINE, db.ping()).await {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => break error.into(),
                    Err(_) => break StoreError::Unreachable,
                }
            };
            self.postgres.access.send_replace(Access::Suspended);
            drop(db);
            tracing::warn!("lost the lock on the database ({cause}), and will take it again");
            db = loop {
                match timeout(DEADLINE, self.reacquire())
                    .await
                    .unwrap_or(Err(StoreError::Unreachable))
                {
                    Ok(Some(db)) => break db,
                    Ok(None) => {
                        self.postgres.access.send_replace(Access::Evicted);
                        return;
                    }
                    Err(error) => log_failure("lock the database", error.to_string()),
                }
                sleep(CHECK_INTERVAL).await;
            };
            self.postgres.access.send_replace(Access::Allowed);
        }
    }

    /// As [`Self::acquire`], but also `None` if another server has come and gone.
    async fn reacquire(&self) -> Result<Option<PgConnection>, StoreError> {
        let mut db = connect(&self.postgres.url).await?;
        // After a fault of the network, PostgreSQL may not know that the old session is over.
        let end_old_session = sqlx::query_scalar::<_, bool>(concat!(
            "SELECT pg_terminate_backend(pid, 3000)",
            from_held_locks!(),
            "AND classid = 2 AND objid::BIGINT = $1"
        ));
        if end_old_session.bind(self.id).fetch_all(&mut db).await?.contains(&false) {
            return Err(StoreError::Unreachable);
        }
        if !self.lock(&mut db).await? {
            // A node also waits in vain behind a single server that is about to be refused.
            let holders = sqlx::query(concat!(
                "SELECT",
                from_held_locks!(),
                "AND (classid, objid) = (1, 1) AND ($1 OR mode = 'ExclusiveLock')"
            ));
            let other = holders.bind(self.is_single).fetch_optional(&mut db).await?;
            return if other.is_some() { Ok(None) } else { Err(StoreError::Unreachable) };
        }
        // A write, so that it fails on a standby, whose locks keep nobody out.
        let confirm =
            sqlx::query("UPDATE chores SET holder = $1 WHERE name = 'server' AND holder = $1");
        let is_unchanged = confirm.bind(self.name()).execute(&mut db).await?.rows_affected() > 0;
        Ok(is_unchanged.then_some(db))
    }

    async fn lock(&self, db: &mut PgConnection) -> Result<bool, StoreError> {
        sqlx::raw_sql(SESSION).execute(&mut *db).await?;
        let mark = sqlx::query("SELECT pg_advisory_lock_shared(2, $1)");
        mark.bind(self.id).execute(&mut *db).await?;
        let lock = match self.is_single {
            true => "SELECT pg_advisory_lock(1, 1)",
            false => "SELECT pg_advisory_lock_shared(1, 1)",
        };
        match sqlx::query(lock).execute(db).await {
            Ok(_) => Ok(true),
            Err(sqlx::Error::Database(error))
                if error.code().as_deref() == Some(LOCK_NOT_AVAILABLE) =>
            {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }
}
