//! Finds a module's file, and turns it into a game that can be started.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Cursor};
use std::path::Path;

use parking_lot::Mutex;
use tickseal_sandbox::{Compiler, Module};
use tickseal_sim::replay::{Hash, sha256};
use tickseal_sim::{Engine, Fault};
use tickseal_store::{Store, StoreError};
use tokio::runtime::Handle;

use crate::cache::ModuleCache;

/// Makes a game that is compiled into the binary, not yet started.
pub type NativeBuild = fn() -> Box<dyn Engine>;

/// A module that comes with the binary.
#[derive(Clone)]
pub struct BuiltIn {
    /// What listings call it.
    pub name: &'static str,
    /// The SHA-256 of `wasm`.
    pub module: Hash,
    /// The module's file.
    pub wasm: Cow<'static, [u8]>,
    /// A faster build that plays exactly as the module does.
    pub native: Option<NativeBuild>,
}

/// Game modules by their hash. Each is compiled ahead, or else when it is first needed.
pub struct Games {
    pub(crate) built_in: Vec<BuiltIn>,
    /// The built-in modules, and those from [`Games::add`].
    in_memory: HashMap<Hash, Cow<'static, [u8]>>,
    /// Asked for every other module, since another process may have added it.
    pub(crate) database: Option<(Store, Handle)>,
    /// Modules that were found in the database. None is ever removed, so this cannot go stale.
    found: Mutex<HashSet<Hash>>,
    pub(crate) cache: ModuleCache,
    pub(crate) preloading: tokio::sync::Mutex<()>,
}

/// A game that can be started without a wait, on any thread.
pub enum Loaded {
    /// Compiled into the binary.
    Native(NativeBuild),
    /// In the sandbox.
    Module(Module),
}

impl Games {
    /// Only the `built_in` modules.
    pub fn new(built_in: Vec<BuiltIn>) -> Self {
        Self {
            in_memory: built_in.iter().map(|game| (game.module, game.wasm.clone())).collect(),
            built_in,
            database: None,
            found: Mutex::default(),
            cache: ModuleCache::new(Compiler::default()),
            preloading: tokio::sync::Mutex::default(),
        }
    }

    /// The `built_in` modules and those in the database, which is read on the current runtime.
    /// Their compiled code is kept in the folder `cache`.
    pub fn stored(built_in: Vec<BuiltIn>, store: Store, cache: &Path) -> Self {
        let compiler = Compiler::with_cache(cache).unwrap_or_else(|fault| {
            tracing::warn!("compiled game modules are not kept on disk: {fault}");
            Compiler::default()
        });
        let (database, cache) = (Some((store, Handle::current())), ModuleCache::new(compiler));
        Self { database, cache, ..Self::new(built_in) }
    }

    /// Takes a `.wasm` file for as long as this value lives, or says why it is no game module.
    pub fn add(&mut self, wasm: Vec<u8>) -> Result<(), Fault> {
        let module = sha256(&wasm);
        self.cache.get_or_compile(module, || Ok(wasm.as_slice().into()))?;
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

    /// Whether a module is known to exist, without asking the database as [`has`](Self::has) does.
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

    /// The fastest build of a module. It waits as [`engine`](Self::engine) does.
    pub fn load(&self, module: Hash) -> Result<Loaded, Fault> {
        match self.native_build(module) {
            Some(build) => Ok(Loaded::Native(build)),
            None => self.compile(module).map(Loaded::Module),
        }
    }

    pub(crate) fn native_build(&self, module: Hash) -> Option<NativeBuild> {
        self.built_in.iter().find(|game| game.module == module)?.native
    }

    pub(crate) fn compile(&self, module: Hash) -> Result<Module, Fault> {
        self.cache.get_or_compile(module, || {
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
            Self::Native(build) => Ok(build()),
            Self::Module(module) => Ok(Box::new(module.instantiate()?)),
        }
    }
}
