//! Carries records between the broker and the database.

use std::collections::HashMap;
use std::sync::Arc;

use tickseal_store::{Record, StoreError};
use tokio::time::{sleep, timeout};

use crate::config::COMMIT_RETRY_DELAY;
use crate::hub::Shared;

pub(crate) async fn load(
    shared: &Shared,
    names: &[String],
) -> Result<HashMap<String, Record>, StoreError> {
    // Every write follows a load, so nothing can change the table while it is measured.
    let measure = async || {
        let usage = shared.store.record_usage().await?;
        shared.with_broker(|broker, _| broker.records.set_usage(usage));
        Ok::<_, StoreError>(())
    };
    shared.measured.get_or_try_init(measure).await?;
    Ok(shared.store.load_records(names).await?.into_iter().collect())
}

/// Commits at once when a client waits for it, and otherwise at intervals. Whatever is written
/// during one commit shares the next, so a slow disk makes groups larger and delays no delivery.
pub(crate) async fn keep_committing(shared: Arc<Shared>) {
    let due = || timeout(shared.config.commit_interval, shared.commit_awaited.notified());
    while shared.stop.run_until_cancelled(due()).await.is_some() {
        if let Err(error) = commit(&shared).await {
            tracing::error!(%error, "cannot save records, and will try again; check the disk");
            shared.stop.run_until_cancelled(sleep(COMMIT_RETRY_DELAY)).await;
        }
    }
    if let Err(error) = commit(&shared).await {
        tracing::error!(%error, "cannot save records; writes that were not acknowledged are lost");
    }
}

async fn commit(shared: &Shared) -> Result<(), StoreError> {
    let Some(commit) = shared.with_broker(|broker, _| broker.records.begin_commit()) else {
        return Ok(());
    };
    let result = shared.store.save_records(&commit.changes).await;
    shared.with_broker(|broker, post| broker.records.finish_commit(commit, result.is_ok(), post));
    result
}
