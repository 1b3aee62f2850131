//! Replays: storing, finding and deleting them.

use sqlx::{Connection, QueryBuilder};

use crate::postgres::SCAN_DEADLINE;
use crate::{Store, StoreError};

const SELECT_ENTRIES: &str = "SELECT id, match_id, uploaded_at, report, settles FROM replays";
/// PostgreSQL refuses an entry of an index from 2,704 bytes on.
const MAX_SEARCHABLE_BYTES: usize = 2048;

/// What is known of a replay, without its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplayEntry {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// The verifier's JSON, once there is one.
    pub report: Option<String>,
    /// Whether it gave its match the result.
    pub settles: bool,
}

/// A replay to store. It has no report yet.
#[derive(Debug)]
pub struct NewReplay {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// Whether this server issued its header.
    pub is_own: bool,
    /// Whether any stranger could have made it.
    pub is_guest: bool,
    /// The file.
    pub log: Vec<u8>,
}

/// Which replays to list. What is `None` does not narrow the list.
#[derive(Debug, Default)]
pub struct ReplayFilter {
    /// The module or script.
    pub game: Option<String>,
    /// The id of a user in one of the seats.
    pub player: Option<String>,
    /// The verdict, or `pending`.
    pub verdict: Option<String>,
    /// Uploaded at this time or later.
    pub since: Option<i64>,
    /// Uploaded before this time.
    pub until: Option<i64>,
    /// The time and id of the last replay on the page before.
    pub after: Option<(i64, String)>,
}

/// How much some replays take.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayUsage {
    /// How many there are.
    pub count: u64,
    /// The size of their logs.
    pub bytes: u64,
}

type EntryRow = (String, String, i64, Option<String>, bool);

impl From<EntryRow> for ReplayEntry {
    fn from((id, match_id, uploaded_at, report, settles): EntryRow) -> Self {
        Self { id, match_id, uploaded_at, report, settles }
    }
}

impl Store {
    /// Stores a replay. Returns false, and changes nothing, if its id is there already.
    pub async fn insert_replay(&self, replay: &NewReplay) -> Result<bool, StoreError> {
        self.store_replay(replay, false).await
    }

