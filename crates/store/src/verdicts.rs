//! The queue of replays that wait for a verdict.
//!
//! On PostgreSQL a node leases a replay while it verifies. The lease only saves work: every node
//! would come to the same verdict, so the first that is recorded stands, whoever held the lease.

use std::time::Duration;

use sqlx::Connection;

use crate::database::millis;
use crate::replays::searchable;
use crate::settlement::{Judgement, SettledBy, Standing};
use crate::{Store, StoreError};

/// A replay without a report.
#[derive(Debug)]
pub struct WaitingReplay {
    /// The hash of its values.
    pub id: String,
    /// The match that its header names. Empty for a plain log.
    pub match_id: String,
    /// Whether this server issued its header.
    pub is_own: bool,
}

impl Store {
    /// The next replay in the queue of `anonymous` uploads, or in the other. It is the smallest, so
    /// that a few long uploads cannot hold up many ordinary ones.
    ///
    /// On PostgreSQL nobody else gets it for the time of `lease`. SQLite has one server and writes
    /// no lease, so there a queue can have only one worker.
    pub async fn take_waiting_replay(
        &self,
        anonymous: bool,
        lease: Duration,
    ) -> Result<Option<WaitingReplay>, StoreError> {
        on_database!(self, |db| {
            let query = if self.is_postgres() {
                let take = sqlx::query_as(concat!(
                    "UPDATE replays SET leased_until = $1 + ",
                    now!(),
                    " WHERE id = (
                         SELECT id FROM replays
                         WHERE report IS NULL AND is_guest = $2 AND ",
                    is_past!("leased_until"),
                    "
                         ORDER BY size, uploaded_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
                     ) RETURNING id, match_id, is_own"
                ));
                take.bind(millis(lease))
            } else {
                sqlx::query_as(
                    "SELECT id, match_id, is_own FROM replays
                     WHERE report IS NULL AND is_guest = $1 ORDER BY size, uploaded_at LIMIT 1",
                )
            };
            let row = query.bind(anonymous).fetch_optional(db).await?;
            Ok(row.map(|(id, match_id, is_own)| WaitingReplay { id, match_id, is_own }))
        })
    }

    /// Keeps other nodes from a replay for the time of `lease`, from now.
    pub async fn extend_replay_lease(&self, id: &str, lease: Duration) -> Result<(), StoreError> {
        if !self.is_postgres() {
            return Ok(());
        }
        on_postgres!(self, |db| {
            let query = sqlx::query(concat!(
                "UPDATE replays SET leased_until = $2 + ",
                now!(),
                "
                 WHERE id = $1 AND report IS NULL"
            ));
            query.bind(id).bind(millis(lease)).execute(db).await?;
            Ok(())
        })
    }

    /// Records all that follows from a verdict, or nothing. False if the replay is gone, or another
    /// node was first.
    pub async fn judge_replay(&self, id: &str, judgement: &Judgement) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            let claim = sqlx::query(
                "INSERT INTO settled_matches (match_id, replay_id)
                 SELECT match_id, id FROM replays WHERE id = $1 AND $2 ON CONFLICT DO NOTHING",
            );
            let claim = claim.bind(id).bind(judgement.may_settle);
            let is_first = claim.execute(&mut *transaction).await?.rows_affected() > 0;
            let read = sqlx::query_as::<_, (bool, bool, Option<String>)>(
                "SELECT is_guest, has_webhook, replay_id
                 FROM replays LEFT JOIN settled_matches USING (match_id) WHERE id = $1",
            );
            let row = read.bind(id).fetch_optional(&mut *transaction).await?;
            let Some((is_anonymous, has_webhook, settling_replay)) = row else {
                transaction.rollback().await?;
                return Ok(false);
            };
            let settled_by = match settling_replay {
                _ if is_first => SettledBy::ThisVerdict,
                Some(replay) if replay == id => SettledBy::EarlierVerdict,
                _ => SettledBy::OtherOrNone,
            };
            let standing = Standing { settled_by, is_anonymous, has_webhook };

            let update = sqlx::query(
                "UPDATE replays SET report = $2, verdict = $3, game = $4, awaits_module = $5,
                     settles = $6, leased_until = 0
                 WHERE id = $1 AND report IS NULL",
            );
            let update = (update.bind(id).bind(&judgement.report).bind(&judgement.verdict))
                .bind(&judgement.game)
                .bind(judgement.awaits_module)
                .bind(standing.settles());
            if update.execute(&mut *transaction).await?.rows_affected() == 0 {
                transaction.rollback().await?;
                return Ok(false);
            }
            for player in &judgement.players {
                let insert = sqlx::query(
                    "INSERT INTO replay_players (id, user_id) VALUES ($1, $2)
                     ON CONFLICT DO NOTHING",
                );
                insert.bind(id).bind(searchable(player)).execute(&mut *transaction).await?;
            }
            if standing.goes_to_webhook(judgement) {
                let insert = sqlx::query(concat!(
                    "INSERT INTO deliveries (id, failures, due_at) VALUES ($1, 0, ",
                    now!(),
                    ")
                     ON CONFLICT DO NOTHING"
                ));
                insert.bind(id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        })
    }

    /// Queues the replays again whose modules were missing, and have been added since or are
    /// `built_in`. During an upgrade, a node may have lacked one that this node has.
    pub async fn requeue_replays_of_added_games(
        &self,
        built_in: &[String],
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let mut query = sqlx::QueryBuilder::new(
                "UPDATE replays SET report = NULL, verdict = 'pending', awaits_module = FALSE
                 WHERE awaits_module AND game IN (SELECT module FROM games",
            );
            for module in built_in {
                query.push(" UNION ALL SELECT ").push_bind(module);
            }
            query.push(")").build().execute(db).await?;
            Ok(())
        })
    }

    /// How many replays have each verdict, `pending` among them.
    pub async fn count_verdicts(&self) -> Result<Vec<(String, u64)>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (String, i64)>(
                "SELECT verdict, COUNT(*) FROM replays GROUP BY verdict ORDER BY verdict",
            );
            let rows = query.fetch_all(db).await?;
            Ok(rows.into_iter().map(|(verdict, count)| (verdict, count.unsigned_abs())).collect())
        })
    }
}
