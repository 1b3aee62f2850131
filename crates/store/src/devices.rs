//! The devices that have logged in before.

use crate::{Store, StoreError};

impl Store {
    /// Whether [`Self::add_device`] has been called for this id, and it is not forgotten yet.
    pub async fn knows_device(&self, user: &str) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query("SELECT 1 FROM devices WHERE user_id = $1");
            Ok(query.bind(user).fetch_optional(db).await?.is_some())
        })
    }

    /// Remembers a device, and forgets all but the `max_kept` newest. Devices that are added at the
    /// same moment may share a number, and are then forgotten together.
    pub async fn add_device(&self, user: &str, max_kept: u32) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let insert = sqlx::query_scalar::<_, i64>(
                "INSERT INTO devices (user_id, number)
                 VALUES ($1, (SELECT COALESCE(MAX(number), 0) + 1 FROM devices))
                 ON CONFLICT DO NOTHING RETURNING number",
            );
            let numbers = insert.bind(user).fetch_all(&mut *db).await?;
            if let Some(number) = numbers.first().filter(|&&number| number > i64::from(max_kept)) {
                let forget = sqlx::query("DELETE FROM devices WHERE number <= $1");
                forget.bind(number - i64::from(max_kept)).execute(db).await?;
            }
            Ok(())
        })
    }
}
