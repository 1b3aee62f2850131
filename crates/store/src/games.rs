//! Game modules.

use crate::{Store, StoreError};

/// A stored game module, without its file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GameEntry {
    /// The file's hash.
    pub module: String,
    /// What the operator calls it.
    pub name: String,
    /// Unix time in milliseconds.
    pub added_at: i64,
    /// Of the file, in bytes.
    pub size: i64,
}

impl Store {
    /// Stores a module. Returns false, and changes nothing, if it was there already.
    pub async fn add_game(&self, entry: &GameEntry, wasm: &[u8]) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query(
                "INSERT INTO games (module, name, added_at, wasm) VALUES ($1, $2, $3, $4) \
                 ON CONFLICT (module) DO NOTHING",
            );
            let query = query.bind(&entry.module).bind(&entry.name).bind(entry.added_at).bind(wasm);
            Ok(query.execute(db).await?.rows_affected() > 0)
        })
    }

    /// All of them, the oldest first.
    pub async fn games(&self) -> Result<Vec<GameEntry>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_as(
                "SELECT module, name, added_at, CAST(LENGTH(wasm) AS BIGINT) AS size FROM games \
                 ORDER BY added_at, module",
            );
            let entry = |(module, name, added_at, size)| GameEntry { module, name, added_at, size };
            Ok(query.fetch_all(db).await?.into_iter().map(entry).collect())
        })
    }

    /// Whether a module is stored.
    pub async fn has_game(&self, module: &str) -> Result<bool, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM games WHERE module = $1)");
            Ok(query.bind(module).fetch_one(db).await?)
        })
    }

    /// A module's file.
    pub async fn game_wasm(&self, module: &str) -> Result<Option<Vec<u8>>, StoreError> {
        on_database!(self, |db| {
            let query = sqlx::query_scalar("SELECT wasm FROM games WHERE module = $1");
            Ok(query.bind(module).fetch_optional(db).await?)
        })
    }
}
