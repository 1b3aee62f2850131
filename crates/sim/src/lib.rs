//! What a game and its auditor share: the [`Game`] trait and its wasm ABI, seeded random numbers,
//! the [`replay`] format and its [verifier](verify).
//!
//! It touches no socket, clock or system randomness, so browsers and the server run the same code.

pub mod abi;
// Only for the netcode and the sandbox, and so no part of the stable API.
#[doc(hidden)]
pub mod body_data;
mod command;
mod engine;
mod fault;
// The working types of every replay format. `replay` has the stable ones.
#[doc(hidden)]
pub mod format;
mod game;
mod hasher;
mod hex_bytes;
mod json;
mod record;
pub mod replay;
mod rng;
#[cfg(test)]
mod typescript;
pub mod v2;
pub mod verify;
mod view;

pub use command::{Command, Presence, Seat, Tick};
pub use engine::{Engine, Native};
pub use fault::Fault;
pub use game::{Game, Setup};
pub use hasher::StateHasher;
pub use hex_bytes::{Hex, HexError};
pub use rng::Rng;
pub use view::{Body, Shape};
