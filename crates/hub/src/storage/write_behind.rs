//! The database work of [`WriteBehind`]: each connection loads what it needs, and one task commits.

use std::collections::HashMap;
use std::sync::Arc;

use tickseal_store::{AgedRecord, Store, StoreError, unix_millis};
use tokio::time::{sleep, timeout};

use super::expiry::Expiry;
use crate::cache::{Load, Retention};
use crate::clock::now;
use crate::limits::{COMMIT_INTERVAL, COMMIT_RETRY_DELAY, RECORDS_PER_LOAD};
use crate::memory::Account;
use crate::records::commit::WriteBehind;
use crate::refusal::Refusal;
use crate::scheduler::without_queueing;
use crate::state::{HubState, Loader};

fn loader(hub: &HubState) -> &Loader {
    hub.loader.as_ref().expect("a hub with write-behind has a loader")
}

pub(crate) async fn load(
    hub: &HubState,
    account: &Arc<Account>,
    Load { names, epoch }: Load,
) -> Result<(), Refusal> {
    let failed = |error: StoreError| {
        error.log("load records");
        Refusal::NotLoaded
    };
    without_queueing(count_once(hub)).await.map_err(failed)?;
    for names in names.chunks(RECORDS_PER_LOAD) {
        let _permits = account.loads.acquire_many(names.len() as u32).await;
        let found = without_queueing(loader(hub).store.load_records(names)).await;
        let mut found: HashMap<_, _> = found.map_err(failed)?.into_iter().collect();
        hub.with_broker(|broker, _| {
            let cache = &mut broker.topics.records.cache;
            names.iter().try_for_each(|name| {
                cache.request(name, account);
                cache.fill(name, found.remove(name), epoch)
            })
        })?;
    }
    Ok(())
}

/// Every change comes after this, so nothing can alter the table while it is counted.
async fn count_once(hub: &HubState) -> Result<(), StoreError> {
    let Loader { store, counted } = loader(hub);
    let count = async || {
        let usage = store.record_usage().await?;
        hub.with_broker(|broker, _| broker.topics.records.cache.add_usage(usage));
        Ok(())
    };
    counted.get_or_try_init(count).await.copied()
}

/// Commits at once when a client waits for it, and otherwise at intervals. Whatever is written
/// during one commit shares the next, so a slow disk makes groups larger and delays no delivery.
pub(crate) async fn keep_committing(hub: Arc<HubState>, store: Store, retention: Retention) {
    let wake = hub.with_commit(|commit: &mut WriteBehind, _, _| commit.wake.clone());
    let mut expiry = Expiry::new(store.clone(), retention);
    let mut is_failing = false;
    // At once, so that the statistics are right before any record has been used.
    if let Some(Err(error)) = hub.stop.run_until_cancelled(count_once(&hub)).await {
        tracing::error!(%error, "cannot count the records");
    }
    let due = || timeout(COMMIT_INTERVAL, wake.notified());
    while hub.stop.run_until_cancelled(due()).await.is_some() {
        let result = commit(&hub, &store).await.and(expire(&hub, &mut expiry).await);
        match (&result, std::mem::replace(&mut is_failing, result.is_err())) {
            (Err(error), false) => {
                let fix = if store.is_unreachable() { "" } else { "; check the disk" };
                tracing::error!(%error, "cannot save records, so writes are refused{fix}");
            }
            (Ok(()), true) => tracing::info!("records are being saved again"),
            _ => {}
        }
        if is_failing {
            hub.stop.run_until_cancelled(sleep(COMMIT_RETRY_DELAY)).await;
        }
    }
    if let Err(error) = commit(&hub, &store).await {
        tracing::error!(%error, "cannot save records; writes that were not acknowledged are lost");
    }
}

async fn commit(hub: &HubState, store: &Store) -> Result<(), StoreError> {
    let transaction =
        hub.with_commit(|commit: &mut WriteBehind, records, _| commit.begin(&mut records.cache));
    let result = store.save_records(&transaction.changes, unix_millis()).await;
    hub.with_broker(|broker, out| {
        transaction.finish(&mut broker.topics.records.cache, result.is_ok(), out);
    });
    result
}

/// It runs between commits, so no row can change between being found and being deleted.
async fn expire(hub: &HubState, expiry: &mut Expiry) -> Result<(), StoreError> {
    let now_ms = async { count_once(hub).await.map(|()| unix_millis()) };
    let delete = |expired: Vec<AgedRecord>| {
        hub.with_broker(|broker, out| {
            expired.iter().for_each(|aged| broker.topics.records.expire(aged, now(), out));
        });
        std::future::ready(Ok(()))
    };
    expiry.run(now_ms, delete).await
}
