//! The hub's records: a name, a version and JSON text.

use std::sync::Arc;

use sqlx::{QueryBuilder, Sqlite};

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
        // PostgreSQL refuses an empty list.
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let mut query = with_names("SELECT name, version, data FROM records", names);
        let rows: Vec<(String, i32, String)> = query.build_query_as().fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(name, version, data)| (name, Record { version, data: data.into() }))
            .collect())
    }

    /// Writes each record, or deletes it for `None`. All of them reach the disk, or none does.
    pub async fn save_records(
        &self,
        changes: &[(Arc<str>, Option<Record>)],
        written_at: i64,
    ) -> Result<(), StoreError> {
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
        let mut transaction = self.pool.begin().await?;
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
    }

    /// Up to `limit` records last saved before `before`, oldest first, going on from `after`.
    pub async fn aged_records(
        &self,
        before: i64,
        after: Option<&AgedRecord>,
        limit: u32,
    ) -> Result<Vec<AgedRecord>, StoreError> {
        let rows: Vec<(String, i64, i64)> = sqlx::query_as(
            "SELECT name, written_at, octet_length(name) + octet_length(data) FROM records
             WHERE written_at < $1 AND (written_at, name) > ($2, $3)
             ORDER BY written_at, name LIMIT $4",
        )
        .bind(before)
        .bind(after.map_or(i64::MIN, |after| after.written_at))
        .bind(after.map_or("", |after| &after.name))
        .bind(i64::from(limit))
        .fetch_all(&self.pool)
        .await?;
        let aged = |(name, written_at, bytes): (_, _, i64)| AgedRecord {
            name,
            written_at,
            bytes: bytes.unsigned_abs(),
        };
        Ok(rows.into_iter().map(aged).collect())
    }

    /// Measures the whole table.
    pub async fn record_usage(&self) -> Result<RecordUsage, StoreError> {
        let (count, bytes): (i64, i64) = sqlx::query_as(
            "SELECT COUNT(*), COALESCE(SUM(octet_length(name) + octet_length(data)), 0)
             FROM records",
        )
        .fetch_one(&self.pool)
        .await?;
        Ok(RecordUsage { count: count.unsigned_abs(), bytes: bytes.unsigned_abs() })
    }
}

fn with_names(statement: &str, names: &[impl AsRef<str>]) -> QueryBuilder<Sqlite> {
    let mut query = QueryBuilder::new(statement);
    let mut list = query.push(" WHERE name IN (").separated(", ");
    for name in names {
        list.push_bind(name.as_ref());
    }
    query.push(")");
    query
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(version: i32, data: &str) -> Record {
        Record { version, data: data.into() }
    }

    #[tokio::test]
    async fn records_are_written_replaced_deleted_and_measured() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        assert_eq!(store.record_usage().await.unwrap(), RecordUsage { count: 0, bytes: 0 });

        let name = "é'); --";
        let first = [(name.into(), Some(record(0, "{}"))), ("b".into(), Some(record(1, "[]")))];
        store.save_records(&first, 1).await.unwrap();
        let second = [(name.into(), Some(record(1, "[1]"))), ("b".into(), None)];
        store.save_records(&second, 2).await.unwrap();

        let found = store.load_records(&[name.into(), "b".into(), "c".into()]).await.unwrap();
        assert_eq!(found, [(name.to_owned(), record(1, "[1]"))]);
        assert_eq!(store.load_records(&[]).await.unwrap(), []);
        assert_eq!(store.record_usage().await.unwrap(), RecordUsage { count: 1, bytes: 11 });
    }

    #[tokio::test]
    async fn aged_records_come_oldest_first_and_in_pages() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        for (name, at) in [("c", 1), ("b", 2), ("a", 2), ("d", 3)] {
            store.save_records(&[(name.into(), Some(record(1, "{}")))], at).await.unwrap();
        }
        let aged = |name: &str, written_at| AgedRecord { name: name.into(), written_at, bytes: 3 };
        let first = store.aged_records(3, None, 2).await.unwrap();
        assert_eq!(first, [aged("c", 1), aged("a", 2)]);
        assert_eq!(store.aged_records(3, first.last(), 2).await.unwrap(), [aged("b", 2)]);
    }
}
