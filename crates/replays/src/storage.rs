//! The quota of replays, and their retention.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tickseal_store::{
    Intake, NewReplay, Quota, RetentionClock, Store, StoreError, Token, unix_millis,
};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::limits::{ANONYMOUS_SHARE, MAINTENANCE_INTERVAL, MAX_EXPIRED_AT_ONCE, MAX_STORING};
use super::{Replays, UploadError};

/// Stores and deletes replays. The database counts their bytes, for all nodes together.
pub(super) struct Storage {
    store: Store,
    pub(super) max_bytes: u64,
    /// That count as it was last read, for callers that cannot wait for the database.
    used: AtomicU64,
    storing: Semaphore,
}

impl Storage {
    pub(super) async fn open(store: Store, max_bytes: u64) -> Result<Self, StoreError> {
        store.recount_replays().await?;
        let used = store.replay_bytes().await?.into();
        let storing = Semaphore::new(if store.is_shared() { MAX_STORING } else { 1 });
        Ok(Self { store, max_bytes, used, storing })
    }

    pub(super) fn has_room(&self) -> bool {
        self.used.load(Relaxed) < self.max_bytes
    }

    /// If this fails, the next round of maintenance reads the usage again.
    async fn read_usage(&self) {
        match self.store.replay_bytes().await {
            Ok(used) => self.used.store(used, Relaxed),
            Err(error) => error.log("measure the replays"),
        }
    }

    /// Stores an upload if it fits. Past `max_per_match` replays of a match, it counts as
    /// anonymous.
    pub(super) async fn admit(
        &self,
        replay: NewReplay,
        max_per_match: u64,
    ) -> Result<(), UploadError> {
        let _permit = self.storing.acquire().await;
        let (bytes, anonymous_bytes) = (self.max_bytes, self.max_bytes / ANONYMOUS_SHARE);
        let quota = Quota { bytes, anonymous_bytes, max_per_match };
        let store = self.store.clone();
        match off_thread(async move { store.insert_replay(&replay, quota).await }).await? {
            Intake::Stored => self.read_usage().await,
            Intake::Known => {}
            Intake::Full => return Err(UploadError::Full),
            Intake::AnonymousFull => return Err(UploadError::AnonymousFull),
        }
        Ok(())
    }

    /// Stores the server's own log of a match in place of its parts. The quota does not apply: it
    /// was checked when the match started.
    pub(super) async fn replace_live_log(
        &self,
        replay: NewReplay,
        lease: Option<Token>,
    ) -> Result<(), StoreError> {
        let store = self.store.clone();
        off_thread(async move { store.replace_live_log(&replay, lease).await }).await?;
        self.read_usage().await;
        Ok(())
    }

    pub(super) async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        let _permit = self.storing.acquire().await;
        let was_there = self.store.delete_replay(id).await?;
        self.read_usage().await;
        Ok(was_there)
    }
}

/// sqlx copies a log, and for PostgreSQL encrypts it, on the thread that polls the query.
async fn off_thread<T: Send + 'static>(write: impl Future<Output = T> + Send + 'static) -> T {
    let runtime = Handle::current();
    let written = spawn_blocking(move || runtime.block_on(write)).await;
    written.expect("storing does not panic, and nobody cancels it")
}

impl Replays {
    pub(super) async fn expire_forever(self: Arc<Self>, mut clock: RetentionClock) {
        loop {
            if let Err(error) = self.expire(&mut clock).await {
                error.log("delete old replays");
            }
            tokio::time::sleep(MAINTENANCE_INTERVAL).await;
            self.storage.read_usage().await;
        }
    }

    async fn expire(&self, clock: &mut RetentionClock) -> Result<(), StoreError> {
        // Also without a retention, since the next start may have one.
        clock.tick().await?;
        let Some(retention) = self.retention else { return Ok(()) };
        // A replay has its time from a node's clock, which may be behind PostgreSQL's.
        let by_own_clock = unix_millis() - i64::try_from(retention.as_millis()).unwrap_or(i64::MAX);
        let before = clock.cutoff(retention).min(by_own_clock);
        let old = self.store.replays_before(before, self.webhook.is_some(), MAX_EXPIRED_AT_ONCE);
        for id in old.await? {
            self.storage.delete(&id).await?;
        }
        self.store.delete_bookings_before(before, MAX_EXPIRED_AT_ONCE).await
    }
}
