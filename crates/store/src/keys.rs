//! The server's signing keys.

use crate::{Store, StoreError};

/// One signing key. It has no `Debug`, since it holds the secret.
pub struct StoredKey {
    /// Counted from 1. The highest signs.
    pub number: i64,
    /// The secret, in hexadecimal.
    pub seed: String,
    /// In Unix milliseconds.
    pub created_at: i64,
    /// When it stopped being trusted.
    pub revoked_at: Option<i64>,
}

impl Store {
    /// All keys, the newest first.
    pub async fn signing_keys(&self) -> Result<Vec<StoredKey>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as(
                "SELECT number, seed, created_at, revoked_at FROM signing_keys ORDER BY number DESC",
            );
            let key = |(number, seed, created_at, revoked_at)| StoredKey {
                number,
                seed,
                created_at,
                revoked_at,
            };
            Ok(query.fetch_all(db).await?.into_iter().map(key).collect())
        })
    }

    /// Adds a key, unless another process has just added one with this number.
    pub async fn add_signing_key(
        &self,
        number: i64,
        seed: &str,
        now: i64,
    ) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "INSERT INTO signing_keys (number, seed, created_at) VALUES ($1, $2, $3)
                 ON CONFLICT DO NOTHING",
            );
            query.bind(number).bind(seed).bind(now).execute(db).await?;
            Ok(())
        })
    }

    /// Marks a key as no longer trusted, unless it is so marked.
    pub async fn revoke_signing_key(&self, number: i64, now: i64) -> Result<(), StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "UPDATE signing_keys SET revoked_at = $2 WHERE number = $1 AND revoked_at IS NULL",
            );
            query.bind(number).bind(now).execute(db).await?;
            Ok(())
        })
    }
}
