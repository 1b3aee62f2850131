//! The game modules that are at hand: the arena's, and those that the operator has added.

mod audit;
mod catalog;
mod compiled;
mod preload;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Cursor};
use std::path::Path;

use parking_lot::Mutex;
use rust_embed::Embed;
use tickseal_arena::Arena;
use tickseal_sandbox::{Compiler, Module};
use tickseal_sim::replay::{Hash, sha256};
use tickseal_sim::{Engine, Fault, Hex, Native};
use tickseal_store::{Store, StoreError};
use tokio::runtime::Handle;

pub use self::audit::{audit, audit_noting, is_gzip, unpack};
pub use self::catalog::{AddError, Catalog, Listing};
use self::compiled::Compiled;

/// Every arena that was ever released, since replays name them.
#[derive(Embed)]
#[folder = "../arena/modules"]
struct ArenaModules;

/// The module that plays as this build's native arena does.
pub fn current_arena() -> Hash {
    let name = include_str!("../../arena/current-module.txt");
    name.trim().parse().expect("the build script writes a hash there")
}

/// Game modules by their hash. Each is compiled ahead, or else when it is first needed.
pub struct Games {
    in_memory: HashMap<Hash, Cow<'static, [u8]>>,
    /// Asked for every other module, since another process may have added it.
    database: Option<(Store, Handle)>,
    /// Those that were found there. A module is never removed, so this cannot go stale.
    found: Mutex<HashSet<Hash>>,
    compiled: Compiled,
    preloading: tokio::sync::Mutex<()>,
}

/// A game that can be started without a wait, on any thread.
pub enum Loaded {
    /// Compiled into the binary.
    NativeArena,
    /// In the sandbox.
    Module(Module),
}

impl Games {
    /// The arena's modules.
    pub fn built_in() -> Self {
        let files = ArenaModules::iter().filter_map(|name| ArenaModules::get(&name));
        Self {
            in_memory: files.map(|file| (Hex(file.metadata.sha256_hash()), file.data)).collect(),
            database: None,
            found: Mutex::default(),
            compiled: Compiled::new(Compiler::default()),
            preloading: tokio::sync::Mutex::default(),
        }
    }

    /// The arena's modules and those in the database, which is read on the current runtime.
    /// Their compiled code is kept in the folder `cache`.
    pub fn stored(store: Store, cache: &Path) -> Self {
        let compiler = Compiler::with_cache(cache).unwrap_or_else(|fault| {
            tracing::warn!("compiled game modules are not kept on disk: {fault}");
            Compiler::default()
        });
        let (database, compiled) = (Some((store, Handle::current())), Compiled::new(compiler));
        Self { database, compiled, ..Self::built_in() }
    }

    /// Takes a `.wasm` file for as long as this value lives, or says why it is no game module.
    pub fn add(&mut self, wasm: Vec<u8>) -> Result<(), Fault> {
        let module = sha256(&wasm);
        self.compiled.get_or_compile(module, || Ok(wasm.as_slice().into()))?;
        self.in_memory.insert(module, wasm.into());
        Ok(())
    }

    /// Whether there is such a module.
    pub async fn has(&self, module: Hash) -> Result<bool, StoreError> {
        if let Some((store, _)) = &self.database
            && !self.is_known(module)
            && store.has_game(&module.to_string()).await?
        {
            self.found.lock().insert(module);
        }
        Ok(self.is_known(module))
    }

    /// Whether a module is there for certain. If not, [`has`](Self::has) may yet find it.
    pub fn is_known(&self, module: Hash) -> bool {
        self.in_memory.contains_key(&module) || self.found.lock().contains(&module)
    }

    /// The modules that need no database.
    pub fn in_memory(&self) -> impl Iterator<Item = Hash> {
        self.in_memory.keys().copied()
    }

    /// A module's file and its size. Reading it blocks, and so must not be done in a task.
    pub async fn open(
        &self,
        module: Hash,
    ) -> Result<Option<(Box<dyn BufRead + Send>, u64)>, StoreError> {
        if let Some(wasm) = self.in_memory.get(&module) {
            return Ok(Some((Box::new(Cursor::new(wasm.clone())), wasm.len() as u64)));
        }
        let Some((store, _)) = &self.database else { return Ok(None) };
        let Some(file) = store.open_game(&module.to_string()).await? else { return Ok(None) };
        let size = file.size();
        Ok(Some((Box::new(file), size)))
    }

    async fn wasm(&self, module: Hash) -> Result<Option<Cow<'static, [u8]>>, StoreError> {
        match (self.in_memory.get(&module), &self.database) {
            (None, Some((store, _))) => {
                Ok(store.game_wasm(&module.to_string()).await?.map(Cow::Owned))
            }
            (wasm, _) => Ok(wasm.cloned()),
        }
    }

    /// A module in the sandbox, not yet started. It may wait for the database and the compiler, so
    /// it must not be called from a task.
    pub fn engine(&self, module: Hash) -> Result<Box<dyn Engine>, Fault> {
        Loaded::Module(self.compile(module)?).engine()
    }

    /// The fastest game that plays as `module` does. It waits as [`engine`](Self::engine) does.
    pub(crate) fn fastest_engine(&self, module: Hash) -> Result<Box<dyn Engine>, Fault> {
        self.load(module)?.engine()
    }

    /// For a live match, the part of [`fastest_engine`](Self::fastest_engine) that waits.
    pub fn load(&self, module: Hash) -> Result<Loaded, Fault> {
        if module == current_arena() {
            return Ok(Loaded::NativeArena);
        }
        self.compile(module).map(Loaded::Module)
    }

    fn compile(&self, module: Hash) -> Result<Module, Fault> {
        self.compiled.get_or_compile(module, || {
            let wasm = match &self.database {
                Some((_, runtime)) => runtime.block_on(self.wasm(module)).map_err(|error| {
                    error.log("read a game module");
                    Fault(format!("module {module} is missing for now: the database failed"))
                })?,
                None => self.in_memory.get(&module).cloned(),
            };
            wasm.ok_or_else(|| Fault(format!("module {module} is missing")))
        })
    }
}

impl Loaded {
    /// The game, not yet started.
    pub fn engine(&self) -> Result<Box<dyn Engine>, Fault> {
        match self {
            Self::NativeArena => Ok(Native::<Arena>::boxed()),
            Self::Module(module) => Ok(Box::new(module.instantiate()?)),
        }
    }
}
