//! Finds the stored records that have outlived their lifetime.

use std::collections::BTreeMap;
use std::time::Duration;

use tickseal_store::{AgedRecord, Store, StoreError};
use tokio::time::Instant;

use crate::cache::Retention;
use crate::limits::{EXPIRY_INTERVAL, RECORDS_PER_EXPIRY};

/// Walks the table from its oldest write on, once for each lifetime, and so looks at each write
/// only once.
pub(super) struct Expiry {
    store: Store,
    retention: Retention,
    last_seen: BTreeMap<Duration, Option<AgedRecord>>,
    due: Instant,
}

impl Expiry {
    pub(super) fn new(store: Store, retention: Retention) -> Self {
        let last_seen = retention.lifetimes.iter().map(|(_, lifetime)| (*lifetime, None)).collect();
        Self { store, retention, last_seen, due: Instant::now() }
    }

    pub(super) fn is_due(&self) -> bool {
        !self.last_seen.is_empty() && self.due <= Instant::now()
    }

    /// If a search is due, gives `delete` the records that have expired by the time `now_ms`.
    pub(super) async fn run<F: Future<Output = Result<(), StoreError>>>(
        &mut self,
        now_ms: impl Future<Output = Result<i64, StoreError>>,
        delete: impl Fn(Vec<AgedRecord>) -> F,
    ) -> Result<(), StoreError> {
        if !self.is_due() {
            return Ok(());
        }
        self.due = Instant::now() + EXPIRY_INTERVAL;
        let now_ms = now_ms.await?;
        for (&lifetime, last_seen) in &mut self.last_seen {
            let before = now_ms - lifetime.as_millis().try_into().unwrap_or(i64::MAX);
            let mut aged =
                self.store.aged_records(before, last_seen.as_ref(), RECORDS_PER_EXPIRY).await?;
            let (is_full, last) = (aged.len() == RECORDS_PER_EXPIRY as usize, aged.last().cloned());
            aged.retain(|AgedRecord { name, .. }| {
                self.retention.lifetime(name) == Some(lifetime)
                    && !self.retention.is_memory_only(name)
            });
            delete(aged).await?;
            *last_seen = last.or(last_seen.take());
            if is_full {
                self.due = Instant::now();
            }
        }
        Ok(())
    }
}
