//! Where the journal writes. It is a trait so that tests can keep logs in memory, in virtual time.

use std::sync::Arc;

use async_trait::async_trait;
use tickseal_replays::{PackedLog, Replays};
use tickseal_sim::format::MatchId;
use tickseal_store::{LogPart, Store, StoreError, Token};

#[async_trait]
pub(crate) trait LogStore: Send + Sync {
    /// Whether the database is reachable, and the quota of replays not used up.
    fn has_room(&self) -> bool;

    /// See [`Store::append_live_logs`].
    async fn append(&self, parts: &[LogPart]) -> Result<Vec<String>, StoreError>;

    /// The stored parts of a log, joined.
    async fn read(&self, id: MatchId) -> Result<Vec<u8>, StoreError>;

    /// Stores a replay in place of those parts. See [`Store::replace_live_log`].
    async fn replace(
        &self,
        id: MatchId,
        lease: Option<Token>,
        replay: PackedLog,
    ) -> Result<(), StoreError>;
}

pub(crate) struct DatabaseLogs {
    pub(crate) store: Store,
    pub(crate) replays: Arc<Replays>,
}

#[async_trait]
impl LogStore for DatabaseLogs {
    fn has_room(&self) -> bool {
        !self.store.is_unreachable() && self.replays.has_room()
    }

    async fn append(&self, parts: &[LogPart]) -> Result<Vec<String>, StoreError> {
        self.store.append_live_logs(parts).await
    }

    async fn read(&self, id: MatchId) -> Result<Vec<u8>, StoreError> {
        self.store.live_log(&id.to_string()).await
    }

    async fn replace(
        &self,
        id: MatchId,
        lease: Option<Token>,
        replay: PackedLog,
    ) -> Result<(), StoreError> {
        self.replays.replace_live_log(id, lease, replay).await
    }
}
