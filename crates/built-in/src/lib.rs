//! The games that come with the binary: every released module of the arena, and its native build.
//!
//! The binary registers them with `tickseal_games`, so that no part of the server knows the arena.

use rust_embed::Embed;
use tickseal_arena::Arena;
use tickseal_games::{BuiltIn, NativeBuild};
use tickseal_sim::format::Hash;
use tickseal_sim::{Hex, Native};

/// Every arena that was ever released, since replays name them.
#[derive(Embed)]
#[folder = "../arena/modules"]
struct ArenaModules;

/// The module that plays as this build's native arena does.
pub fn current_arena() -> Hash {
    let name = include_str!("../../arena/current-module.txt");
    name.trim().parse().expect("the build script writes a hash there")
}

/// All built-in modules.
pub fn modules() -> Vec<BuiltIn> {
    let files = ArenaModules::iter().filter_map(|name| ArenaModules::get(&name));
    files
        .map(|file| {
            let module = Hex(file.metadata.sha256_hash());
            let native: NativeBuild = Native::<Arena>::boxed;
            let native = (module == current_arena()).then_some(native);
            BuiltIn { name: "arena", module, wasm: file.data, native }
        })
        .collect()
}
