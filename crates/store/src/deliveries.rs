//! The queue of verdicts that wait for the webhook. Its times go by the database's clock. An id in it
//! is that of a replay, or that of a match that was a no-show.

use std::time::Duration;

use crate::database::millis;
use crate::{Store, StoreError};

impl Store {
    /// Up to `limit` replays whose verdicts are due for the webhook, with how often each has
    /// failed. On PostgreSQL nobody else gets them for the time of `lease`.
    pub async fn take_due_deliveries(
        &self,
        limit: u32,
        lease: Duration,
    ) -> Result<Vec<(String, i64)>, StoreError> {
        on_database!(self, |db| {
            let query = if self.is_postgres() {
                // As an array the choice is made once. A join may make it again, and pass the
                // limit.
                let take = sqlx::query_as(concat!(
                    "UPDATE deliveries SET leased_until = $1 + ",
                    now!(),
                    " WHERE id = ANY (ARRAY (
                         SELECT id FROM deliveries
                         WHERE ",
                    is_past!("due_at"),
                    " AND ",
                    is_past!("leased_until"),
                    "
                         ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED
                     )) RETURNING id, failures"
                ));
                take.bind(millis(lease))
            } else {
                sqlx::query_as(concat!(
                    "SELECT id, failures FROM deliveries WHERE ",
                    is_past!("due_at"),
                    "
                     ORDER BY due_at LIMIT $1"
                ))
            };
            Ok(query.bind(i64::from(limit)).fetch_all(db).await?)
        })
    }

    /// Notes that the webhook has accepted a verdict, which was taken with this count of
    /// `failures`. A newer verdict on the replay has raised the count, and so stays due.
    pub async fn finish_delivery(&self, id: &str, failures: i64) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query("DELETE FROM deliveries WHERE id = $1 AND failures = $2");
            query.bind(id).bind(failures).execute(db).await?;
            Ok(())
        })
    }

    /// Notes that it has not, and how long to wait before the next try.
    pub async fn postpone_delivery(&self, id: &str, wait: Duration) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(concat!(
                "UPDATE deliveries SET failures = failures + 1, leased_until = 0,
                     due_at = $2 + ",
                now!(),
                " WHERE id = $1"
            ));
            query.bind(id).bind(millis(wait)).execute(db).await?;
            Ok(())
        })
    }

    /// Makes every delivery due now at the latest.
    pub async fn make_deliveries_due(&self) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query =
                concat!("UPDATE deliveries SET due_at = ", now!(), " WHERE due_at > ", now!());
            sqlx::query(query).execute(db).await?;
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
