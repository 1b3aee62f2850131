//! Storing and deleting replays, with the count of what they take.

use sqlx::Connection;

use crate::cluster::END_MATCH;
use crate::deadlines::SCAN_DEADLINE;
use crate::{Store, StoreError, Token};

/// What a replay counts for beside its log: its report, and its rows.
pub const REPLAY_OVERHEAD_BYTES: u64 = 4096;

const READ_USAGE: &str = "SELECT bytes, guest_bytes FROM replay_usage";
/// It also locks the count until the transaction ends, so it comes as late as it can.
const ADD_USAGE: &str = "INSERT INTO replay_usage (id, bytes, guest_bytes) VALUES (1, $1, $2)
    ON CONFLICT (id) DO UPDATE SET bytes = replay_usage.bytes + excluded.bytes,
        guest_bytes = replay_usage.guest_bytes + excluded.guest_bytes
    RETURNING bytes, guest_bytes";
const MEASURE_USAGE: &str = "SELECT CAST(COALESCE(SUM(size + $1), 0) AS BIGINT),
    CAST(COALESCE(SUM(size + $1) FILTER (WHERE is_guest), 0) AS BIGINT) FROM replays";

/// A replay to store. It has no report yet.
#[derive(Debug)]
pub struct NewReplay {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// The module or script that its header names.
    pub game: Option<String>,
    /// In Unix milliseconds.
    pub uploaded_at: i64,
    /// Whether this server issued its header.
    pub is_own: bool,
    /// Whether anybody could have made it, without a seat in its match. The column is `is_guest`.
    pub is_anonymous: bool,
    /// Whether its verdict may go to a webhook, whichever node verifies it.
    pub has_webhook: bool,
    /// The file.
    pub log: Vec<u8>,
}

/// What an upload must fit into.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// For all replays.
    pub bytes: u64,
    /// For anonymous uploads.
    pub anonymous_bytes: u64,
    /// Past this many replays of one match, further ones count as anonymous uploads.
    pub max_per_match: u64,
}

/// What became of an upload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intake {
    /// It was stored.
    Stored,
    /// It was there already.
    Known,
    /// There is no room.
    Full,
    /// There is no room for anonymous uploads.
    AnonymousFull,
}

impl Quota {
    /// Admits every replay.
    pub const UNLIMITED: Self =
        Self { bytes: u64::MAX, anonymous_bytes: u64::MAX, max_per_match: u64::MAX };

    /// The usage includes the replay.
    fn judge(&self, (bytes, anonymous_bytes): (i64, i64), is_anonymous: bool) -> Intake {
        if unsigned(bytes) > self.bytes {
            Intake::Full
        } else if is_anonymous && unsigned(anonymous_bytes) > self.anonymous_bytes {
            Intake::AnonymousFull
        } else {
            Intake::Stored
        }
    }
}

/// What a log of this size adds to both counts.
fn cost(size: i64, is_anonymous: bool) -> (i64, i64) {
    let bytes = size + REPLAY_OVERHEAD_BYTES as i64;
    (bytes, if is_anonymous { bytes } else { 0 })
}

fn unsigned(bytes: i64) -> u64 {
    bytes.try_into().unwrap_or(0)
}

impl Store {
    /// Stores a replay if it is new and fits. Otherwise nothing changes.
    pub async fn insert_replay(
        &self,
        replay: &NewReplay,
        quota: Quota,
    ) -> Result<Intake, StoreError> {
        self.store_replay(replay, quota, false, None).await
    }

