//! What rooms need from the parts of the server that play matches and hold games.

use std::net::IpAddr;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tickseal_sim::format::{GameId, Hash, Header, MatchId, Occupant, Reveal, Signed};
use tickseal_store::{
    BookingProgress, NewBooking, OpenBooking, ReplayEntry, StartedMatch, StoreError,
};

/// Starts the matches that rooms ask for, and says how they have ended.
#[async_trait]
pub trait Matches: Send + Sync {
    /// Unix time, on the clock that players sync to. It never jumps.
    fn now(&self) -> Duration;

    /// Sets the header's issuer, signs it, and reserves what the match needs. It must not wait.
    /// `reveal` is the server's share of a secret match's seed.
    fn prepare(
        &self,
        header: Header,
        reveal: Option<Reveal>,
        players: Vec<IpAddr>,
    ) -> Result<PreparedMatch, StartError>;

    /// Signs an admission to a running match, with the key of its header. It must not wait.
    fn admit(&self, header: &Header, occupant: Occupant) -> Result<Signed<Occupant>, StartError>;

    /// The replay that has settled a match, or else the most trusted of those that are stored.
    async fn best_replay(&self, id: MatchId) -> Result<Option<ReplayEntry>, StoreError>;

    /// Where the matches that are booked are kept.
    fn bookings(&self) -> &dyn Bookings;
}

/// The rows of bookings, which outlast their rooms. Rooms never record a no-show: they only keep a
/// row up to date until its time is up.
#[async_trait]
pub trait Bookings: Send + Sync {
    /// Stores all of `bookings` or none.
    async fn add(&self, bookings: &[NewBooking]) -> Result<(), StoreError>;

    /// Those whose matches may still start.
    async fn open(&self) -> Result<Vec<OpenBooking>, StoreError>;

    /// Fails with [`StoreError::BookingClosed`] if the booking is no longer open.
    async fn advance(&self, progress: &BookingProgress) -> Result<(), StoreError>;

    /// Notes that the server may have kept these matches from starting.
    async fn interrupt(&self, match_ids: &[String]) -> Result<(), StoreError>;

    /// Returns the id of the room's match, unless there is no open booking with this code.
    async fn cancel(&self, code: &str) -> Result<Option<String>, StoreError>;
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

/// Why a match cannot start, or take a player.
#[derive(Debug)]
pub enum StartError {
    /// The server is stopping.
    Stopping,
    /// A limit has been reached, which the text explains to the player.
    Busy(String),
}

/// What a room must know of a game that the server has.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GameInfo {
    /// The version of its ABI.
    pub abi: u32,
    /// For a script, the hash of its bundle.
    pub bundle: Option<Hash>,
}

/// The modules and bundles of the games that a room's rules may name.
#[async_trait]
pub trait GameModules: Send + Sync {
    /// A game that the server is known to have. [`Self::look_up`] may yet find another.
    fn info(&self, game: &GameId) -> Option<GameInfo>;

    /// Asks the database for a game, since `tickseal game add` may have just put it there.
    async fn look_up(&self, game: &GameId) -> Result<Option<GameInfo>, StoreError>;

    /// Whether a match of this game could start without a wait.
    fn is_compiled(&self, game: &GameId) -> bool;

    /// Returns once the game is compiled, or has failed to compile.
    async fn compile(&self, game: &GameId);
}
