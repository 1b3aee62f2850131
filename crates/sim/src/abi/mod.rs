//! How a host calls a game module: a `.wasm` file with no imports.
//! `docs/reference/game-modules.md` specifies it.
//!
//! [`Host`] is the caller's half, over any wasm runtime. [`export_game!`](crate::export_game) makes
//! the module's half.

mod guest;
mod host;
pub(crate) mod records;
#[cfg(test)]
mod tests;

#[doc(hidden)]
pub use guest::Guest;
pub use host::{Exports, Host};

use crate::game::{ABI_1, ABI_2};
pub use crate::view::MAX_PLAYER_VIEW_BYTES;

/// What `abi_version` returns for a [`Game`](crate::Game). It is the oldest that hosts play.
pub const VERSION: u32 = ABI_1;

/// The newest that hosts play: that of a [`v2::Game`](crate::v2::Game).
pub const LATEST_VERSION: u32 = ABI_2;

/// The longest result, and the longest refusal from `init`.
pub const MAX_RESULT_BYTES: usize = 4096;

/// The most bodies in a view.
pub const MAX_BODIES: usize = 16_384;

/// The highest slot that a host saves in.
pub const MAX_SLOT: u16 = 2048;
