//! The matches whose outcome a ladder waits for.

use sqlx::{Connection, QueryBuilder};

use super::ROWS_PER_STATEMENT;
use crate::{Store, StoreError};

/// A ladder's match that is over, and has no entry yet.
#[derive(Debug)]
pub struct EndedLadderMatch {
    /// Its id.
    pub match_id: String,
    /// The JSON that it was booked with.
    pub body: String,
    /// How it ended.
    pub outcome: LadderOutcome,
}

/// How a ladder's match ended.
#[derive(Debug, PartialEq, Eq)]
pub enum LadderOutcome {
    /// A replay settled it, and was played again. This is its report, as JSON.
    Played(String),
    /// Its booking ran out.
    NoShow,
    /// Its booking was cancelled.
    Cancelled,
}

impl Store {
    /// Notes matches of a ladder, each as its id and some JSON.
    pub async fn add_ladder_bookings(
        &self,
        ladder: &str,
        matches: &[(String, String)],
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            for matches in matches.chunks(ROWS_PER_STATEMENT) {
                let mut query = QueryBuilder::new(
                    "INSERT INTO ladder_bookings (match_id, ladder, body, booked_at) ",
                );
                query.push_values(matches, |mut row, (match_id, body)| {
                    row.push_bind(match_id).push_bind(ladder).push_bind(body).push(now!());
                });
                query.push(" ON CONFLICT DO NOTHING").build().execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
    }

    /// Up to `limit` of them that are over, in the order in which they ended.
    pub async fn ended_ladder_matches(
        &self,
        ladder: &str,
        limit: u32,
    ) -> Result<Vec<EndedLadderMatch>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (String, String, Option<String>, Option<String>)>(
                "SELECT waiting.match_id, waiting.body, replays.report, bookings.state
                 FROM ladder_bookings AS waiting
                 LEFT JOIN settled_matches ON settled_matches.match_id = waiting.match_id
                 LEFT JOIN replays ON replays.id = settled_matches.replay_id
                     AND replays.verdict IN ('verified', 'diverged')
                 LEFT JOIN bookings ON bookings.match_id = waiting.match_id
                 WHERE waiting.ladder = $1
                     AND (replays.id IS NOT NULL OR bookings.state IN ('no-show', 'cancelled'))
                 ORDER BY COALESCE(replays.uploaded_at, bookings.closed_at), waiting.match_id
                 LIMIT $2",
            );
            let rows = query.bind(ladder).bind(i64::from(limit)).fetch_all(db).await?;
            let ended = rows.into_iter().map(|(match_id, body, report, state)| {
                let outcome = match (report, state.as_deref()) {
                    (Some(report), _) => LadderOutcome::Played(report),
                    (None, Some("no-show")) => LadderOutcome::NoShow,
                    (None, _) => LadderOutcome::Cancelled,
                };
                EndedLadderMatch { match_id, body, outcome }
            });
            Ok(ended.collect())
        })
    }

    /// Stops waiting for a match that will have no entry.
    pub async fn delete_ladder_booking(&self, match_id: &str) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let delete = sqlx::query("DELETE FROM ladder_bookings WHERE match_id = $1");
            delete.bind(match_id).execute(db).await?;
            Ok(())
        })
    }

    /// Stops waiting for the matches that were booked before `time`, and gives their ids.
    pub async fn expire_ladder_bookings(
        &self,
        ladder: &str,
        time: i64,
    ) -> Result<Vec<String>, StoreError> {
        on_database!(self, |db| {
            let delete = sqlx::query_scalar(
                "DELETE FROM ladder_bookings WHERE ladder = $1 AND booked_at < $2
                 RETURNING match_id",
            );
            Ok(delete.bind(ladder).bind(time).fetch_all(db).await?)
        })
    }
}
