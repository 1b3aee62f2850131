//! What the operator does with game modules: adding and listing them.

use serde::Serialize;
use tickseal_sandbox::Compiler;
use tickseal_sim::replay::sha256;
use tickseal_sim::{Fault, Hex};
use tickseal_store::unix_millis;
use tickseal_store::{GameEntry, Store, StoreError};
use tokio::task::spawn_blocking;

use super::ArenaModules;

const MAX_NAME_CHARS: usize = 64;

/// The modules in a database, and those that are built in.
pub struct Catalog(pub Store);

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
    /// The name is unfit to show.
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
    /// Stores a module if it compiles and has the ABI. Also says whether it is new: one that was
    /// there keeps its name.
    pub async fn add(&self, name: &str, wasm: Vec<u8>) -> Result<(Listing, bool), AddError> {
        let name = name.trim().to_owned();
        if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || name.contains(char::is_control)
        {
            return Err(AddError::Name);
        }
        let hashed = spawn_blocking(move || (sha256(&wasm).to_string(), wasm)).await;
        let (module, wasm) = hashed.expect("hashing does not panic");
        if let Some(known) = self.list().await?.into_iter().find(|known| known.module == module) {
            return Ok((known, false));
        }
        let compiled =
            spawn_blocking(move || Compiler::default().compile(&wasm).map(|_| wasm)).await;
        let compiled = compiled.unwrap_or_else(|_| Err(Fault("the compiler failed on it".into())));
        let wasm = compiled.map_err(AddError::Module)?;
        let (added_at, size) = (unix_millis(), wasm.len() as i64);
        let entry = GameEntry { module, name, added_at, size };
        let is_new = self.0.add_game(&entry, &wasm).await?;
        Ok((entry.into(), is_new))
    }

    /// Those that are built in, and then the others in the order in which they were added.
    pub async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        let files = ArenaModules::iter().filter_map(|name| ArenaModules::get(&name));
        let mut listings: Vec<_> = files
            .map(|file| Listing {
                module: Hex(file.metadata.sha256_hash()).to_string(),
                name: "arena".into(),
                size: file.data.len() as i64,
                added_ms: None,
            })
            .collect();
        listings.extend(self.0.games().await?.into_iter().map(Listing::from));
        Ok(listings)
    }
}

impl From<GameEntry> for Listing {
    fn from(GameEntry { module, name, added_at, size }: GameEntry) -> Self {
        Self { module, name, size, added_ms: Some(added_at) }
    }
}
