//! Finds a game's file, and turns it into a game that can be started.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{BufRead, Cursor};
use std::path::Path;

use parking_lot::Mutex;
use tickseal_sandbox::{CURRENT_BUILD, Compiler, Module, is_bundle};
use tickseal_sim::format::{GameId, Hash, sha256};
use tickseal_sim::{Engine, Fault};
use tickseal_store::{GameEntry, Store, StoreError};
use tokio::runtime::Handle;

use crate::cache::ModuleCache;
use crate::scans::Scans;

/// Makes a game that is compiled into the binary, not yet started.
pub type NativeBuild = fn() -> Box<dyn Engine>;

/// A module that comes with the binary.
#[derive(Clone)]
pub struct BuiltIn {
    /// What listings call it.
    pub name: &'static str,
    /// The SHA-256 of `wasm`.
    pub module: Hash,
    /// What its `abi_version` returns.
    pub abi: u32,
    /// The module's file.
    pub wasm: Cow<'static, [u8]>,
    /// A faster build that plays exactly as the module does.
    pub native: Option<NativeBuild>,
}

/// Modules and bundles by their id. Each is compiled ahead, or else when it is first needed.
pub struct Games {
    pub(crate) built_in: Vec<BuiltIn>,
    /// The files of the built-in modules, and those from [`Games::add`].
    in_memory: HashMap<Hash, Cow<'static, [u8]>>,
    /// Asked for every other game, since another process may have added it.
    pub(crate) database: Option<(Store, Handle)>,
    scans: Option<Scans>,
    /// The games that have been found. None is ever changed or removed, so this cannot go stale,
    /// and it holds nothing that a stranger has merely asked for.
    known: Mutex<HashMap<GameId, Known>>,
    pub(crate) cache: ModuleCache,
    pub(crate) preloading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Known {
    hash: Hash,
    abi: u32,
    /// The build of QuickJS, if it is a bundle.
    build: String,
}

/// What is known of a game without compiling it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameInfo {
    /// What its `abi_version` returns.
    pub abi: u32,
    /// The SHA-256 of its bundle, if it is a script.
    pub bundle: Option<Hash>,
}

/// A game that can be started without a wait, on any thread.
pub enum Loaded {
    /// Compiled into the binary.
    Native(NativeBuild),
    /// In the sandbox.
    Module(Module),
}

/// A module or a bundle, to download.
pub struct GameFile {
    /// Its SHA-256.
    pub hash: Hash,
    /// Whether it is a bundle.
    pub is_bundle: bool,
    /// Reading blocks, and so must not be done in a task.
    pub reader: Box<dyn BufRead + Send>,
    /// In bytes.
    pub size: u64,
}

