//! The game under test.

use tickseal_sim::{Engine, Fault};

/// A game of which any number can be run.
pub trait Subject {
    /// A running game.
    type Engine: Engine;

    /// A game that is not yet started. `is_baseline` marks the run that the next are compared with.
    fn engine(&self, is_baseline: bool) -> Result<Self::Engine, Fault>;

    /// The length of a command, if the game declares its input.
    fn command_bytes(&self) -> Option<usize>;

    /// Whether its ABI has empty seats, newcomers, actions and secrets.
    fn has_abi_2(&self) -> bool;

    /// Whether the game is written in TypeScript.
    fn is_script(&self) -> bool;

    /// The instructions of the last step, where they are counted.
    fn last_step_fuel(_engine: &Self::Engine) -> u64 {
        0
    }
}
