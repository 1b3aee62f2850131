//! What the operator does with modules and bundles: adding and listing them.

use std::sync::Arc;

use serde::Serialize;
use tickseal_sandbox::{CURRENT_BUILD, is_bundle};
use tickseal_sim::Fault;
use tickseal_sim::format::{GameId, sha256};
use tickseal_store::{BundleEntry, GameEntry, Store, StoreError, unix_millis};
use tokio::task::spawn_blocking;

use crate::bundle_text::{SourceMap, is_same_text};
use crate::limits::MAX_NAME_CHARS;
use crate::preload::describe;
use crate::{BuiltIn, Games};

/// The games in a database, and those that are built in.
pub struct Catalog {
    store: Store,
    games: Arc<Games>,
}

/// One module or bundle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// What rules name it by: a module's SHA-256, or `script:NAME@VERSION`.
    pub module: String,
    /// A bundle's SHA-256.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// What the operator calls it.
    pub name: String,
    /// In bytes.
    pub size: i64,
    /// Unix time. `None` if it is built in.
    pub added_ms: Option<i64>,
}

/// Why a game was not added.
#[derive(Debug, thiserror::Error)]
pub enum AddError {
    /// The name is empty, too long, or has a control character.
    #[error("a game's name has 1 to {MAX_NAME_CHARS} characters, and no control character")]
    Name,
    /// The file is not a bundle, and no name was given.
    #[error("a game module needs a name: only a bundle has one of its own")]
    Unnamed,
    /// The file cannot be compiled, or has no game.
    #[error(transparent)]
    Unplayable(Fault),
    /// The bundle has lost its end.
    #[error("it stops before the end of its source map: copy or build it again")]
    CutOff,
    /// The id is bound to other bytes.
    #[error(
        "{script} is already another bundle ({hash}), which its replays need: raise the game's \
         version, and bundle it again"
    )]
    Conflict {
        /// The id.
        script: String,
        /// The SHA-256 of the bundle that has it.
        hash: String,
    },
    /// The database failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Catalog {
    /// A game that is added is compiled by `games`, which keeps the code for its matches.
    pub fn new(store: Store, games: Arc<Games>) -> Self {
        Self { store, games }
    }

    /// Stores a module or a bundle if it can be played. Also says whether it is new: one that was
    /// there keeps its name. Without a `name`, a bundle is listed under its game's.
    pub async fn add(
        &self,
        name: Option<&str>,
        file: Vec<u8>,
    ) -> Result<(Listing, bool), AddError> {
        let name = match name.map(str::trim) {
            Some(name) if !is_fit_name(name) => return Err(AddError::Name),
            None if !is_bundle(&file) => return Err(AddError::Unnamed),
            name => name,
        };
        let hashed = spawn_blocking(move || (sha256(&file), file)).await;
        let (hash, file) = hashed.expect("hashing does not panic");
        if let Some(module) = self.games.built_in.iter().find(|game| game.module == hash) {
            return Ok((module.into(), false));
        }
        if let Some(stored) = self.store.game(&hash.to_string()).await? {
            self.games.remember(&stored);
            return Ok((stored.into(), false));
        }

        // At normal priority, since the operator waits.
        let games = self.games.clone();
        let compiled = spawn_blocking(move || games.compile_new(hash, &file).map(|of| (of, file)));
        let panicked = |_| Err(Fault("the compiler failed on this file".into()));
        let compiled = compiled.await.unwrap_or_else(panicked);
        let ((game, abi), file) = compiled.map_err(AddError::Unplayable)?;
        let script = game.hash().is_none().then(|| game.to_string());
        if script.is_some() && SourceMap::of(&file) == SourceMap::CutOff {
            return Err(AddError::CutOff);
        }
        let entry = GameEntry {
            hash: hash.to_string(),
            name: name.unwrap_or(own_name(&game)).to_owned(),
            added_at: unix_millis(),
            size: file.len() as i64,
            abi,
            bundle: script.map(|script| BundleEntry { script, build: CURRENT_BUILD.into() }),
        };
        if !self.store.add_game(&entry, &file).await? {
            return Ok((self.same_game(entry, &file).await?.into(), false));
        }
        self.games.remember(&entry);
        tracing::info!("{} is ready", describe(&game));
        Ok((entry.into(), true))
    }

    /// The stored game that has the id of `entry`, unless that is another game than `file`.
    async fn same_game(&self, entry: GameEntry, file: &[u8]) -> Result<GameEntry, AddError> {
        let stored = self.store.game(entry.id()).await?;
        let stored = stored.ok_or_else(|| StoreError::Damaged("a game has gone".into()))?;
        self.games.remember(&stored);
        if stored.hash == entry.hash
            || is_same_text(file, &self.store.game_file(&stored.hash).await?)
        {
            return Ok(stored);
        }
        Err(AddError::Conflict { script: stored.id().to_owned(), hash: stored.hash })
    }

    /// The built-in modules, and then the other games in the order in which they were added.
    pub async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let built_in = self.games.built_in.iter().map(Listing::from);
        Ok(built_in.chain(self.store.games().await?.into_iter().map(Listing::from)).collect())
    }
}

fn is_fit_name(name: &str) -> bool {
    (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control)
}

/// A script's name without its version. A module has none.
fn own_name(game: &GameId) -> &str {
    match game {
        GameId::Module(_) => "",
        GameId::Script(id) => id.rsplit_once('@').map_or(id, |(name, _)| name),
    }
}

impl From<GameEntry> for Listing {
    fn from(GameEntry { hash, name, added_at, size, bundle, .. }: GameEntry) -> Self {
        let (module, bundle) = match bundle {
            Some(bundle) => (bundle.script, Some(hash)),
            None => (hash, None),
        };
        Self { module, bundle, name, size, added_ms: Some(added_at) }
    }
}

impl From<&BuiltIn> for Listing {
    fn from(BuiltIn { name, module, wasm, .. }: &BuiltIn) -> Self {
        let (module, size) = (module.to_string(), wasm.len() as i64);
        Self { module, bundle: None, name: (*name).into(), size, added_ms: None }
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
        Catalog::new(store, games.clone()).add(Some("snakes"), wasm.into()).await.unwrap();
        assert!(games.is_loaded(&sha256(wasm).into()));
    }

    #[tokio::test]
    async fn another_process_knows_a_games_abi_without_compiling_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let wasm = wat::parse_str(
            r#"(module (memory (export "memory") 1)
            (func (export "abi_version") (result i32) i32.const 2)
            (func (export "buffer") (param i32) (result i32) i32.const 0)
            (func (export "init") (param i32 i32) (result i32) i32.const 0)
            (func (export "step")) (func (export "save") (export "load") (param i32))
            (func (export "hash") (result i64) i64.const 0)
            (func (export "result") (export "view") (result i32) i32.const 0))"#,
        );
        let wasm = wasm.unwrap();
        let game = sha256(&wasm).into();
        let catalog = Catalog::new(store.clone(), Arc::new(Games::new(Vec::new())));
        catalog.add(Some("nothing"), wasm).await.unwrap();

        let games = Games::stored(Vec::new(), store, &folder.path().join("cache"), None);
        assert_eq!(games.info(&game), None);
        assert!(games.has(&game).await.unwrap() && !games.is_loaded(&game));
        assert_eq!(games.info(&game), Some(crate::GameInfo { abi: 2, bundle: None }));
    }
}
