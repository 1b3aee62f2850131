//! The queue of replays that wait for a verdict, and of verdicts that wait for the webhook.

use sqlx::Connection;

use crate::postgres::SCAN_DEADLINE;
use crate::replays::searchable;
use crate::{Store, StoreError};

/// A replay without a report.
#[derive(Debug)]
pub struct WaitingReplay {
    /// The hash of its values.
    pub id: String,
    /// Whether this server issued its header.
    pub is_own: bool,
    /// The file.
    pub log: Vec<u8>,
}

/// What the verifier found.
#[derive(Debug, Default)]
pub struct Judgement {
    /// Its JSON.
    pub report: String,
    /// The verdict in that.
    pub verdict: String,
    /// The module or script.
    pub game: Option<String>,
    /// The users by whom it can be found.
    pub players: Vec<String>,
    /// Whether it settles its match, should no other replay have done so.
    pub may_settle: bool,
    /// Whether it is to be verified again when its module is added.
    pub awaits_module: bool,
    /// When the webhook is to hear of it. It hears of a guest's replay only if that settles.
    pub deliver_at: Option<i64>,
}

impl Store {
    /// The next replay in the guests' queue, or in the other. It is the smallest, so that a few
    /// long uploads cannot hold up many ordinary ones.
    pub async fn next_waiting_replay(
        &self,
        of_guests: bool,
    ) -> Result<Option<WaitingReplay>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as(
                "SELECT id, is_own, log FROM replays JOIN replay_logs USING (id) WHERE id = (
                     SELECT id FROM replays WHERE report IS NULL AND is_guest = $1
                     ORDER BY size, uploaded_at LIMIT 1
                 )",
            );
            let row = query.bind(of_guests).fetch_optional(db).await?;
            Ok(row.map(|(id, is_own, log)| WaitingReplay { id, is_own, log }))
        })
    }

    /// Records all that follows from a verdict, or nothing.
    pub async fn judge_replay(&self, id: &str, judgement: &Judgement) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let Judgement { report, verdict, game, players, may_settle, awaits_module, deliver_at } =
                judgement;
            let update = sqlx::query_scalar::<_, bool>(
                "UPDATE replays SET report = $2, verdict = $3, game = $4, awaits_module = $5,
                     settles = settles OR $6 AND NOT EXISTS (
                         SELECT 1 FROM replays AS other
                         WHERE other.match_id = replays.match_id AND other.settles
                     )
                 WHERE id = $1 RETURNING settles OR NOT is_guest",
            );
            let update = update.bind(id).bind(report).bind(verdict).bind(game);
            let update = update.bind(awaits_module).bind(may_settle);
            let mut transaction = db.begin().await?;
            // It may have been deleted meanwhile.
            let Some(is_news) = update.fetch_optional(&mut *transaction).await? else {
                return Ok(());
            };
            for player in players {
                let insert = sqlx::query(
                    "INSERT INTO replay_players (id, user_id) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                );
                insert.bind(id).bind(searchable(player)).execute(&mut *transaction).await?;
            }
            if let Some(due_at) = deliver_at.filter(|_| is_news) {
                let insert = sqlx::query(
                    "INSERT INTO deliveries (id, failures, due_at) VALUES ($1, 0, $2)
                     ON CONFLICT DO NOTHING",
                );
                insert.bind(id).bind(due_at).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        })
    }

    /// Queues the replays again whose modules were missing, and have been added since.
    pub async fn requeue_replays_of_added_games(&self) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "UPDATE replays SET report = NULL, verdict = 'pending', awaits_module = FALSE
                 WHERE awaits_module AND game IN (SELECT module FROM games)",
            );
            query.execute(db).await?;
            Ok(())
        })
    }

    /// How many replays have each verdict, `pending` among them.
    pub async fn count_verdicts(&self) -> Result<Vec<(String, u64)>, StoreError> {
        on_database!(self, within SCAN_DEADLINE, |db| {
            let query = sqlx::query_as::<_, (String, i64)>(
                "SELECT verdict, COUNT(*) FROM replays GROUP BY verdict",
            );
            let rows = query.fetch_all(db).await?;
            Ok(rows.into_iter().map(|(verdict, count)| (verdict, count.unsigned_abs())).collect())
        })
    }

    /// Up to `limit` replays whose verdicts are due for the webhook at `now`, with how often each
    /// has failed.
    pub async fn due_deliveries(
        &self,
        now: i64,
        limit: u32,
    ) -> Result<Vec<(String, i64)>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as(
                "SELECT id, failures FROM deliveries WHERE due_at <= $1 ORDER BY due_at LIMIT $2",
            );
            Ok(query.bind(now).bind(i64::from(limit)).fetch_all(db).await?)
        })
    }

    /// Notes that the webhook has accepted a verdict.
    pub async fn finish_delivery(&self, id: &str) -> Result<(), StoreError> {
        on_database!(self, |db| {
            sqlx::query("DELETE FROM deliveries WHERE id = $1").bind(id).execute(db).await?;
            Ok(())
        })
    }

    /// Notes that it has not, and when to try again.
    pub async fn postpone_delivery(&self, id: &str, due_at: i64) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "UPDATE deliveries SET failures = failures + 1, due_at = $2 WHERE id = $1",
            );
            query.bind(id).bind(due_at).execute(db).await?;
            Ok(())
        })
    }

    /// Makes every delivery due at `now` at the latest.
    pub async fn hasten_deliveries(&self, now: i64) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query("UPDATE deliveries SET due_at = $1 WHERE due_at > $1");
            query.bind(now).execute(db).await?;
            Ok(())
        })
    }

    /// How many verdicts the webhook has yet to accept.
    pub async fn count_deliveries(&self) -> Result<u64, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM deliveries");
            Ok(query.fetch_one(db).await?.unsigned_abs())
        })
    }
}
