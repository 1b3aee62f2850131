//! Records in a cluster, where several nodes write them. A row's lock puts its versions in order.

use std::collections::HashMap;

use sqlx::{Connection, PgConnection};

use crate::{AgedRecord, Record, Store, StoreError};

/// A record as a cluster stores it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordRow {
    /// Tells the record from earlier ones of the same name. It is the column `life`.
    pub incarnation: i64,
    /// The record's value.
    pub record: Record,
}

/// Records by name, with `None` for one that does not exist.
pub type RecordRows = HashMap<String, Option<RecordRow>>;

/// What to do with records that are locked.
pub enum Decision<T> {
    /// Read these too, without locking them, and ask again.
    Read(Vec<String>),
    /// Make these changes to locked records, and commit.
    Write(RecordRows, T),
}

const READ: &str = "SELECT name, life, version, data FROM records WHERE name = ANY($1)";
/// Every transaction takes its locks in one order, so that none waits for one that waits for it.
const LOCK: &str =
    "SELECT name, life, version, data FROM records WHERE name = ANY($1) ORDER BY name FOR UPDATE";
/// Lifetimes go by the database's clock, since those of the nodes may differ.
const CREATE: &str = concat!(
    "INSERT INTO records (name, life, version, data, written_at) SELECT *, ",
    now!(),
    " FROM unnest($1::TEXT[], $2::BIGINT[], $3::INTEGER[], $4::TEXT[]) ORDER BY 1
    ON CONFLICT (name) DO NOTHING"
);
/// Unlike an UPDATE with a join, it uses the index whatever the planner believes of the table.
const REPLACE: &str = concat!(
    "INSERT INTO records (name, life, version, data, written_at) SELECT *, ",
    now!(),
    " FROM unnest($1::TEXT[], $2::BIGINT[], $3::INTEGER[], $4::TEXT[])
    ON CONFLICT (name) DO UPDATE SET life = excluded.life, version = excluded.version,
    data = excluded.data, written_at = excluded.written_at"
);

impl Store {
    /// The named records as they were last committed.
    pub async fn load_record_rows(&self, names: &[String]) -> Result<RecordRows, StoreError> {
        on_postgres!(self, |db| select(db, READ, names).await)
    }

    /// Locks the named records, and commits what `decide` makes of them. A record that does not
    /// exist has no lock, so if another node creates it meanwhile, the transaction starts over.
    pub async fn change_records<T>(
        &self,
        names: &[String],
        mut decide: impl FnMut(&RecordRows) -> Decision<T>,
    ) -> Result<T, StoreError> {
        on_postgres!(self, |db| loop {
            let mut transaction = db.begin().await?;
            let mut found = select(&mut transaction, LOCK, names).await?;
            let (changes, outcome) = loop {
                match decide(&found) {
                    Decision::Read(more) => {
                        found.extend(select(&mut transaction, READ, &more).await?);
                    }
                    Decision::Write(changes, outcome) => break (changes, outcome),
                }
            };
            if write(&mut transaction, &found, &changes).await? {
                transaction.commit().await?;
                return Ok(outcome);
            }
            transaction.rollback().await?;
        })
    }

    /// Deletes those of the records that have not been written since, and returns their names.
    pub async fn expire_records(&self, aged: &[AgedRecord]) -> Result<Vec<String>, StoreError> {
        let names: Vec<_> = aged.iter().map(|aged| aged.name.as_str()).collect();
        let Some(latest) = aged.iter().map(|aged| aged.written_at).max() else {
            return Ok(Vec::new());
        };
        on_postgres!(self, |db| {
            let expired = sqlx::query_scalar(
                "DELETE FROM records WHERE name = ANY(ARRAY(SELECT name FROM records
                 WHERE name = ANY($1) AND written_at <= $2 ORDER BY name FOR UPDATE)) RETURNING name",
            );
            Ok(expired.bind(&names).bind(latest).fetch_all(db).await?)
        })
    }
}

async fn select(
    db: &mut PgConnection,
    statement: &'static str,
    names: &[String],
) -> Result<RecordRows, StoreError> {
    let rows: Vec<(String, i64, i32, String)> =
        sqlx::query_as(statement).bind(names).fetch_all(db).await?;
    let found = rows.into_iter().map(|(name, incarnation, version, data)| {
        (name, Some(RecordRow { incarnation, record: Record { version, data: data.into() } }))
    });
    Ok(names.iter().map(|name| (name.clone(), None)).chain(found).collect())
}

/// Returns false if another node has created one of the new records. Those are written first, since
/// only they can wait for a lock.
async fn write(
    db: &mut PgConnection,
    found: &RecordRows,
    changes: &RecordRows,
) -> Result<bool, StoreError> {
    let existed = |name: &str| found.get(name).is_some_and(Option::is_some);
    for (statement, exists) in [(CREATE, false), (REPLACE, true)] {
        let (names, incarnations, versions, data): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = changes
            .iter()
            .filter(|(name, _)| existed(name) == exists)
            .filter_map(|(name, row)| Some((name.as_str(), row.as_ref()?)))
            .map(|(name, row)| (name, row.incarnation, row.record.version, &*row.record.data))
            .collect();
        if !names.is_empty() {
            let query =
                sqlx::query(statement).bind(&names).bind(incarnations).bind(versions).bind(data);
            if query.execute(&mut *db).await?.rows_affected() < names.len() as u64 {
                return Ok(false);
            }
        }
    }
    let deleted = changes.iter().filter(|(name, row)| row.is_none() && existed(name));
    let deleted: Vec<_> = deleted.map(|(name, _)| name.as_str()).collect();
    if !deleted.is_empty() {
        sqlx::query("DELETE FROM records WHERE name = ANY($1)").bind(deleted).execute(db).await?;
    }
    Ok(true)
}
