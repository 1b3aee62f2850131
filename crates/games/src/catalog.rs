//! What the operator does with game modules: adding and listing them.

use std::sync::Arc;

use serde::Serialize;
use tickseal_sim::Fault;
use tickseal_sim::replay::sha256;
use tickseal_store::{GameEntry, Store, StoreError, unix_millis};
use tokio::task::spawn_blocking;

use crate::Games;

const MAX_NAME_CHARS: usize = 64;

/// The modules in a database, and those that are built in.
pub struct Catalog {
    store: Store,
    games: Arc<Games>,
}

/// One game module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// Its SHA-256.
    pub module: String,
    /// What the operator calls it.
    pub name: String,
    /// In bytes.
    pub size: i64,
    /// Unix time. `None` if it is built in.
    pub added_ms: Option<i64>,
}

/// Why a module was not added.
#[derive(Debug, thiserror::Error)]
pub enum AddError {
    /// The name is empty, too long, or has a control character.
    #[error("a game's name has 1 to {MAX_NAME_CHARS} characters, and no control character")]
    Name,
    /// The file cannot be compiled, or lacks the ABI.
    #[error("this is no game module: {0}")]
    Module(Fault),
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Catalog {
    /// A module that is added is compiled by `games`, which keeps the code for its matches.
    pub fn new(store: Store, games: Arc<Games>) -> Self {
        Self { store, games }
    }

    /// Stores a module if it compiles and has the ABI. Also says whether it is new: one that was
    /// there keeps its name.
    pub async fn add(&self, name: &str, wasm: Vec<u8>) -> Result<(Listing, bool), AddError> {
        let name = name.trim().to_owned();
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control)
        {
            return Err(AddError::Name);
        }
        let hashed = spawn_blocking(move || (sha256(&wasm), wasm)).await;
        let (hash, wasm) = hashed.expect("hashing does not panic");
        let module = hash.to_string();
        if let Some(known) = self.list().await?.into_iter().find(|known| known.module == module) {
            return Ok((known, false));
        }
        // At normal priority, since the operator waits.
        let games = self.games.clone();
        let compiled = spawn_blocking(move || {
            games.cache.get_or_compile(hash, || Ok(wasm.as_slice().into())).map(|_| wasm)
        });
        let panicked = |_| Err(Fault("the compiler failed on it".into()));
        let wasm = compiled.await.unwrap_or_else(panicked).map_err(AddError::Module)?;
        let (added_at, size) = (unix_millis(), wasm.len() as i64);
        let entry = GameEntry { module, name, added_at, size };
        let is_new = self.store.add_game(&entry, &wasm).await?;
        tracing::info!("game module {hash} is ready");
        Ok((entry.into(), is_new))
    }

    /// The built-in modules, and then the others in the order in which they were added.
    pub async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let built_in = self.games.built_in.iter().map(|game| Listing {
            module: game.module.to_string(),
            name: game.name.into(),
            size: game.wasm.len() as i64,
            added_ms: None,
        });
        Ok(built_in.chain(self.store.games().await?.into_iter().map(Listing::from)).collect())
    }
}

impl From<GameEntry> for Listing {
    fn from(GameEntry { module, name, added_at, size }: GameEntry) -> Self {
        Self { module, name, size, added_ms: Some(added_at) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_module_that_is_added_need_not_be_compiled_again() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let games = Arc::new(Games::new(Vec::new()));
        let wasm = include_bytes!("../../../examples/snakes/snakes.wasm");
        Catalog::new(store, games.clone()).add("snakes", wasm.into()).await.unwrap();
        assert!(games.is_loaded(sha256(wasm)));
    }
}
