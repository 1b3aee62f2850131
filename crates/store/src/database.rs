//! One statement for both databases.

use std::sync::Arc;
use std::time::Duration;

use sqlx::SqlitePool;

use crate::StoreError;
use crate::postgres::Postgres;

#[derive(Clone, Debug)]
pub(crate) enum Database {
    Sqlite(SqlitePool),
    Postgres(Arc<Postgres>),
}

/// Runs `body` with `db` as a connection to the store's database. It is compiled once for each
/// driver, since sqlx's own `Any` copies every argument and row.
///
/// The body gives a `Result<_, StoreError>`, and may use `?` and `return`. A transaction in it must
/// start with a write: SQLite does not wait to turn a reader into a writer.
macro_rules! on_database {
    ($store:expr, |$db:ident| $body:expr) => {
        on_database!($store, within $crate::deadlines::DEADLINE, |$db| $body)
    };
    ($store:expr, within $deadline:expr, |$db:ident| $body:expr) => {
        match &$store.database {
            $crate::database::Database::Sqlite(pool) => {
                let mut connection = pool.acquire().await?;
                let $db = &mut *connection;
                $crate::database::fallible(async { $body }).await
            }
            $crate::database::Database::Postgres(postgres) => {
                on_pooled!(postgres, within $deadline, |$db| $body)
            }
        }
    };
}

/// The same for what only PostgreSQL does, with `db` as a `&mut PgConnection`.
macro_rules! on_postgres {
    ($store:expr, |$db:ident| $body:expr) => {{
        let $crate::database::Database::Postgres(postgres) = &$store.database else {
            return Err($crate::StoreError::NotPostgres);
        };
        on_pooled!(postgres, within $crate::deadlines::DEADLINE, |$db| $body)
    }};
}

/// Runs `body` on a connection from the pool of a [`Postgres`].
macro_rules! on_pooled {
    ($postgres:expr, within $deadline:expr, |$db:ident| $body:expr) => {{
        let mut pooled = $postgres.acquire().await?;
        let $db = &mut *pooled.connection;
        let work = $crate::database::fallible(async { $body });
        let outcome = tokio::time::timeout($deadline, work).await;
        pooled.end(outcome)
    }};
}

/// The database's clock in Unix milliseconds, as SQL for `concat!`.
macro_rules! now {
    () => {
        "CAST(unixepoch('subsec') * 1000 AS BIGINT)"
    };
}

/// A duration to add to that clock. No wait is near the cap, which keeps the sum from overflowing.
pub(crate) fn millis(time: Duration) -> i64 {
    time.as_millis().min(1 << 50) as i64
}

/// Names the error type of an `async` block.
pub(crate) fn fallible<T, F: Future<Output = Result<T, StoreError>>>(work: F) -> F {
    work
}
