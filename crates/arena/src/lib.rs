//! The demo game: discs push balls into their own goals, round crates and each other.
//!
//! It builds natively and as a game module. The modules in `modules/` are the authority, since
//! replays name them: after any change of behaviour here, run `scripts/build-web --arena`.

mod abi_1;
mod bot;
mod controls;
mod field;
mod game;
mod world;

pub use bot::Bot;
pub use field::Kind;
pub use game::{Arena, SEATS, options};

tickseal_sim::v2::export_game!(Arena);

#[cfg(test)]
mod typescript;
