//! Uploaded replays, and the verifier's reports on them.

use crate::{Store, StoreError};

/// What is known of a replay, without its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplayEntry {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names.
    pub match_id: String,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// The verifier's JSON, once there is one.
    pub report: Option<String>,
}

type Row = (String, String, i64, Option<String>);

impl From<Row> for ReplayEntry {
    fn from((id, match_id, uploaded_at, report): Row) -> Self {
        Self { id, match_id, uploaded_at, report }
    }
}

impl Store {
    /// Stores a replay. Returns false, and changes nothing, if its id is there already.
    pub async fn insert_replay(&self, entry: &ReplayEntry, log: &[u8]) -> Result<bool, StoreError> {
        let insert = sqlx::query(
            "INSERT INTO replays (id, match_id, uploaded_at, size, report)
             VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
        );
        let insert = insert.bind(&entry.id).bind(&entry.match_id).bind(entry.uploaded_at);
        let insert = insert.bind(log.len() as i64).bind(&entry.report);
        let mut transaction = self.pool.begin().await?;
        if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let insert = sqlx::query("INSERT INTO replay_logs (id, log) VALUES ($1, $2)");
        insert.bind(&entry.id).bind(log).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// The replay with this id.
    pub async fn replay(&self, id: &str) -> Result<Option<ReplayEntry>, StoreError> {
        let query = sqlx::query_as::<_, Row>(
            "SELECT id, match_id, uploaded_at, report FROM replays WHERE id = $1",
        );
        Ok(query.bind(id).fetch_optional(&self.pool).await?.map(Into::into))
    }

    /// Its log.
    pub async fn replay_log(&self, id: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let query = sqlx::query_scalar("SELECT log FROM replay_logs WHERE id = $1");
        Ok(query.bind(id).fetch_optional(&self.pool).await?)
    }

    /// Up to `limit` replays, newest first, starting after `previous`.
    pub async fn replays(
        &self,
        previous: Option<&ReplayEntry>,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        let query = sqlx::query_as::<_, Row>(
            "SELECT id, match_id, uploaded_at, report FROM replays WHERE (uploaded_at, id) < ($1, $2)
             ORDER BY uploaded_at DESC, id DESC LIMIT $3",
        );
        let (time, id) = previous.map_or((i64::MAX, ""), |entry| (entry.uploaded_at, &entry.id));
        let rows = query.bind(time).bind(id).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// The id and log of a replay that has no report. It is the smallest, so that a few long
    /// uploads cannot hold up many ordinary ones.
    pub async fn next_unverified_replay(&self) -> Result<Option<(String, Vec<u8>)>, StoreError> {
        let query = sqlx::query_as(
            "SELECT id, log FROM replay_logs
             WHERE id = (SELECT id FROM replays WHERE report IS NULL ORDER BY size LIMIT 1)",
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Records the verifier's report.
    pub async fn set_replay_report(&self, id: &str, report: &str) -> Result<(), StoreError> {
        let query = sqlx::query("UPDATE replays SET report = $2 WHERE id = $1");
        query.bind(id).bind(report).execute(&self.pool).await?;
        Ok(())
    }

    /// The size of all logs together.
    pub async fn replay_bytes(&self) -> Result<u64, StoreError> {
        let query = "SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM replays";
        Ok(sqlx::query_scalar::<_, i64>(query).fetch_one(&self.pool).await?.unsigned_abs())
    }
}
