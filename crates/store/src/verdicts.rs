//! Recording verdicts, and counting them.

use sqlx::Connection;

use crate::replays::searchable;
use crate::settlement::{Judgement, SettledBy, Standing, result_in};
use crate::{Store, StoreError};

/// Marks the match of the replay `$1`, unless it is marked already.
const MARK_CONFLICT: &str = concat!(
    "UPDATE settled_matches SET conflict_at = ",
    now!(),
    " WHERE match_id = (SELECT match_id FROM replays WHERE id = $1) AND conflict_at IS NULL"
);

impl Store {
    /// Records all that follows from a verdict, or nothing. False if the replay is gone, or another
    /// node was first.
    pub async fn judge_replay(&self, id: &str, judgement: &Judgement) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let mut transaction = db.begin().await?;
            // A contestable result is kept from the start, since its replay may be deleted before
            // the verdict comes that contradicts it.
            let claim = sqlx::query(
                "INSERT INTO settled_matches (match_id, replay_id, kept_result)
                 SELECT match_id, id, $3 FROM replays WHERE id = $1 AND $2 ON CONFLICT DO NOTHING",
            );
            let contestable = judgement.result.as_ref().filter(|_| judgement.is_contestable);
            let claim = claim.bind(id).bind(judgement.may_settle).bind(contestable);
            let is_first = claim.execute(&mut *transaction).await?.rows_affected() > 0;
            let read = sqlx::query_as::<_, (bool, bool, bool, Option<String>, Option<String>)>(
                "SELECT is_guest, has_webhook, verdict = $2 AND NOT awaits_module, replay_id,
                     kept_result
                 FROM replays LEFT JOIN settled_matches USING (match_id) WHERE id = $1",
            );
            let read = read.bind(id).bind(&judgement.verdict);
            let row = read.fetch_optional(&mut *transaction).await?;
            let Some((is_anonymous, has_webhook, is_repeat, settling_replay, kept_result)) = row
            else {
                transaction.rollback().await?;
                return Ok(false);
            };
            let settled_result = kept_result.as_ref().or(judgement.earlier_result.as_ref());
            let rival = settling_replay.as_ref().filter(|&it| judgement.may_settle && it != id);
            let rivals_result = match (rival, &kept_result) {
                (None, _) => None,
                (Some(_), Some(kept)) => Some(kept.clone()),
                // An older version settled the match, or the server's own log did.
                (Some(rival), None) => {
                    let read = sqlx::query_scalar::<_, Option<String>>(
                        "SELECT report FROM replays WHERE id = $1",
                    );
                    let report = read.bind(rival).fetch_optional(&mut *transaction).await?;
                    report.flatten().as_deref().and_then(result_in)
                }
            };
            let is_conflict = rivals_result.is_some() && rivals_result != judgement.result;
            let is_first_conflict = is_conflict && {
                let mark = sqlx::query(MARK_CONFLICT).bind(id);
                mark.execute(&mut *transaction).await?.rows_affected() > 0
            };
            let settled_by = match settling_replay {
                _ if is_first => SettledBy::ThisVerdict,
                Some(replay) if replay == id => SettledBy::earlier(settled_result, judgement),
                _ if is_first_conflict => SettledBy::Contradicted,
                _ => SettledBy::OtherOrNone,
            };
            let standing = Standing { settled_by, is_anonymous, has_webhook, is_repeat };

            let update = sqlx::query(concat!(
                "UPDATE replays SET report = $2, verdict = $3, game = $4, awaits_module = $5,
                     had_bundle = $6, settles = $7, is_stale = FALSE, leased_until = 0, judged_at = ",
                now!(),
                " WHERE id = $1 AND (report IS NULL OR is_stale AND $8)"
            ));
            let update = (update.bind(id).bind(&judgement.report).bind(&judgement.verdict))
                .bind(&judgement.game)
                .bind(judgement.awaits_module)
                .bind(judgement.had_bundle)
                .bind(standing.settles())
                .bind(judgement.replaces_report);
            if update.execute(&mut *transaction).await?.rows_affected() == 0 {
                transaction.rollback().await?;
                return Ok(false);
            }
            if settled_by == SettledBy::RefutedVerdict {
                let keep = sqlx::query(
                    "UPDATE settled_matches SET kept_result = $2
                     WHERE match_id = (SELECT match_id FROM replays WHERE id = $1)",
                );
                keep.bind(id).bind(settled_result).execute(&mut *transaction).await?;
            }
            for player in &judgement.players {
                let insert = sqlx::query(
                    "INSERT INTO replay_players (id, user_id) VALUES ($1, $2)
                     ON CONFLICT DO NOTHING",
                );
                insert.bind(id).bind(searchable(player)).execute(&mut *transaction).await?;
            }
            if standing.goes_to_webhook(judgement) {
                // An earlier verdict may be on its way. The count keeps its answer from being taken
                // for this one's.
                let insert = sqlx::query(concat!(
                    "INSERT INTO deliveries (id, failures, due_at) VALUES ($1, 0, ",
                    now!(),
                    ")
                     ON CONFLICT (id) DO UPDATE SET failures = deliveries.failures + 1"
                ));
                insert.bind(id).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        })
    }

    /// The result, as JSON, of a match whose settling replay has since got a report with another
    /// result or none. `None` for any other match, and once that replay is deleted.
    pub async fn kept_result(&self, match_id: &str) -> Result<Option<String>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar::<_, Option<String>>(
                "SELECT kept_result FROM settled_matches JOIN replays ON id = replay_id
                 WHERE settled_matches.match_id = $1 AND NOT settles",
            );
            Ok(query.bind(match_id).fetch_optional(db).await?.flatten())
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
