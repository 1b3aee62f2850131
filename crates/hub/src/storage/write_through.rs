//! The database work of [`WriteThrough`]: one worker for all reads and writes of the node, and
//! tasks that count and expire the records.

use std::sync::Arc;

use tickseal_store::{AgedRecord, Decision, RecordRows, RecordUsage, Store, StoreError};
use tokio::time::{Instant, sleep, timeout};

use super::expiry::Expiry;
use crate::cache::Retention;
use crate::clock::now;
use crate::limits::{COMMIT_RETRY_DELAY, COUNT_INTERVAL, EXPIRY_INTERVAL};
use crate::records::commit::{Draft, WriteThrough};
use crate::state::HubState;

/// The records that all nodes share. Tests in virtual time keep them in memory.
pub(crate) trait RecordTable: Clone + Send + Sync + 'static {
    /// As [`Store::load_record_rows`].
    fn load(&self, names: &[String])
    -> impl Future<Output = Result<RecordRows, StoreError>> + Send;

    /// As [`Store::change_records`].
    fn change(
        &self,
        names: &[String],
        decide: impl FnMut(&RecordRows) -> Decision<Draft> + Send,
    ) -> impl Future<Output = Result<Draft, StoreError>> + Send;

    /// As [`Store::record_usage`].
    fn usage(&self) -> impl Future<Output = Result<RecordUsage, StoreError>> + Send;
}

impl RecordTable for Store {
    async fn load(&self, names: &[String]) -> Result<RecordRows, StoreError> {
        self.load_record_rows(names).await
    }

    async fn change(
        &self,
        names: &[String],
        decide: impl FnMut(&RecordRows) -> Decision<Draft> + Send,
    ) -> Result<Draft, StoreError> {
        self.change_records(names, decide).await
    }

    async fn usage(&self) -> Result<RecordUsage, StoreError> {
        self.record_usage().await
    }
}

/// The worker. At the shutdown it goes on until no write is left, or one fails.
pub(crate) async fn keep_committing(hub: Arc<HubState>, table: impl RecordTable) {
    let wake = hub.with_commit(|commit: &mut WriteThrough, _, _| commit.wake.clone());
    loop {
        let is_stopping = hub.stop.is_cancelled();
        let results = [read(&hub, &table).await, write(&hub, &table).await];
        let result = results.into_iter().flatten().reduce(Result::and);
        if let Some(result) = &result {
            track_health(&hub, result);
        }
        match result {
            Some(Ok(())) => {}
            _ if is_stopping => return,
            Some(Err(_)) => _ = timeout(COMMIT_RETRY_DELAY, wake.notified()).await,
            None => _ = hub.stop.run_until_cancelled(wake.notified()).await,
        }
    }
}

/// Returns `None` if there is nothing to read.
async fn read(hub: &HubState, table: &impl RecordTable) -> Option<Result<(), StoreError>> {
    let batch = hub.with_commit(|commit: &mut WriteThrough, records, _| {
        commit.begin_read(&mut records.cache)
    })?;
    // Once the bus has this node's subscriptions, the update of every later commit gets here.
    hub.cluster.flush().await;
    let rows = table.load(&batch.names).await;
    hub.with_commit(|commit: &mut WriteThrough, records, out| {
        commit.finish_read(records, batch, rows.as_ref().ok(), out);
    });
    Some(rows.map(drop))
}

/// Returns `None` if there is nothing to write.
async fn write(hub: &HubState, table: &impl RecordTable) -> Option<Result<(), StoreError>> {
    let mut batch = hub.with_commit(|commit: &mut WriteThrough, records, out| {
        commit.begin_write(records, now(), out)
    })?;
    let names = batch.names.clone();
    let committed = table.change(&names, |rows| batch.decide(rows, now())).await;
    Some(hub.with_commit(|commit: &mut WriteThrough, records, out| match committed {
        Ok(draft) => {
            commit.finish_write(records, batch, draft, now(), out);
            Ok(())
        }
        Err(error) => {
            commit.fail_write(records, batch, now(), out);
            Err(error)
        }
    }))
}

/// Counts the records, which other nodes write too. While the database fails it counts more often,
/// to notice when the database is back.
pub(crate) async fn keep_counting(hub: Arc<HubState>, table: impl RecordTable) {
    let mut due = Instant::now();
    loop {
        let is_failing = hub.with_broker(|broker, _| broker.stats().is_storage_failing);
        if is_failing || due <= Instant::now() {
            due = Instant::now() + COUNT_INTERVAL;
            let counted = table.usage().await.map(|usage| {
                hub.with_broker(|broker, _| broker.topics.records.cache.set_usage(usage));
            });
            track_health(&hub, &counted);
        }
        sleep(EXPIRY_INTERVAL).await;
    }
}

/// Goes by the database's clock. Another node may write a record after it was found, so the
/// database checks each one again as it deletes it.
pub(crate) async fn keep_expiring(hub: Arc<HubState>, store: Store, retention: Retention) {
    let (mut expiry, hub, store) = (Expiry::new(store.clone(), retention), &*hub, &store);
    let delete = |expired: Vec<AgedRecord>| async move {
        let names = store.expire_records(&expired).await?;
        hub.with_commit(|commit: &mut WriteThrough, records, out| {
            names.iter().for_each(|name| commit.reload_on_all_nodes(records, name, out));
        });
        Ok(())
    };
    loop {
        let result = expiry.run(store.now_ms(), delete).await;
        if result.is_err() {
            track_health(hub, &result);
        }
        if !expiry.is_due() {
            sleep(EXPIRY_INTERVAL).await;
        }
    }
}

/// Logs the first failure of a series, and its end.
fn track_health(hub: &HubState, result: &Result<(), StoreError>) {
    let was_failing =
        hub.with_broker(|broker, _| broker.topics.records.cache.set_failing(result.is_err()));
    match (result, was_failing) {
        (Err(error), false) => tracing::error!(%error, "cannot read or save records"),
        (Ok(()), true) => {
            tracing::info!("records are being saved again");
            // The database may have come back from a backup, or as a replica that was behind.
            hub.with_commit(|commit: &mut WriteThrough, records, _| {
                commit.reload_all(&records.cache);
            });
        }
        _ => {}
    }
}