    pub(crate) async fn store_replay(
        &self,
        replay: &NewReplay,
        replaces_live_log: bool,
    ) -> Result<bool, StoreError> {
        let NewReplay { id, match_id, uploaded_at, is_own, is_guest, log } = replay;
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            if replaces_live_log {
                let delete = sqlx::query("DELETE FROM live_logs WHERE match_id = $1");
                delete.bind(match_id).execute(&mut *transaction).await?;
            }
            let insert = sqlx::query(
                "INSERT INTO replays (id, match_id, uploaded_at, size, is_own, is_guest)
                 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO NOTHING",
            );
            let insert = insert.bind(id).bind(match_id).bind(uploaded_at);
            let insert = insert.bind(log.len() as i64).bind(is_own).bind(is_guest);
            let is_new = insert.execute(&mut *transaction).await?.rows_affected() > 0;
            if is_new {
                let insert = sqlx::query("INSERT INTO replay_logs (id, log) VALUES ($1, $2)");
                insert.bind(id).bind(log).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(is_new)
        })
    }

    /// The replay with this id.
    pub async fn replay(&self, id: &str) -> Result<Option<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, EntryRow>(
                "SELECT id, match_id, uploaded_at, report, settles FROM replays WHERE id = $1",
            );
            Ok(query.bind(id).fetch_optional(db).await?.map(ReplayEntry::from))
        })
    }

    /// Its log.
    pub async fn replay_log(&self, id: &str) -> Result<Option<Vec<u8>>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar("SELECT log FROM replay_logs WHERE id = $1");
            Ok(query.bind(id).fetch_optional(db).await?)
        })
    }

    /// Up to `limit` of the replays of a match that this server issued: the one that settled it
    /// first, those of guests last, and otherwise as they came.
    pub async fn own_replays_of(
        &self,
        match_id: &str,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let mut query = QueryBuilder::new(SELECT_ENTRIES);
            query.push(" WHERE is_own AND match_id = ").push_bind(match_id);
            query.push(" ORDER BY settles DESC, is_guest, uploaded_at, id LIMIT ");
            query.push_bind(i64::from(limit));
            let rows = query.build_query_as::<EntryRow>().fetch_all(db).await?;
            Ok(rows.into_iter().map(ReplayEntry::from).collect())
        })
    }

    /// How many replays of that match are not guests'.
    pub async fn count_kept_replays_of(&self, match_id: &str) -> Result<u64, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar::<_, i64>(
                "SELECT COUNT(*) FROM replays WHERE match_id = $1 AND is_own AND NOT is_guest",
            );
            Ok(query.bind(match_id).fetch_one(db).await?.unsigned_abs())
        })
    }

    /// Up to `limit` replays, newest first.
    pub async fn replays(
        &self,
        filter: &ReplayFilter,
        limit: u32,
    ) -> Result<Vec<ReplayEntry>, StoreError> {
        on_database!(self, |db| {
            let mut query = QueryBuilder::new(SELECT_ENTRIES);
            query.push(" WHERE uploaded_at >= ").push_bind(filter.since.unwrap_or(i64::MIN));
            query.push(" AND uploaded_at < ").push_bind(filter.until.unwrap_or(i64::MAX));
            if let Some((time, id)) = &filter.after {
                query.push(" AND (uploaded_at, id) < (").push_bind(time);
                query.push(", ").push_bind(searchable(id)).push(")");
            }
            if let Some(game) = &filter.game {
                query.push(" AND game = ").push_bind(searchable(game));
            }
            if let Some(verdict) = &filter.verdict {
                query.push(" AND verdict = ").push_bind(searchable(verdict));
            }
            if let Some(player) = &filter.player {
                query.push(" AND id IN (SELECT id FROM replay_players WHERE user_id = ");
                query.push_bind(searchable(player)).push(")");
            }
            query.push(" ORDER BY uploaded_at DESC, id DESC LIMIT ").push_bind(i64::from(limit));
            let rows = query.build_query_as::<EntryRow>().fetch_all(db).await?;
            Ok(rows.into_iter().map(ReplayEntry::from).collect())
        })
    }

    /// Deletes a replay, and returns the size of its log and whether it was a guest's.
    pub async fn delete_replay(&self, id: &str) -> Result<Option<(u64, bool)>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (i64, bool)>(
                "DELETE FROM replays WHERE id = $1 RETURNING size, is_guest",
            );
            // SQLite hands out the row before it commits, and the commit may still fail.
            let mut transaction = db.begin().await?;
            let deleted = query.bind(id).fetch_optional(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(deleted.map(|(size, is_guest)| (size.unsigned_abs(), is_guest)))
        })
    }

    /// Up to `limit` replays from before `time` that have their reports. With `spare_undelivered`,
    /// none whose verdict the webhook has yet to accept.
    pub async fn replays_before(
        &self,
        time: i64,
        spare_undelivered: bool,
        limit: u32,
    ) -> Result<Vec<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar(
                "SELECT id FROM replays WHERE uploaded_at < $1 AND report IS NOT NULL
                 AND NOT ($2 AND id IN (SELECT id FROM deliveries)) LIMIT $3",
            );
            let query = query.bind(time).bind(spare_undelivered).bind(i64::from(limit));
            Ok(query.fetch_all(db).await?)
        })
    }

    /// What the replays of guests take, or what the others do.
    pub async fn replay_usage(&self, of_guests: bool) -> Result<ReplayUsage, StoreError> {
        on_database!(self, within SCAN_DEADLINE, |db| {
            let query = sqlx::query_as::<_, (i64, i64)>(
                "SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM replays
                 WHERE is_guest = $1",
            );
            let (count, bytes) = query.bind(of_guests).fetch_one(db).await?;
            Ok(ReplayUsage { count: count.unsigned_abs(), bytes: bytes.unsigned_abs() })
        })
    }
}

/// A stranger's text as it is stored in an index, and looked for there. PostgreSQL takes no NUL.
pub(crate) fn searchable(text: &str) -> String {
    let text = text.replace('\0', "\u{fffd}");
    text[..text.floor_char_boundary(MAX_SEARCHABLE_BYTES)].to_owned()
}
