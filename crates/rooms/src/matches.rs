//! What rooms need from the parts of the server that play matches and hold games.

use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use tickseal_sim::format::{GameId, Header, Signed};
use tickseal_store::{StartedMatch, StoreError};

/// Starts the matches that rooms ask for.
pub trait Matches: Send + Sync {
    /// Unix time, on the clock that players sync to. It never jumps.
    fn now(&self) -> Duration;

    /// Sets the header's issuer, signs it, and reserves what the match needs. It must not wait.
    fn prepare(&self, header: Header, players: Vec<IpAddr>) -> Result<PreparedMatch, StartError>;
}

/// A match that starts once its room is stored. Dropping it frees what was reserved.
pub struct PreparedMatch {
    /// What the players are sent.
    pub header: Signed<Header>,
    /// What a cluster stores in the same statement as the room.
    pub record: Option<StartedMatch>,
    /// Starts the match.
    pub launch: Box<dyn FnOnce() + Send>,
}

/// Why a match cannot start.
#[derive(Debug)]
pub enum StartError {
    /// The server is stopping.
    Stopping,
    /// A limit has been reached, which the text explains to the player.
    Busy(String),
}

/// The modules and bundles of the games that a room's rules may name.
#[async_trait]
pub trait GameModules: Send + Sync {
    /// Whether the server is known to have a game. If not, [`Self::look_up`] may yet find it.
    fn is_known(&self, game: &GameId) -> bool;

    /// Asks the database for a game, since `tickseal game add` may have just put it there.
    async fn look_up(&self, game: &GameId) -> Result<bool, StoreError>;

    /// Whether a match of this game could start without a wait.
    fn is_compiled(&self, game: &GameId) -> bool;

    /// Returns once the game is compiled, or has failed to compile.
    async fn compile(&self, game: &GameId);
}
