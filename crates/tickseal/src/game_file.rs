//! Reads the module or bundle that a command is given.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use tickseal_games::Games;
use tickseal_sandbox::MAX_MODULE_BYTES;
use tickseal_sim::format::GameId;

/// Reads no more than it takes to see that a file is too large.
pub(crate) fn read_game(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Gives `games` the game in a file, and returns its id.
pub(crate) fn add_game(games: &mut Games, path: &Path) -> Result<GameId> {
    games.add(read_game(path)?).with_context(|| path.display().to_string())
}
