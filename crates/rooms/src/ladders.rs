//! What the queues need from the part of the server that keeps ladders.

use std::time::Duration;

use async_trait::async_trait;
use tickseal_hub::User;
use tickseal_sim::format::{Hash, MatchId, Rules};
use tickseal_store::StoreError;

/// Gives players' ratings, and is told which matches count.
#[async_trait]
pub trait Ladders: Send + Sync {
    /// One for each ladder. They are read once, at the start.
    fn queues(&self) -> Vec<QueueRules>;

    /// Refuses a login that the ladder does not take.
    fn check_login(&self, ladder: &str, user: &User) -> Result<(), QueueError>;

    /// For each of `users`, the rating to match them by, or `None` if they have been struck out.
    async fn ratings(&self, ladder: &str, users: &[&str]) -> Result<Vec<Option<f64>>, QueueError>;

    /// The seed of a match that is booked at Unix time `now`, if the ladder fixes it.
    fn seed(&self, ladder: &str, now: Duration) -> Option<Hash>;

    /// Stores that these matches, which were booked with the seed of `now`, are the ladder's.
    async fn expect(
        &self,
        ladder: &str,
        now: Duration,
        matches: Vec<RankedMatch>,
    ) -> Result<(), QueueError>;
}

/// Whom a ladder's queue brings together, and what it books for them.
#[derive(Clone)]
pub struct QueueRules {
    /// The ladder's name.
    pub ladder: String,
    /// The game that a page must state.
    pub game: String,
    /// And its version.
    pub version: String,
    /// What is played.
    pub rules: Rules,
    /// The seats of each team, with every seat once. A player who plays alone is a team of one.
    pub teams: Vec<Vec<usize>>,
    /// How far apart ratings may be.
    pub window: Window,
    /// How long a booked room waits for its players.
    pub show_up_seconds: u64,
    /// Whether device logins may play.
    pub allow_devices: bool,
    /// Whether anybody who has a room's code may watch.
    pub allow_watchers: bool,
}

/// How far from a player's rating those of the others may be, in rating points.
#[derive(Clone, Copy)]
pub struct Window {
    /// On entering the queue.
    pub start: f64,
    /// What each second of waiting adds.
    pub growth: f64,
}

/// A match that a queue has booked.
pub struct RankedMatch {
    /// The booking's match.
    pub id: MatchId,
    /// The user and the name in each seat.
    pub players: Vec<(String, String)>,
}

/// Why a ladder does not take a player, or a match.
#[derive(Debug, thiserror::Error)]
pub enum QueueError {
    /// The text tells the player why.
    #[error("{0}")]
    Refused(String),
    /// The database has failed.
    #[error(transparent)]
    Store(StoreError),
}

impl QueueRules {
    pub(crate) fn size(&self) -> usize {
        self.teams.iter().map(Vec::len).sum()
    }
}

impl Window {
    pub(crate) fn after(self, waited: Duration) -> f64 {
        self.start + self.growth * waited.as_secs_f64()
    }
}
