//! Carries records between the broker and the database.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tickseal_store::{AgedRecord, StoreError};
use tokio::time::{sleep, timeout};

use crate::hub::{Shared, now};
use crate::limits::{
    COMMIT_INTERVAL, COMMIT_RETRY_DELAY, EXPIRY_INTERVAL, RECORDS_PER_EXPIRY, RECORDS_PER_LOAD,
};
use crate::memory::Account;
use crate::records::{Load, Retention, Unavailable};
use crate::scheduler::without_queueing;

pub(crate) async fn load(
    shared: &Shared,
    account: &Arc<Account>,
    Load { names, epoch }: Load,
) -> Result<(), Unavailable> {
    let failed = |error: StoreError| {
        tracing::error!(%error, "cannot load records");
        Unavailable::NOT_LOADED
    };
    without_queueing(measure(shared)).await.map_err(failed)?;
    for names in names.chunks(RECORDS_PER_LOAD) {
        let _permits = account.loads.acquire_many(names.len() as u32).await;
        let found = without_queueing(shared.store.load_records(names)).await.map_err(failed)?;
        let mut found: HashMap<_, _> = found.into_iter().collect();
        shared.with_broker(|broker, _| {
            let cache = &mut broker.topics.records.cache;
            names.iter().try_for_each(|name| {
                cache.request(name, account);
                cache.fill(name, found.remove(name), epoch)
            })
        })?;
    }
    Ok(())
}

/// Every change follows this, so nothing can alter the table while it is measured.
async fn measure(shared: &Shared) -> Result<(), StoreError> {
    let measure = async || {
        let usage = shared.store.record_usage().await?;
        shared.with_broker(|broker, _| broker.topics.records.cache.add_usage(usage));
        Ok(())
    };
    shared.measured.get_or_try_init(measure).await.copied()
}

/// Commits at once when a client waits for it, and otherwise at intervals. Whatever is written
/// during one commit shares the next, so a slow disk makes groups larger and delays no delivery.
pub(crate) async fn keep_committing(shared: Arc<Shared>, retention: Retention) {
    let mut expiry = Expiry::new(retention);
    let mut failing = false;
    // At once, so that the statistics are right before any record has been used.
    if let Some(Err(error)) = shared.stop.run_until_cancelled(measure(&shared)).await {
        tracing::error!(%error, "cannot count the records");
    }
    let due = || timeout(COMMIT_INTERVAL, shared.commit_awaited.notified());
    while shared.stop.run_until_cancelled(due()).await.is_some() {
        let result = async { commit(&shared).await.and(expiry.run(&shared).await) }.await;
        match (&result, std::mem::replace(&mut failing, result.is_err())) {
            (Err(error), false) => {
                let mend = if shared.store.is_unreachable() { "" } else { "; check the disk" };
                tracing::error!(%error, "cannot save records, so writes are refused{mend}");
            }
            (Ok(()), true) => tracing::info!("records are being saved again"),
            _ => {}
        }
        if failing {
            shared.stop.run_until_cancelled(sleep(COMMIT_RETRY_DELAY)).await;
        }
    }
    if let Err(error) = commit(&shared).await {
        tracing::error!(%error, "cannot save records; writes that were not acknowledged are lost");
    }
}

async fn commit(shared: &Shared) -> Result<(), StoreError> {
    let commit = shared.with_broker(|broker, _| broker.topics.records.begin_commit());
    let result = shared.store.save_records(&commit.changes, unix_millis()).await;
    shared.with_broker(|broker, post| {
        broker.topics.records.finish_commit(commit, result.is_ok(), post);
    });
    result
}

/// Walks the table from its oldest write on, once for each lifetime, and so looks at each write
/// once. It runs between commits, so no row can change while it is being judged. In a cluster one
/// can, and the database checks.
pub(crate) struct Expiry {
    retention: Retention,
    last_seen: BTreeMap<Duration, Option<AgedRecord>>,
    due: std::time::Instant,
}

impl Expiry {
    pub(crate) fn new(retention: Retention) -> Self {
        let last_seen = retention.lifetimes.iter().map(|(_, lifetime)| (*lifetime, None)).collect();
        Self { retention, last_seen, due: now() }
    }

    pub(crate) fn is_due(&self) -> bool {
        !self.last_seen.is_empty() && self.due <= now()
    }

    pub(crate) async fn run(&mut self, shared: &Shared) -> Result<(), StoreError> {
        if !self.is_due() {
            return Ok(());
        }
        self.due = now() + EXPIRY_INTERVAL;
        let now_ms = match shared.cluster.as_ref().and(shared.store.cluster()) {
            Some(database) => millis(database.now().await?),
            None => measure(shared).await.map(|()| unix_millis())?,
        };
        for (&lifetime, last_seen) in &mut self.last_seen {
            let (before, after) = (now_ms - millis(lifetime), last_seen.as_ref());
            let mut aged = shared.store.aged_records(before, after, RECORDS_PER_EXPIRY).await?;
            let (is_full, last) = (aged.len() == RECORDS_PER_EXPIRY as usize, aged.last().cloned());
            aged.retain(|AgedRecord { name, .. }| {
                self.retention.lifetime(name) == Some(lifetime)
                    && !self.retention.is_memory_only(name)
            });
            expire(shared, &aged).await?;
            *last_seen = last.or(last_seen.take());
            if is_full {
                self.due = now();
            }
        }
        Ok(())
    }
}

async fn expire(shared: &Shared, aged: &[AgedRecord]) -> Result<(), StoreError> {
    if shared.cluster.is_some() {
        let names = shared.store.expire_records(aged).await?;
        shared.with_broker(|broker, post| {
            names.iter().for_each(|name| broker.topics.records.reload_everywhere(name, post));
        });
    } else {
        shared.with_broker(|broker, post| {
            aged.iter().for_each(|aged| broker.topics.records.expire(aged, now(), post));
        });
    }
    Ok(())
}

pub(crate) fn unix_millis() -> i64 {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}
