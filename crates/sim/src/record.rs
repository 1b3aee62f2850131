//! What ABI 2 tells a game besides its setup and its commands.

use crate::Seat;

/// One piece of news for a game.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// This player now sits in this seat.
    Player(Seat, Player),
    /// This seat acts, with this JSON.
    Action(Seat, String),
    /// The match is secret.
    Secret,
}

/// Who is in a seat.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Player {
    /// What the player asked to be called.
    pub name: String,
    /// The id under which the player logged in.
    pub user: String,
    /// What the player picked in the lobby, as JSON, and `null` for nothing. It can be any value,
    /// also one that a strict parser refuses, such as `1e999`.
    pub metadata: String,
}

impl Player {
    /// A player with these fields.
    pub fn new(name: &str, user: &str, metadata: &str) -> Self {
        Self { name: name.into(), user: user.into(), metadata: metadata.into() }
    }
}
