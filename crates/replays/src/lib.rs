//! Stores uploaded replays and those of live matches, verifies them, signs the verdicts and sends
//! them to the webhook. It knows nothing of rooms, sockets or HTTP routes.
//!
//! The database is the queue: a replay without a report is waiting. So a restart loses nothing,
//! and all nodes on one PostgreSQL have one queue.

mod description;
mod intake;
mod keys;
mod limits;
mod no_shows;
mod packed;
mod queue;
mod storage;
mod traces;
mod verifier;
mod webhook;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tickseal_games::Games;
use tickseal_https::Endpoint;
use tickseal_sim::format::{Hash, MatchId};
use tickseal_store::{ReplayEntry, RetentionClock, Store, StoreError};
use tickseal_tasks::Supervisor;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

pub use self::intake::{UploadError, Uploader};
pub use self::keys::{Key, Keys};
pub use self::limits::MAX_UPLOAD_BYTES;
use self::limits::{MAX_LISTED_PER_MATCH, MAX_PARSING, REPORT_POLL};
pub use self::packed::PackedLog;
use self::storage::Storage;
pub use self::verifier::Verifier;

/// What an operator can set.
pub struct ReplaySettings {
    /// The size of all stored replays.
    pub max_bytes: u64,
    /// How long one is kept. Without it, for ever.
    pub retention: Option<Duration>,
    /// Is sent the verdicts on this server's matches.
    pub webhook: Option<Endpoint>,
}

/// Counts of the stored replays.
#[derive(Debug)]
pub struct ReplayStats {
    /// How many have each verdict. The queue's length is that of `pending`.
    pub verdicts: Vec<(String, u64)>,
    /// How much of the quota is used.
    pub used_bytes: u64,
    /// The quota.
    pub max_bytes: u64,
    /// Verdicts that the webhook has yet to accept.
    pub undelivered: u64,
}

/// A server's replays.
pub struct Replays {
    store: Store,
    keys: Arc<Keys>,
    storage: Storage,
    retention: Option<Duration>,
    webhook: Option<Endpoint>,
    parsing: Semaphore,
    verifier: Arc<Verifier>,
}

impl Replays {
    /// Starts the tasks that verify and expire replays, call the webhook and refresh the keys.
    pub async fn start(
        store: Store,
        games: Arc<Games>,
        keys: Arc<Keys>,
        settings: ReplaySettings,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, StoreError> {
        let ReplaySettings { max_bytes, retention, webhook } = settings;
        let storage = Storage::open(store.clone(), max_bytes).await?;
        // Before anything is stored, since its first reading may go by the newest write.
        let mut clock = RetentionClock::new(store.clone());
        clock.tick().await?;
        let (has_webhook, workers) = (webhook.is_some(), NonZeroUsize::MIN);
        let verifier =
            Verifier::start(store.clone(), games, keys.clone(), has_webhook, workers, supervisor);
        let parsing = Semaphore::new(MAX_PARSING);
        let replays =
            Arc::new(Self { store, keys, storage, retention, webhook, parsing, verifier });
        supervisor.spawn("key refresh", replays.keys.clone().refresh_forever());
        supervisor.spawn("replay retention", replays.clone().expire_forever(clock));
        if has_webhook {
            supervisor.spawn("webhook", replays.clone().deliver_forever());
        }
        Ok(replays)
    }

    /// The replays of a match that this server issued, the one that settled it first.
    pub async fn of_match(&self, match_id: MatchId) -> Result<Vec<ReplayEntry>, StoreError> {
        self.store.own_replays_of(&match_id.to_string(), MAX_LISTED_PER_MATCH).await
    }

    /// The result that a match keeps, though the report on the replay that settled it has since been
    /// replaced by one with another result or none.
    pub async fn kept_result(&self, match_id: MatchId) -> Result<Option<Value>, StoreError> {
        let kept = self.store.kept_result(&match_id.to_string()).await?;
        Ok(kept.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// A replay's entry, as soon as it has its report or when `max_wait` has passed.
    pub async fn await_report(
        &self,
        id: Hash,
        max_wait: Duration,
    ) -> Result<Option<ReplayEntry>, StoreError> {
        let deadline = Instant::now() + max_wait;
        // Another node's verifier does not wake this one.
        let poll = if self.store.is_shared() { REPORT_POLL } else { max_wait };
        let mut reported = self.verifier.reported.subscribe();
        loop {
            let entry = self.store.replay(&id.to_string()).await?;
            let is_waiting = entry.as_ref().is_some_and(|entry| entry.report.is_none());
            if !is_waiting || Instant::now() >= deadline {
                return Ok(entry);
            }
            _ = timeout_at(deadline.min(Instant::now() + poll), reported.changed()).await;
        }
    }

    /// Deletes a replay. False if there is none with this id.
    pub async fn delete(&self, id: Hash) -> Result<bool, StoreError> {
        self.storage.delete(&id.to_string()).await
    }

    /// The keys that sign this server's headers and verdicts.
    pub fn keys(&self) -> &Arc<Keys> {
        &self.keys
    }

    /// This node's verifier.
    pub fn verifier(&self) -> &Verifier {
        &self.verifier
    }

    /// Whether PostgreSQL is unreachable, which the verifier finds out within seconds.
    pub fn is_storage_failing(&self) -> bool {
        self.store.is_unreachable()
    }

    /// The current counts.
    pub async fn stats(&self) -> Result<ReplayStats, StoreError> {
        Ok(ReplayStats {
            verdicts: self.store.count_verdicts().await?,
            used_bytes: self.store.replay_bytes().await?,
            max_bytes: self.storage.max_bytes,
            undelivered: self.store.count_deliveries().await?,
        })
    }

    /// Whether a match may start whose replay the server will have to keep.
    pub fn has_room(&self) -> bool {
        self.storage.has_room()
    }
}
