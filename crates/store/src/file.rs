//! The SQLite file as a whole: its version, its integrity, and copies of it.

use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};

use crate::StoreError;
use crate::migrations::{SQLITE, newest};

/// Writes the database at `path`, as it is at one instant, to the new file `copy`. Others may go
/// on writing to it meanwhile. It is not migrated, so any version can be copied.
pub async fn snapshot(path: &Path, copy: &Path) -> Result<(), StoreError> {
    let mut connection = SqliteConnectOptions::new().filename(path).connect().await?;
    let copy = copy.as_os_str().as_encoded_bytes();
    let copied = sqlx::query("VACUUM INTO CAST($1 AS TEXT)").bind(copy);
    let copied = copied.execute(&mut connection).await;
    connection.close().await?;
    copied.map(drop).map_err(StoreError::from)
}

/// Reads the whole database at `path`, to see that it is intact and that this version can use it.
pub async fn check(path: &Path) -> Result<(), StoreError> {
    refuse_newer(path).await?;
    let mut connection = inspect(path).await?;
    let finding: String =
        sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&mut connection).await?;
    connection.close().await?;
    if finding == "ok" { Ok(()) } else { Err(StoreError::Damaged(finding)) }
}

/// Whether opening the database at `path` would migrate what an older version has made.
pub async fn is_outdated(path: &Path) -> Result<bool, StoreError> {
    Ok(path.exists() && version(path).await?.is_some_and(|found| found < newest(&SQLITE)))
}

pub(crate) async fn refuse_newer(path: &Path) -> Result<(), StoreError> {
    let known = newest(&SQLITE);
    match version(path).await? {
        Some(found) if found > known => Err(StoreError::Newer { found, known }),
        _ => Ok(()),
    }
}

/// The last migration that it has had. Changes nothing, whatever it finds.
async fn version(path: &Path) -> Result<Option<i64>, StoreError> {
    let mut connection = inspect(path).await?;
    let ledger = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'");
    let found = match ledger.fetch_optional(&mut connection).await? {
        Some(_) => {
            let newest = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations");
            newest.fetch_one(&mut connection).await?
        }
        None => None,
    };
    connection.close().await?;
    Ok(found)
}

async fn inspect(path: &Path) -> Result<SqliteConnection, sqlx::Error> {
    // Even a reader makes a write-ahead log where there is none. Without one, nobody is writing.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    let is_at_rest = !Path::new(&log).exists();
    SqliteConnectOptions::new().filename(path).read_only(true).immutable(is_at_rest).connect().await
}
