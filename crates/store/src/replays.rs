//! Replays, and the verifier's reports on them.

use sqlx::{Sqlite, Transaction};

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

/// A replay to store. It has no report yet.
#[derive(Debug)]
pub struct NewReplay<'a> {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names.
    pub match_id: String,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// Whether this server issued its header.
    pub is_own: bool,
    /// Orders the replays of one match, the lowest first.
    pub standing: i16,
    /// The file.
    pub log: &'a [u8],
}

impl NewReplay<'_> {
    /// False if its id is there already.
    pub(crate) async fn insert(
        &self,
        transaction: &mut Transaction<'_, Sqlite>,
    ) -> Result<bool, StoreError> {
        let insert = sqlx::query(
            "INSERT INTO replays (id, match_id, uploaded_at, size, is_own, standing)
             VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING",
        );
        let insert = insert.bind(&self.id).bind(&self.match_id).bind(self.uploaded_at);
        let insert = insert.bind(self.log.len() as i64).bind(self.is_own).bind(self.standing);
        if insert.execute(&mut **transaction).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let insert = sqlx::query("INSERT INTO replay_logs (id, log) VALUES ($1, $2)");
        insert.bind(&self.id).bind(self.log).execute(&mut **transaction).await?;
        Ok(true)
    }
}

type Row = (String, String, i64, Option<String>);

impl From<Row> for ReplayEntry {
    fn from((id, match_id, uploaded_at, report): Row) -> Self {
        Self { id, match_id, uploaded_at, report }
    }
}

impl Store {
    /// Stores a replay. Returns false, and changes nothing, if its id is there already.
    pub async fn insert_replay(&self, replay: &NewReplay<'_>) -> Result<bool, StoreError> {
        let mut transaction = self.pool.begin().await?;
        let is_new = replay.insert(&mut transaction).await?;
        transaction.commit().await?;
        Ok(is_new)
    }

    /// Up to `limit` of a match's replays that this server issued, by standing and then by size.
    pub async fn own_replays_of(
        &self,
        match_id: &str,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        let query = sqlx::query_as::<_, Row>(
            "SELECT id, match_id, uploaded_at, report FROM replays WHERE match_id = $1 AND is_own
             ORDER BY standing, size DESC, id LIMIT $2",
        );
        let rows = query.bind(match_id).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(Into::into).collect())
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

    /// Records the verifier's report, and the standing that follows from it.
    pub async fn set_replay_report(
        &self,
        id: &str,
        report: &str,
        standing: i16,
    ) -> Result<(), StoreError> {
        let query = sqlx::query("UPDATE replays SET report = $2, standing = $3 WHERE id = $1");
        query.bind(id).bind(report).bind(standing).execute(&self.pool).await?;
        Ok(())
    }

    /// The size of all logs together.
    pub async fn replay_bytes(&self) -> Result<u64, StoreError> {
        let query = "SELECT CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM replays";
        Ok(sqlx::query_scalar::<_, i64>(query).fetch_one(&self.pool).await?.unsigned_abs())
    }
}
