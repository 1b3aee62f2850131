//! Where a match runs: the one thing that differs between a single server and a cluster.

use std::net::IpAddr;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tickseal_sim::Seat;
use tickseal_sim::format::{Header, MatchId, Mode, Occupant, Signed};
use tickseal_store::{StoreError, Token};

use crate::clock::Clock;
use crate::close_reason::CloseReason;
use crate::connection::Connection;

#[async_trait]
pub(crate) trait Placement: Send + Sync {
    /// The clock that players sync to.
    fn clock(&self) -> &Clock;

    /// The lease under which a new match would run here. `None` while this server cannot be sure
    /// that it would keep the match.
    fn lease(&self) -> Option<Box<dyn MatchLease>>;

    /// Whether another server would run a match that this one offers.
    fn has_other_host(&self) -> bool;

    /// Where a match is that is not running here. `None` if it is free to [claim](Self::claim).
    async fn locate(&self, id: MatchId, mode: Mode) -> Result<Option<RemoteMatch>, CloseReason>;

    /// Takes a free match, unless another server has just done so.
    async fn claim(&self, id: MatchId, mode: Mode) -> Result<Claim, CloseReason>;

    /// Opens a connection to the feed of a match, if another server has that match.
    async fn watch(
        &self,
        request: WatchRequest,
    ) -> Result<Option<Box<dyn Connection>>, CloseReason>;

    /// Whether any server is sealing this match, or has yet to store its replay.
    async fn is_sealing(&self, id: MatchId) -> Result<bool, StoreError>;

    /// Called last when the server stops: every match has ended, and the journal has stored what it
    /// could.
    async fn leave(&self);
}

/// A match's right to run on this server. It is dropped when the match ends.
pub(crate) trait MatchLease: Send {
    /// Fences what the match writes. `None` if no other server can ever take the match.
    fn token(&self) -> Option<Token>;

    /// Whether another server may have taken the match.
    fn is_lost(&self) -> bool;

    /// Where servers take turns with a `mesh` match, the Unix milliseconds between which this one
    /// may grant terms.
    fn grant_window(&self) -> Option<(i64, i64)>;
}

pub(crate) enum Claim {
    Won(Box<dyn MatchLease>),
    Lost(RemoteMatch),
}

/// Opens a connection to a match on another server.
pub(crate) type RemoteMatch =
    Box<dyn FnOnce(&JoinRequest) -> Result<Box<dyn Connection>, CloseReason> + Send>;

/// Asks for a match's feed. Nodes send it to each other as JSON.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct WatchRequest {
    pub(crate) id: MatchId,
    /// The first watcher's.
    pub(crate) address: IpAddr,
}

/// A hello that has been checked. Nodes send it to each other as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct JoinRequest {
    pub(crate) header: Signed<Header>,
    pub(crate) seat: Seat,
    /// Absent for a starter.
    pub(crate) admission: Option<Signed<Occupant>>,
    pub(crate) address: IpAddr,
}
