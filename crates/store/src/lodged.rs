//! The checkpoints that the players of `mesh` matches have lodged.

use std::time::Duration;

use sqlx::QueryBuilder;

use crate::database::millis;
use crate::{Store, StoreError};

/// Far below either database's limit on parameters.
const ROWS_PER_STATEMENT: usize = 256;
/// What a row and its index entries take besides its JSON.
const ROW_OVERHEAD_BYTES: usize = 200;

/// What one player has lodged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LodgedRow {
    /// The match.
    pub match_id: String,
    /// The player's number in it.
    pub occupant: i64,
    /// Where it sits.
    pub seat: i64,
    /// `playing`, `ended`, `left` or `silent`.
    pub status: String,
    /// The tick at which it was last heard.
    pub heard_tick: Option<i64>,
    /// Who it is, as JSON.
    pub player: String,
    /// Its latest checkpoint, as JSON.
    pub latest: Option<String>,
    /// Its checkpoint for the last tick at which all lodged the same.
    pub agreed: Option<String>,
}

impl LodgedRow {
    fn bytes(&self) -> i64 {
        let checkpoints: usize = self.latest.iter().chain(&self.agreed).map(String::len).sum();
        (ROW_OVERHEAD_BYTES + self.player.len() + checkpoints) as i64
    }
}

type Columns = (i64, i64, String, Option<i64>, String, Option<String>, Option<String>, i64);

impl Store {
    /// Adds or updates rows, of which no two may be for one player. What a row lacks stays as it
    /// was, since it may come from a server that has only just taken the match over.
    pub async fn save_lodged(&self, rows: &[LodgedRow]) -> Result<(), StoreError> {
        on_database!(self, |db| {
            for rows in rows.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new(
                    "INSERT INTO lodged_checkpoints AS kept (match_id, occupant, seat, status,
                         heard_tick, bytes, player, latest, agreed, written_at) ",
                );
                query.push_values(rows, |mut values, row| {
                    values.push_bind(&row.match_id).push_bind(row.occupant).push_bind(row.seat);
                    values.push_bind(&row.status).push_bind(row.heard_tick).push_bind(row.bytes());
                    values.push_bind(&row.player).push_bind(&row.latest).push_bind(&row.agreed);
                    values.push(now!());
                });
                query.push(
                    " ON CONFLICT (match_id, occupant) DO UPDATE SET
                      status = CASE WHEN excluded.latest IS NULL AND kept.status IN ('ended', 'left')
                          THEN kept.status ELSE excluded.status END,
                      heard_tick = COALESCE(excluded.heard_tick, kept.heard_tick),
                      bytes = CASE WHEN excluded.bytes > kept.bytes
                          THEN excluded.bytes ELSE kept.bytes END,
                      latest = COALESCE(excluded.latest, kept.latest),
                      agreed = COALESCE(excluded.agreed, kept.agreed),
                      written_at = excluded.written_at",
                );
                query.build().execute(&mut *db).await?;
            }
            Ok(())
        })
    }

    /// A match's rows by rising occupant, each with the time since it was written.
    pub async fn lodged(&self, match_id: &str) -> Result<Vec<(LodgedRow, Duration)>, StoreError> {
        let rows = on_database!(self, |db| {
            let query = sqlx::query_as::<_, Columns>(concat!(
                "SELECT occupant, seat, status, heard_tick, player, latest, agreed, ",
                now!(),
                " - written_at FROM lodged_checkpoints WHERE match_id = $1 ORDER BY occupant"
            ));
            Ok(query.bind(match_id).fetch_all(db).await?)
        })?;
        let row = |(occupant, seat, status, heard_tick, player, latest, agreed, age): Columns| {
            let match_id = match_id.to_owned();
            let row =
                LodgedRow { match_id, occupant, seat, status, heard_tick, player, latest, agreed };
            (row, Duration::from_millis(age.max(0).unsigned_abs()))
        };
        Ok(rows.into_iter().map(row).collect())
    }

    /// Deletes the rows that are older than `lifetime`, and the oldest of those past `max_bytes`.
    pub async fn prune_lodged(&self, lifetime: Duration, max_bytes: i64) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(concat!(
                "DELETE FROM lodged_checkpoints WHERE written_at < ",
                now!(),
                " - $1 OR written_at <= (SELECT MAX(written_at) FROM (
                     SELECT written_at, SUM(bytes) OVER (ORDER BY written_at DESC) AS total
                     FROM lodged_checkpoints) AS newest_first WHERE total > $2)"
            ));
            query.bind(millis(lifetime)).bind(max_bytes).execute(db).await?;
            Ok(())
        })
    }
}
