//! Keeps a server that takes itself for the only one from sharing PostgreSQL with any other.
//!
//! It is an advisory lock, which ends with its connection as the lock on a data folder ends with
//! its process.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::time::{sleep, timeout};

use crate::database::{Database, newest};
use crate::postgres::{self, DEADLINE};
use crate::{DatabaseUrl, Store, StoreError};

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// PostgreSQL notices in 11 s that a machine is gone, and the lock waits for one that is stopping.
const SESSION: &str = "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2;
    SET tcp_keepalives_count = 3; SET tcp_user_timeout = 11000; SET lock_timeout = '2s'";
const LOCK_NOT_AVAILABLE: &str = "55P03";

impl Store {
    /// Whether [`Store::connect`] would migrate the database beneath a server of an older version.
    pub async fn has_older_server(url: &DatabaseUrl) -> Result<bool, StoreError> {
        let mut db = postgres::connect(&url.options).await?;
        let is_occupied = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
                 WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (1, 1, 2)
                     AND datname = current_database())",
        );
        let is_outdated = sqlx::query_scalar("SELECT MAX(version) < $1 FROM _sqlx_migrations");
        let has_older = is_occupied.fetch_one(&mut db).await?
            && is_outdated.bind(newest(&postgres::MIGRATIONS)).fetch_one(&mut db).await?;
        db.close().await?;
        Ok(has_older)
    }

    /// Enters the database as a server, for as long as the runtime runs. False if there is another,
    /// and either of them `is_alone`.
    pub async fn occupy(&self, is_alone: bool) -> Result<bool, StoreError> {
        let Database::Postgres(postgres) = &self.database else { return Ok(true) };
        let options = postgres.pool.connect_options();
        let mut held = lock(&options, is_alone).await?;
        if held.is_none() {
            return Ok(false);
        }
        tokio::spawn(async move {
            loop {
                sleep(CHECK_INTERVAL).await;
                let Some(db) = &mut held else {
                    held = lock(&options, is_alone).await.ok().flatten();
                    continue;
                };
                if !matches!(timeout(DEADLINE, db.ping()).await, Ok(Ok(()))) {
                    held = None;
                }
            }
        });
        Ok(true)
    }
}

async fn lock(
    options: &PgConnectOptions,
    is_alone: bool,
) -> Result<Option<PgConnection>, StoreError> {
    let mut db = postgres::connect(options).await?;
    // Locks with two keys are apart from those with one, which the rest of the store takes.
    let lock = match is_alone {
        true => "SELECT pg_advisory_lock(1, 1)",
        false => "SELECT pg_advisory_lock_shared(1, 1)",
    };
    let locked = timeout(DEADLINE, async {
        sqlx::raw_sql(SESSION).execute(&mut db).await?;
        sqlx::query(lock).execute(&mut db).await
    });
    match locked.await.map_err(|_| StoreError::Away)? {
        Ok(_) => Ok(Some(db)),
        Err(sqlx::Error::Database(error))
            if error.code().as_deref() == Some(LOCK_NOT_AVAILABLE) =>
        {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}
