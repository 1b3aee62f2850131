//! All that a host tells a game before the first tick.

use super::Occupant;
use crate::Setup;

/// A [`Setup`], with what ABI 2 adds to it.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    /// The seed, the seats, the tick and the options.
    pub setup: Setup<'a>,
    /// Who starts in which seat.
    pub starters: &'a [Occupant],
    /// Whether players must not be able to foresee the game's random numbers.
    pub is_secret: bool,
}

impl<'a> Start<'a> {
    /// The start of a match whose seed everybody knows.
    pub fn public(setup: Setup<'a>, starters: &'a [Occupant]) -> Self {
        Self { setup, starters, is_secret: false }
    }
}
