//! The games that come with the binary: every released module of the arena, and its native builds.
//!
//! The binary registers them with `tickseal_games`, so that no part of the server knows the arena.

use rust_embed::Embed;
use tickseal_arena::Arena;
use tickseal_games::{BuiltIn, NativeBuild};
use tickseal_sim::format::Hash;
use tickseal_sim::{Hex, Native, abi, v2};

/// Every arena that was ever released, since replays name them.
#[derive(Embed)]
#[folder = "../arena/modules"]
struct ArenaModules;

/// The newest module. `v2::Native<Arena>` plays as it does.
pub fn current_arena() -> Hash {
    let name = include_str!("../../arena/current-module.txt");
    name.trim().parse().expect("the build script writes a hash there")
}

/// The module of ABI 1, which pages of the first release play. `Native<Arena>` plays as it does.
pub fn first_arena() -> Hash {
    let name = "8eeeb200127c8bde688354a56b95c1567c84e996c4386ba723a0c6bf5c69ea04";
    name.parse().expect("it is a hash")
}

/// All built-in modules, with the current one last.
pub fn modules() -> Vec<BuiltIn> {
    let files = ArenaModules::iter().filter_map(|name| ArenaModules::get(&name));
    let mut modules: Vec<_> = files
        .map(|file| {
            let module = Hex(file.metadata.sha256_hash());
            let (abi, native): (_, Option<NativeBuild>) = if module == first_arena() {
                (abi::VERSION, Some(Native::<Arena>::boxed))
            } else {
                (2, (module == current_arena()).then_some(v2::Native::<Arena>::boxed))
            };
            BuiltIn { name: "arena", module, abi, wasm: file.data, native }
        })
        .collect();
    modules.sort_by_key(|game| game.module == current_arena());
    modules
}
