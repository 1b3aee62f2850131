//! The hub's records: a name, a version and JSON text.

use std::sync::Arc;

use sqlx::{Connection, QueryBuilder};

use crate::deadlines::SCAN_DEADLINE;
use crate::{Store, StoreError};

/// The value of one record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Counts the writes since the record was created.
    pub version: i32,
    /// JSON text, shared so that a snapshot for saving copies nothing.
    pub data: Arc<str>,
}

/// How much all records take together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordUsage {
    /// How many records there are.
    pub count: u64,
    /// The length of their names and data.
    pub bytes: u64,
}

/// A record that has not been written for some time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgedRecord {
    /// Its name.
    pub name: String,
    /// When it was last saved, in milliseconds since 1970.
    pub written_at: i64,
    /// The length of its name and data.
    pub bytes: u64,
}

/// Rows in one statement. Each statement is a round trip to the database's thread or server.
const ROWS_PER_STATEMENT: usize = 64;

impl Store {
    /// Those of the named records that exist, in no particular order.
    pub async fn load_records(
        &self,
        names: &[String],
    ) -> Result<Vec<(String, Record)>, StoreError> {
        on_database!(self, |db| {
            // PostgreSQL refuses an empty list.
            if names.is_empty() {
                return Ok(Vec::new());
            }
            let mut query = with_names("SELECT name, version, data FROM records", names);
            let rows: Vec<(String, i32, String)> = query.build_query_as().fetch_all(db).await?;
            Ok(rows
                .into_iter()
                .map(|(name, version, data)| (name, Record { version, data: data.into() }))
                .collect())
        })
    }

    /// Writes each record, or deletes it for `None`. All of them reach the disk, or none does.
    pub async fn save_records(
        &self,
        changes: &[(Arc<str>, Option<Record>)],
        written_at: i64,
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            if changes.is_empty() {
                return Ok(());
            }
            let (mut written, mut deleted) = (Vec::new(), Vec::new());
            for (name, record) in changes {
                match record {
                    Some(record) => written.push((&**name, record)),
                    None => deleted.push(&**name),
                }
            }
            let mut transaction = db.begin().await?;
            for names in deleted.chunks(ROWS_PER_STATEMENT) {
                let mut query = with_names("DELETE FROM records", names);
                query.build().execute(&mut *transaction).await?;
            }
            for rows in written.chunks(ROWS_PER_STATEMENT) {
                let mut query =
                    QueryBuilder::new("INSERT INTO records (name, version, written_at, data) ");
                query.push_values(rows, |mut row, (name, record)| {
                    row.push_bind(*name).push_bind(record.version);
                    row.push_bind(written_at).push_bind(&*record.data);
                });
                query.push(
                    " ON CONFLICT (name) DO UPDATE SET version = excluded.version,
                      written_at = excluded.written_at, data = excluded.data",
                );
                query.build().execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
    }

    /// Up to `limit` records last saved before `before`, oldest first, going on from `after`.
    pub async fn aged_records(
        &self,
        before: i64,
        after: Option<&AgedRecord>,
        limit: u32,
    ) -> Result<Vec<AgedRecord>, StoreError> {
        on_database!(self, |db| {
            let rows: Vec<(String, i64, i64)> = sqlx::query_as(
                "SELECT name, written_at, CAST(octet_length(name) + octet_length(data) AS BIGINT)
                 FROM records WHERE written_at < $1 AND (written_at, name) > ($2, $3)
                 ORDER BY written_at, name LIMIT $4",
            )
            .bind(before)
            .bind(after.map_or(i64::MIN, |after| after.written_at))
            .bind(after.map_or("", |after| &after.name))
            .bind(i64::from(limit))
            .fetch_all(db)
            .await?;
            let aged = |(name, written_at, bytes): (_, _, i64)| AgedRecord {
                name,
                written_at,
                bytes: bytes.unsigned_abs(),
            };
            Ok(rows.into_iter().map(aged).collect())
        })
    }

    /// Measures the whole table.
    pub async fn record_usage(&self) -> Result<RecordUsage, StoreError> {
        on_database!(self, within SCAN_DEADLINE, |db| {
            let (count, bytes): (i64, i64) = sqlx::query_as(
                "SELECT COUNT(*), COALESCE(SUM(octet_length(name) + octet_length(data)), 0)
                 FROM records",
            )
            .fetch_one(db)
            .await?;
            Ok(RecordUsage { count: count.unsigned_abs(), bytes: bytes.unsigned_abs() })
        })
    }
}

fn with_names<Db>(statement: &str, names: &[impl AsRef<str>]) -> QueryBuilder<Db>
where
    Db: sqlx::Database,
    for<'a> &'a str: sqlx::Encode<'a, Db> + sqlx::Type<Db>,
{
    let mut query = QueryBuilder::new(statement);
    let mut list = query.push(" WHERE name IN (").separated(", ");
    for name in names {
        list.push_bind(name.as_ref());
    }
    query.push(")");
    query
}
