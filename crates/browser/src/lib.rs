//! The netcode, the verifier and a game's tests as JavaScript calls them. The SDK is the only caller,
//! and wraps all of this. Each is built into a wasm file of its own, so that a page that plays loads
//! only the netcode.
//!
//! The game is a module of its own too, or a script, so it comes back in through `ModuleExports`.

mod exports;
#[cfg(feature = "netcode")]
mod session;
#[cfg(feature = "testing")]
mod testing;
#[cfg(feature = "verifier")]
mod verifier;

#[cfg(feature = "netcode")]
pub use session::{FeedLines, PacketSink, Session};
#[cfg(feature = "testing")]
pub use testing::{Engines, Players, Simulation, check};
#[cfg(feature = "verifier")]
pub use verifier::verify;

pub use crate::exports::ModuleExports;
