//! The quota of replays, and their retention.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tickseal_store::{NewReplay, Store, StoreError};
use tokio::sync::Mutex;

use super::limits::{CHORE_INTERVAL, GUESTS_SHARE, MAX_EXPIRED_AT_ONCE, OVERHEAD_BYTES};
use super::{Replays, UploadError};
use crate::clock::unix_millis;

/// Every replay comes and goes through this, which keeps the count of what they take.
pub(super) struct Storage {
    store: Store,
    pub(super) max_bytes: u64,
    /// That of guests' replays at 1, and that of the others at 0.
    used: [AtomicU64; 2],
    /// Held from the look at the quota until the count is right again.
    admitting: Mutex<()>,
}

impl Storage {
    pub(super) async fn open(store: Store, max_bytes: u64) -> Result<Self, StoreError> {
        let used = <[AtomicU64; 2]>::default();
        for of_guests in [false, true] {
            let usage = store.replay_usage(of_guests).await?;
            used[usize::from(of_guests)].store(usage.bytes + usage.count * OVERHEAD_BYTES, Relaxed);
        }
        Ok(Self { store, max_bytes, used, admitting: Mutex::default() })
    }

    pub(super) fn used_bytes(&self) -> u64 {
        self.used.iter().map(|used| used.load(Relaxed)).sum()
    }

    /// Stores an upload if it fits. It is a guest's also if its match has `crowd` replays already.
    pub(super) async fn admit(&self, mut replay: NewReplay, crowd: u64) -> Result<(), UploadError> {
        let _admitting = self.admitting.lock().await;
        if self.store.replay(&replay.id).await?.is_some() {
            return Ok(());
        }
        if replay.is_own && !replay.is_guest {
            replay.is_guest = self.store.count_kept_replays_of(&replay.match_id).await? >= crowd;
        }
        let (used, cost) = (&self.used[usize::from(replay.is_guest)], cost(&replay));
        if self.used_bytes() + cost > self.max_bytes {
            return Err(UploadError::Full);
        }
        if replay.is_guest && used.load(Relaxed) + cost > self.max_bytes / GUESTS_SHARE {
            return Err(UploadError::FullOfGuests);
        }
        if self.store.insert_replay(&replay).await? {
            used.fetch_add(cost, Relaxed);
        }
        Ok(())
    }

    /// Stores the server's own log of a match in place of its parts. The quota does not apply: it
    /// was asked when the match started.
    pub(super) async fn keep(&self, replay: &NewReplay) -> Result<(), StoreError> {
        if self.store.replace_live_log(replay).await? {
            self.used[0].fetch_add(cost(replay), Relaxed);
        }
        Ok(())
    }

    pub(super) async fn delete(&self, id: &str) -> Result<bool, StoreError> {
        let _admitting = self.admitting.lock().await;
        let Some((bytes, is_guest)) = self.store.delete_replay(id).await? else { return Ok(false) };
        let less = |used: u64| Some(used.saturating_sub(bytes + OVERHEAD_BYTES));
        _ = self.used[usize::from(is_guest)].fetch_update(Relaxed, Relaxed, less);
        Ok(true)
    }
}

fn cost(replay: &NewReplay) -> u64 {
    replay.log.len() as u64 + OVERHEAD_BYTES
}

impl Replays {
    pub(super) async fn keep_expiring(self: Arc<Self>) {
        let Some(retention) = self.retention else { return };
        loop {
            if let Err(error) = self.expire(retention).await {
                tracing::error!("cannot delete old replays: {error}");
            }
            tokio::time::sleep(CHORE_INTERVAL).await;
        }
    }

    async fn expire(&self, retention: Duration) -> Result<(), StoreError> {
        let before = unix_millis() - i64::try_from(retention.as_millis()).unwrap_or(i64::MAX);
        let old = self.store.replays_before(before, self.webhook.is_some(), MAX_EXPIRED_AT_ONCE);
        for id in old.await? {
            self.storage.delete(&id).await?;
        }
        Ok(())
    }
}
