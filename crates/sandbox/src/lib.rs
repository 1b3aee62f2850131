//! Runs a game in wasmtime, with no imports and with limits on work and memory, and
//! [checks](check) one for the faults that would spoil a match.
//!
//! A game is a wasm module, or a `bundle` of JavaScript. A bundle runs in QuickJS, which the folder
//! `quickjs` makes into one more module with the ABI's exports. This crate knows those exports, and
//! nothing of replays or matches.

mod bundle;
pub mod check;
mod compiler;
mod instance;
mod limits;
mod meter;
mod module;

pub use bundle::{BUILDS, CURRENT_BUILD, is_bundle};
pub use check::RandomCommands;
pub use compiler::Compiler;
pub use instance::Instance;
pub use limits::MAX_MODULE_BYTES;
pub use module::Module;