/// Why a game cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error("module {0} is missing")]
    NoModule(Hash),
    #[error("the bundle of {0} is missing: add it to the server, or give it to the verifier")]
    NoBundle(GameId),
    #[error("the game is missing for now: the database failed")]
    Database(#[from] StoreError),
    #[error(transparent)]
    Unusable(#[from] Fault),
}

impl From<LoadError> for Fault {
    fn from(error: LoadError) -> Self {
        if let LoadError::Database(error) = &error {
            error.log("read a game");
        }
        Self(error.to_string())
    }
}

impl Games {
    /// Only the `built_in` modules.
    pub fn new(built_in: Vec<BuiltIn>) -> Self {
        let known = |&BuiltIn { module: hash, abi, .. }: &BuiltIn| {
            (hash.into(), Known { hash, abi, build: String::new() })
        };
        Self {
            in_memory: built_in.iter().map(|game| (game.module, game.wasm.clone())).collect(),
            known: Mutex::new(built_in.iter().map(known).collect()),
            built_in,
            database: None,
            scans: None,
            cache: ModuleCache::new(Compiler::default()),
            preloading: tokio::sync::Mutex::default(),
        }
    }

    /// The `built_in` modules and the games in the database, which is read on the current runtime.
    /// Their compiled code is kept in the folder `cache`. With `scans`, a script counts as absent
    /// only after one.
    pub fn stored(
        built_in: Vec<BuiltIn>,
        store: Store,
        cache: &Path,
        scans: Option<Scans>,
    ) -> Self {
        let compiler = Compiler::with_cache(cache).unwrap_or_else(|fault| {
            tracing::warn!("compiled games are not kept on disk: {fault}");
            Compiler::default()
        });
        let (database, cache) = (Some((store, Handle::current())), ModuleCache::new(compiler));
        Self { database, cache, scans, ..Self::new(built_in) }
    }

    /// Takes a module or a bundle for as long as this value lives, or says why it cannot.
    pub fn add(&mut self, file: Vec<u8>) -> Result<GameId, Fault> {
        let hash = sha256(&file);
        let (game, abi) = self.compile_new(hash, &file)?;
        let known = Known { hash, abi, build: CURRENT_BUILD.into() };
        if self.known.get_mut().entry(game.clone()).or_insert(known).hash != hash {
            return Err(Fault(format!("another file is {game} already: give only one of them")));
        }
        self.in_memory.insert(hash, file.into());
        Ok(game)
    }

    /// Compiles a file that is not stored, and gives its id and its ABI.
    pub(crate) fn compile_new(&self, hash: Hash, file: &[u8]) -> Result<(GameId, u32), Fault> {
        let code = self.cache.get_or_compile(hash, CURRENT_BUILD, || Ok::<_, Fault>(file.into()));
        let what =
            if is_bundle(file) { "this bundle cannot be played" } else { "this is no game module" };
        let code = code.map_err(|fault| Fault(format!("{what}: {fault}")))?;
        Ok((code.script_id().cloned().unwrap_or(hash.into()), code.abi_version()?))
    }

    /// Whether there is such a game. An error does not mean that there is none.
    pub async fn has(&self, game: &GameId) -> Result<bool, StoreError> {
        if let Some((store, _)) = &self.database
            && !self.is_known(game)
        {
            match (store.game(&game.to_string()).await?, game, &self.scans) {
                (Some(entry), ..) => self.remember(&entry),
                (None, GameId::Script(_), Some(scans)) => scans.request().await?,
                (None, ..) => {}
            }
        }
        Ok(self.is_known(game))
    }

    /// Whether a game is known to exist, without asking the database as [`has`](Self::has) does.
    pub fn is_known(&self, game: &GameId) -> bool {
        self.known.lock().contains_key(game)
    }

    /// Describes a game that [is known](Self::is_known).
    pub fn info(&self, game: &GameId) -> Option<GameInfo> {
        let Known { hash, abi, .. } = *self.known.lock().get(game)?;
        Some(GameInfo { abi, bundle: game.hash().is_none().then_some(hash) })
    }

    /// Notes a game that is in the database.
    pub(crate) fn remember(&self, entry: &GameEntry) {
        if let (Ok(game), Ok(hash)) = (entry.id().parse(), entry.hash.parse()) {
            let build = entry.bundle.as_ref().map(|bundle| bundle.build.clone());
            let known = Known { hash, abi: entry.abi, build: build.unwrap_or_default() };
            self.known.lock().insert(game, known);
        }
    }

    /// The SHA-256 of a known game's file.
    pub(crate) fn hash_of(&self, game: &GameId) -> Option<Hash> {
        self.known.lock().get(game).map(|known| known.hash)
    }

    /// The hashes of the modules that come with the binary.
    pub fn built_in(&self) -> impl Iterator<Item = Hash> {
        self.built_in.iter().map(|game| game.module)
    }

    /// The compiler, which has QuickJS ready once any bundle has been loaded.
    pub fn compiler(&self) -> &Compiler {
        &self.cache.compiler
    }

    /// The file of a built-in or stored game. A bundle is found by its hash too. Anybody may ask
    /// for one without limit, so this starts no scan.
    pub async fn open(&self, game: &GameId) -> Result<Option<GameFile>, StoreError> {
        if let Some(module) = self.built_in.iter().find(|known| game.hash() == Some(known.module)) {
            let (reader, size) = (Box::new(Cursor::new(module.wasm.clone())), module.wasm.len());
            let (hash, size) = (module.module, size as u64);
            return Ok(Some(GameFile { hash, is_bundle: false, reader, size }));
        }
        let Some((store, _)) = &self.database else { return Ok(None) };
        let Some(entry) = store.game(&game.to_string()).await? else { return Ok(None) };
        let file = store.open_game(&entry).await?;
        Ok(file.zip(entry.hash.parse().ok()).map(|(file, hash)| GameFile {
            hash,
            is_bundle: entry.bundle.is_some(),
            size: file.size(),
            reader: Box::new(file),
        }))
    }

    /// A game in the sandbox, not yet started. It may wait for the database and the compiler, so it
    /// must not be called from a task.
    pub fn engine(&self, game: &GameId) -> Result<Box<dyn Engine>, Fault> {
        Loaded::Module(self.compile(game)?).engine()
    }

    /// The fastest build of a game. It waits as [`engine`](Self::engine) does.
    pub fn load(&self, game: &GameId) -> Result<Loaded, Fault> {
        match self.native_build(game) {
            Some(build) => Ok(Loaded::Native(build)),
            None => Ok(Loaded::Module(self.compile(game)?)),
        }
    }

    pub(crate) fn native_build(&self, game: &GameId) -> Option<NativeBuild> {
        self.built_in.iter().find(|known| game.hash() == Some(known.module))?.native
    }

    pub(crate) fn compile(&self, game: &GameId) -> Result<Module, LoadError> {
        if let Some((_, runtime)) = &self.database
            && !self.is_known(game)
        {
            runtime.block_on(self.has(game))?;
        }
        let missing = || match game {
            GameId::Module(hash) => LoadError::NoModule(*hash),
            GameId::Script(_) => LoadError::NoBundle(game.clone()),
        };
        let Known { hash, build, .. } = self.known.lock().get(game).cloned().ok_or_else(missing)?;
        self.cache.get_or_compile(hash, &build, || {
            match (self.in_memory.get(&hash), &self.database) {
                (Some(file), _) => Ok(Cow::Borrowed(&**file)),
                (None, Some((store, runtime))) => {
                    Ok(runtime.block_on(store.game_file(&hash.to_string()))?.into())
                }
                (None, None) => Err(missing()),
            }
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
