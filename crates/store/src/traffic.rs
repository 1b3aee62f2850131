//! What the relay has sent in each month.

use crate::{Store, StoreError};

impl Store {
    /// The month's bytes. It writes nothing, so that a server with a full disk still starts.
    pub async fn relay_traffic(&self, month: &str) -> Result<u64, StoreError> {
        let query = sqlx::query_scalar("SELECT bytes FROM relay_traffic WHERE month = $1");
        Ok(query.bind(month).fetch_optional(&self.pool).await?.map_or(0, i64::unsigned_abs))
    }

    /// Adds to the month's bytes, and returns their total.
    pub async fn add_relay_traffic(&self, month: &str, bytes: u64) -> Result<u64, StoreError> {
        let query = sqlx::query_scalar::<_, i64>(
            "INSERT INTO relay_traffic (month, bytes) VALUES ($1, $2)
             ON CONFLICT (month) DO UPDATE SET bytes = relay_traffic.bytes + excluded.bytes
             RETURNING bytes",
        );
        let query = query.bind(month).bind(i64::try_from(bytes).unwrap_or(i64::MAX));
        // SQLite hands out the row before it commits, and the commit may still fail.
        let mut transaction = self.pool.begin().await?;
        let total = query.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(total.unsigned_abs())
    }
}
