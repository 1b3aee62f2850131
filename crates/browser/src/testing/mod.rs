//! What a game's own tests run: whole matches in virtual time, and the checks of `game check`.

mod check;
mod simulation;

pub use check::{Engines, check};
pub use simulation::{Players, Simulation};