    pub(crate) async fn store_replay(
        &self,
        replay: &NewReplay,
        quota: Quota,
        replaces_live_log: bool,
        lease: Option<Token>,
    ) -> Result<Intake, StoreError> {
        let NewReplay { id, match_id, game, uploaded_at, is_own, is_anonymous, has_webhook, log } =
            replay;
        let size = log.len() as i64;
        let (bytes, anonymous_bytes) = cost(size, *is_anonymous);
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            let db = &mut *transaction;
            if let Some(lease) = lease {
                let end = sqlx::query(END_MATCH).bind(match_id).bind(lease.0).bind(id);
                if end.execute(&mut *db).await?.rows_affected() == 0 {
                    return Err(StoreError::Fenced);
                }
            }
            if replaces_live_log {
                let delete = sqlx::query("DELETE FROM live_logs WHERE match_id = $1");
                delete.bind(match_id).execute(&mut *db).await?;
            }
            let insert = sqlx::query(
                "INSERT INTO replays
                     (id, match_id, uploaded_at, size, is_own, is_guest, has_webhook, game)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO NOTHING",
            );
            let insert = insert.bind(id).bind(match_id).bind(uploaded_at).bind(size);
            let insert = insert.bind(is_own).bind(is_anonymous).bind(has_webhook).bind(game);
            if insert.execute(&mut *db).await?.rows_affected() == 0 {
                transaction.commit().await?;
                return Ok(Intake::Known);
            }

            // Checking first avoids writing a log that would be rolled back.
            let used = sqlx::query_as(READ_USAGE).fetch_optional(&mut *db).await?;
            let used: (i64, i64) = used.unwrap_or_default();
            let mut intake = quota.judge((used.0 + bytes, used.1 + anonymous_bytes), *is_anonymous);
            if intake == Intake::Stored {
                let insert = sqlx::query("INSERT INTO replay_logs (id, log) VALUES ($1, $2)");
                insert.bind(id).bind(log).execute(&mut *db).await?;
                let add = sqlx::query_as(ADD_USAGE).bind(bytes).bind(anonymous_bytes);
                intake = quota.judge(add.fetch_one(&mut *db).await?, *is_anonymous);
            }
            if intake == Intake::Stored && *is_own && !is_anonymous {
                let demote = sqlx::query(
                    "UPDATE replays SET is_guest = TRUE WHERE id = $1 AND $3 < (
                         SELECT COUNT(*) FROM replays WHERE match_id = $2 AND is_own AND NOT is_guest
                     )",
                );
                let max_per_match = i64::try_from(quota.max_per_match).unwrap_or(i64::MAX);
                let demoted =
                    demote.bind(id).bind(match_id).bind(max_per_match).execute(&mut *db).await?;
                if demoted.rows_affected() > 0 {
                    let add = sqlx::query_as(ADD_USAGE).bind(0_i64).bind(bytes);
                    intake = quota.judge(add.fetch_one(&mut *db).await?, true);
                }
            }
            match intake {
                Intake::Stored => transaction.commit().await?,
                _ => transaction.rollback().await?,
            }
            Ok(intake)
        })
    }

    /// Deletes a replay. False if there is none with this id.
    pub async fn delete_replay(&self, id: &str) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            let delete =
                sqlx::query_as("DELETE FROM replays WHERE id = $1 RETURNING size, is_guest");
            let deleted = delete.bind(id).fetch_optional(&mut *transaction).await?;
            if let Some((size, is_anonymous)) = deleted {
                let (bytes, anonymous_bytes) = cost(size, is_anonymous);
                let add = sqlx::query(ADD_USAGE).bind(-bytes).bind(-anonymous_bytes);
                add.execute(&mut *transaction).await?;
                let undelivered = sqlx::query("DELETE FROM deliveries WHERE id = $1");
                undelivered.bind(id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(deleted.is_some())
        })
    }

    /// What all replays count for against the quota.
    pub async fn replay_bytes(&self) -> Result<u64, StoreError> {
        on_database!(self, |db| {
            let used = sqlx::query_as::<_, (i64, i64)>(READ_USAGE).fetch_optional(db).await?;
            Ok(used.map_or(0, |(bytes, _)| unsigned(bytes)))
        })
    }

    /// Counts replays that an older version stored, and forgets those that were deleted by hand.
    /// A count that is right is not written, so that a server with a full disk still starts.
    pub async fn recount_replays(&self) -> Result<(), StoreError> {
        let overhead = REPLAY_OVERHEAD_BYTES as i64;
        on_database!(self, within SCAN_DEADLINE, |db| {
            // One statement, and so one instant.
            let compare = format!(
                "SELECT * FROM ({MEASURE_USAGE}) AS measured LEFT JOIN ({READ_USAGE}) AS counted ON TRUE"
            );
            let compare = sqlx::query_as(sqlx::AssertSqlSafe(compare)).bind(overhead);
            let found: (i64, i64, Option<i64>, Option<i64>) = compare.fetch_one(&mut *db).await?;
            if (found.0, found.1) == (found.2.unwrap_or(0), found.3.unwrap_or(0)) {
                return Ok(());
            }
            let mut transaction = db.begin().await?;
            let lock = sqlx::query_as(ADD_USAGE).bind(0_i64).bind(0_i64);
            let counted: (i64, i64) = lock.fetch_one(&mut *transaction).await?;
            let measure = sqlx::query_as(MEASURE_USAGE).bind(overhead);
            let measured: (i64, i64) = measure.fetch_one(&mut *transaction).await?;
            let add = sqlx::query(ADD_USAGE).bind(measured.0 - counted.0);
            add.bind(measured.1 - counted.1).execute(&mut *transaction).await?;
            Ok(transaction.commit().await?)
        })
    }
}
