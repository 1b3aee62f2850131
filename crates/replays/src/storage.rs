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

use super::limits::{CHORE_INTERVAL, GUESTS_SHARE, MAX_EXPIRED_AT_ONCE, MAX_STORING};
use super::{Replays, UploadError};

/// Every replay comes and goes through this. The database counts what they take, for all nodes.
pub(super) struct Storage {
    store: Store,
    pub(super) max_bytes: u64,
    /// That count as it was last read, for those who cannot wait.
    used: AtomicU64,
    storing: Semaphore,
}

impl Storage {
    pub(super) async fn open(store: Store, max_bytes: u64) -> Result<Self, StoreError> {
        store.recount_replays().await?;
        let used = store.replay_bytes().await?.into();
        let storing = Semaphore::new(if store.is_postgres() { MAX_STORING } else { 1 });
        Ok(Self { store, max_bytes, used, storing })
    }

    pub(super) fn has_room(&self) -> bool {
        self.used.load(Relaxed) < self.max_bytes
    }

    /// Should it fail, the next chore makes up for that.
    async fn read_usage(&self) {
        match self.store.replay_bytes().await {
            Ok(used) => self.used.store(used, Relaxed),
            Err(error) => error.log("measure the replays"),
        }
    }

    /// Stores an upload if it fits. If its match has `crowd` replays already, it counts as a guest's.
    pub(super) async fn admit(&self, replay: NewReplay, crowd: u64) -> Result<(), UploadError> {
        let _turn = self.storing.acquire().await;
        let (bytes, guest_bytes) = (self.max_bytes, self.max_bytes / GUESTS_SHARE);
        let quota = Quota { bytes, guest_bytes, crowd };
        let store = self.store.clone();
        match off_thread(async move { store.insert_replay(&replay, quota).await }).await? {
            Intake::Stored => self.read_usage().await,
            Intake::Known => {}
            Intake::Full => return Err(UploadError::Full),
            Intake::FullOfGuests => return Err(UploadError::FullOfGuests),
        }
        Ok(())
    }

    /// Stores the server's own log of a match in place of its parts. The quota does not apply: it
    /// was asked when the match started.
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
        let _turn = self.storing.acquire().await;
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
            tokio::time::sleep(CHORE_INTERVAL).await;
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
        Ok(())
    }
}
