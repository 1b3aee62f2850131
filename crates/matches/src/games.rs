//! The game modules that are at hand.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use rust_embed::Embed;
use tickseal_arena::Arena;
use tickseal_sandbox::Module;
use tickseal_sim::replay::{Hash, sha256};
use tickseal_sim::{Engine, Fault, Hex, Native};

/// Every arena that was ever released, since replays name them.
#[derive(Embed)]
#[folder = "../arena/modules"]
struct ArenaModules;

/// The module that plays as this build's native arena does.
pub fn current_arena() -> Hash {
    let name = include_str!("../../arena/current-module.txt");
    name.trim().parse().expect("the build script writes a hash there")
}

struct Game {
    wasm: Cow<'static, [u8]>,
    compiled: OnceLock<Result<Module, Fault>>,
}

/// Game modules by their hash. Each is compiled when it is first needed, and only once.
pub struct Games(HashMap<Hash, Game>);

impl Games {
    /// The arena's modules.
    pub fn built_in() -> Self {
        let files = ArenaModules::iter().filter_map(|name| ArenaModules::get(&name));
        Self(files.map(|file| (Hex(file.metadata.sha256_hash()), Game::new(file.data))).collect())
    }

    /// Adds a `.wasm` file, or says why it is no game module.
    pub fn add(&mut self, wasm: Vec<u8>) -> Result<(), Fault> {
        let game = Game::new(wasm.into());
        game.engine()?;
        self.0.insert(sha256(&game.wasm), game);
        Ok(())
    }

    /// A module's file.
    pub fn wasm(&self, module: Hash) -> Option<&[u8]> {
        self.0.get(&module).map(|game| &*game.wasm)
    }

    /// A module in the sandbox, not yet started.
    pub fn engine(&self, module: Hash) -> Result<Box<dyn Engine>, Fault> {
        self.0.get(&module).ok_or_else(|| Fault(format!("module {module} is missing")))?.engine()
    }

    /// The fastest game that plays as `module` does: the native arena, or else the sandbox.
    pub(crate) fn fastest_engine(&self, module: Hash) -> Result<Box<dyn Engine>, Fault> {
        if module == current_arena() { Ok(Native::<Arena>::boxed()) } else { self.engine(module) }
    }
}

impl Game {
    fn new(wasm: Cow<'static, [u8]>) -> Self {
        Self { wasm, compiled: OnceLock::new() }
    }

    fn engine(&self) -> Result<Box<dyn Engine>, Fault> {
        let module = self.compiled.get_or_init(|| Module::compile(&self.wasm));
        Ok(Box::new(module.as_ref().map_err(Fault::clone)?.instantiate()?))
    }
}
