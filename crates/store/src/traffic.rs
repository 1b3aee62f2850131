//! What the relay has sent in each month, and on each day.

use sqlx::Connection;

use crate::{Store, StoreError};

impl Store {
    /// The month's bytes. It writes nothing, so that a server with a full disk still starts.
    pub async fn relay_traffic(&self, month: &str) -> Result<u64, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar("SELECT bytes FROM relay_traffic WHERE month = $1");
            Ok(query.bind(month).fetch_optional(db).await?.map_or(0, i64::unsigned_abs))
        })
    }

    /// The month's days that had traffic, in order, as in `("2026-01-31", bytes)`.
    pub async fn relay_traffic_by_day(
        &self,
        month: &str,
    ) -> Result<Vec<(String, u64)>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as::<_, (String, i64)>(
                "SELECT day, bytes FROM relay_traffic_days WHERE day BETWEEN $1 AND $2 ORDER BY day",
            );
            let query = query.bind(format!("{month}-01")).bind(format!("{month}-31"));
            let days = query.fetch_all(db).await?;
            Ok(days.into_iter().map(|(day, bytes)| (day, bytes.unsigned_abs())).collect())
        })
    }

    /// Adds to the bytes of a day of the month, and returns the month's total.
    pub async fn add_relay_traffic(
        &self,
        month: &str,
        day: u8,
        bytes: u64,
    ) -> Result<u64, StoreError> {
        on_database!(self, |db| {
            let bytes = i64::try_from(bytes).unwrap_or(i64::MAX);
            let to_month = sqlx::query_scalar::<_, i64>(
                "INSERT INTO relay_traffic (month, bytes) VALUES ($1, $2)
                 ON CONFLICT (month) DO UPDATE SET bytes = relay_traffic.bytes + excluded.bytes
                 RETURNING bytes",
            );
            let to_day = sqlx::query(
                "INSERT INTO relay_traffic_days (day, bytes) VALUES ($1, $2)
                 ON CONFLICT (day) DO UPDATE SET bytes = relay_traffic_days.bytes + excluded.bytes",
            );
            let mut transaction = db.begin().await?;
            let total = to_month.bind(month).bind(bytes).fetch_one(&mut *transaction).await?;
            to_day.bind(format!("{month}-{day:02}")).bind(bytes).execute(&mut *transaction).await?;
            transaction.commit().await?;
            Ok(total.unsigned_abs())
        })
    }
}
