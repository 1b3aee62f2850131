//! A server that shares its matches with no other, on SQLite or on PostgreSQL: they all run here.

use std::sync::Arc;

use async_trait::async_trait;
use tickseal_sim::format::{MatchId, Mode};
use tickseal_store::{Store, StoreError, Token};

use crate::clock::Clock;
use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::journal::Journal;
use crate::placement::{Claim, MatchLease, Placement, RemoteMatch, WatchRequest};

pub(crate) struct SingleServer {
    clock: Clock,
    journal: Arc<Journal>,
}

/// Nobody can take a match from a single server.
pub(crate) struct PermanentLease;

impl SingleServer {
    /// Makes replays of the logs that a crash, or a cluster, has left in the database.
    pub(crate) async fn recover(store: &Store, journal: Arc<Journal>) -> Result<Self, StoreError> {
        // The database may have been a cluster's, and may be one's again.
        if let Some(cluster) = store.cluster() {
            cluster.delete_sealed_leases().await?;
        }
        for id in store.live_matches().await?.iter().filter_map(|id| id.parse().ok()) {
            journal.adopt(id, None);
        }
        // A server with a full disk still starts, and tries again.
        journal.flush().await;
        Ok(Self { clock: Clock::new(), journal })
    }
}

#[async_trait]
impl Placement for SingleServer {
    fn clock(&self) -> &Clock {
        &self.clock
    }

    fn lease(&self) -> Option<Box<dyn MatchLease>> {
        Some(Box::new(PermanentLease))
    }

    fn has_other_host(&self) -> bool {
        false
    }

    /// A `mesh` match keeps no state that must last, so its header is enough to set it up again.
    async fn locate(&self, _: MatchId, mode: Mode) -> Result<Option<RemoteMatch>, CloseReason> {
        if mode == Mode::Mesh { Ok(None) } else { Err(CloseReason::MatchOver) }
    }

    async fn claim(&self, _: MatchId, _: Mode) -> Result<Claim, CloseReason> {
        Ok(Claim::Won(Box::new(PermanentLease)))
    }

    async fn watch(&self, _: WatchRequest) -> Result<Option<Box<dyn Connection>>, CloseReason> {
        Ok(None)
    }

    async fn is_sealing(&self, id: MatchId) -> Result<bool, StoreError> {
        Ok(self.journal.contains(id))
    }

    async fn leave(&self) {}
}

impl MatchLease for PermanentLease {
    fn token(&self) -> Option<Token> {
        None
    }

    fn is_lost(&self) -> bool {
        false
    }

    fn grant_window(&self) -> Option<(i64, i64)> {
        None
    }
}
