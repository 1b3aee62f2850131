//! Finds the faults that would spoil a match, before players do.
//!
//! A [`Script`] of random commands and actions is played once as a verifier plays it. Each of the
//! `trials` then plays it as some other host would, and must come to the same state at every tick.
//!
//! It does not know what runs the game. For `game check` that is the sandbox, and for
//! `tickseal/testing` the test's own JavaScript engine.

mod actions;
mod commands;
mod drawing;
mod finding;
mod plan;
mod progress;
mod script;
mod seating;
mod subject;
mod trials;

pub use actions::RandomActions;
pub use commands::RandomCommands;
pub use drawing::{Drawing, FailedCall};
pub use finding::{Finding, Kind};
pub use plan::Plan;
pub use progress::{Progress, no_ending_warning};
pub use script::{Moves, Script};
pub use subject::Subject;
