//! The bounds of storing and compiling games. Those of running one are in `tickseal_sandbox`.

use std::time::Duration;

pub(crate) const MAX_NAME_CHARS: usize = 64;

/// A running game keeps its code alive even after the cache has dropped it.
pub(crate) const MAX_CACHED: usize = 32;
/// The code of all cached games together. The newest stays whatever its size.
pub(crate) const MAX_CODE_BYTES: usize = 48 << 20;

/// What the games that one worker verifies may take together, beside the one that has the turn to
/// grow to the sandbox's limit.
pub(crate) const POOL_BYTES: usize = 128 << 20;
/// Room for most games, and two that wait for the turn leave a quarter of the pool to others.
pub(crate) const MAX_POOL_SHARE_BYTES: usize = 48 << 20;

/// How many of the newest games are compiled unasked. Older ones are mostly old versions.
pub(crate) const MAX_PRELOADED: usize = 8;
/// How often the database is checked for games that another process has added.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_secs(5);
