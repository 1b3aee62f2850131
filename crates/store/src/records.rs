//! The hub's records: a name, a version and JSON text.

use std::sync::Arc;

use sqlx::QueryBuilder;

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
        let mut query =
            QueryBuilder::new("SELECT name, version, data FROM records WHERE name IN (");
        let mut list = query.separated(", ");
        for name in names {
            list.push_bind(name);
        }
        query.push(")");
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
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        for (name, record) in changes {
            let query = match record {
                Some(record) => sqlx::query(
                    "INSERT INTO records (name, version, data) VALUES ($1, $2, $3)
                     ON CONFLICT (name)
                     DO UPDATE SET version = excluded.version, data = excluded.data",
                )
                .bind(&**name)
                .bind(record.version)
                .bind(&*record.data),
                None => sqlx::query("DELETE FROM records WHERE name = $1").bind(&**name),
            };
            query.execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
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
        store.save_records(&first).await.unwrap();
        let second = [(name.into(), Some(record(1, "[1]"))), ("b".into(), None)];
        store.save_records(&second).await.unwrap();

        let found = store.load_records(&[name.into(), "b".into(), "c".into()]).await.unwrap();
        assert_eq!(found, [(name.to_owned(), record(1, "[1]"))]);
        assert_eq!(store.load_records(&[]).await.unwrap(), []);
        assert_eq!(store.record_usage().await.unwrap(), RecordUsage { count: 1, bytes: 11 });
    }
}
