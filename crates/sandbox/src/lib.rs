//! Runs a game module in wasmtime, with no imports and with limits on work and memory, and
//! [checks](check) one for the faults that would spoil a match.
//!
//! It knows the ABI's exports, and nothing of replays or matches.

pub mod check;
mod instance;
mod limits;
mod module;

pub use instance::Instance;
pub use limits::MAX_MODULE_BYTES;
pub use module::{Compiler, Module};
