//! Makes a cluster node's trips to the database.

use std::sync::Arc;

use tickseal_store::{Decision, StoreError};
use tokio::time::{Instant, sleep, timeout};

use super::draft::Judge;
use crate::hub::{Shared, now};
use crate::limits::{COMMIT_RETRY_DELAY, EXPIRY_INTERVAL, MEASURE_INTERVAL};
use crate::outbox::Post;
use crate::records::{Records, Retention};
use crate::storage::Expiry;

pub(crate) async fn keep_serving(shared: Arc<Shared>, retention: Retention) {
    let housekeeping = shared.stop.run_until_cancelled(keep_house(&shared, retention));
    tokio::join!(make_rounds(&shared), housekeeping);
}

fn with_records<T>(shared: &Shared, work: impl FnOnce(&mut Records, &mut Post) -> T) -> T {
    shared.with_broker(|broker, post| work(&mut broker.topics.records, post))
}

/// At the stop it goes on until no write is left, or one fails.
async fn make_rounds(shared: &Shared) {
    let work = with_records(shared, |records, _| Some(records.sharing.as_ref()?.work.clone()));
    let Some(work) = work else { return };
    loop {
        let is_last = shared.stop.is_cancelled();
        let outcomes = [read(shared).await, write(shared).await];
        let outcome = outcomes.into_iter().flatten().reduce(Result::and);
        match outcome.map(|outcome| report(shared, outcome)) {
            Some(true) => {}
            _ if is_last => return,
            Some(false) => _ = timeout(COMMIT_RETRY_DELAY, work.notified()).await,
            None => _ = shared.stop.run_until_cancelled(work.notified()).await,
        }
    }
}

async fn read(shared: &Shared) -> Option<Result<(), StoreError>> {
    let round = with_records(shared, |records, _| records.begin_reading())?;
    // Once Redis has the subscriptions, no later commit goes unheard.
    shared.flush().await;
    let (rows, outcome) = match shared.store.load_shared_records(&round.names).await {
        Ok(rows) => (Some(rows), Ok(())),
        Err(error) => (None, Err(error)),
    };
    with_records(shared, |records, post| records.finish_reading(round, rows, post));
    Some(outcome)
}

async fn write(shared: &Shared) -> Option<Result<(), StoreError>> {
    let round = with_records(shared, |records, post| records.begin_writing(now(), post))?;
    let (limits, permissions) = (shared.limits, shared.permissions.as_deref());
    let mut judge = Judge { limits, permissions, usage: round.usage, room: round.room, loads: 0 };
    let mut has_written = false;
    let written = shared.store.change_records(&round.names, |rows| {
        let decision = judge.decide(&round.jobs, rows, now());
        has_written |= matches!(decision, Decision::Write(..));
        decision
    });
    let written = written.await;
    Some(with_records(shared, |records, post| match written {
        Ok(draft) => {
            records.finish_writing(round, draft, now(), post);
            Ok(())
        }
        Err(error) => {
            records.fail_writing(round, has_written, now(), post);
            Err(error)
        }
    }))
}

/// Expires records, and measures the table, which the other nodes fill too.
async fn keep_house(shared: &Shared, retention: Retention) {
    let (mut expiry, mut next_measure) = (Expiry::new(retention), Instant::now());
    loop {
        let is_failing =
            with_records(shared, |records, _| records.cache.stats().is_storage_failing);
        if is_failing || next_measure <= Instant::now() {
            next_measure = Instant::now() + MEASURE_INTERVAL;
            let usage = shared.store.record_usage().await;
            report(
                shared,
                usage.map(|usage| with_records(shared, |all, _| all.cache.set_usage(usage))),
            );
        }
        let expired = expiry.run(shared).await;
        if expired.is_err() {
            report(shared, expired);
        }
        if !expiry.is_due() {
            sleep(EXPIRY_INTERVAL).await;
        }
    }
}

/// Logs the first failure of a series and its end, and says whether this was a success.
fn report(shared: &Shared, outcome: Result<(), StoreError>) -> bool {
    match (&outcome, with_records(shared, |all, _| all.cache.set_failing(outcome.is_err()))) {
        (Err(error), false) => tracing::error!(%error, "cannot read or save records"),
        (Ok(()), true) => {
            tracing::info!("records are being saved again");
            // It may have come back from a backup, or as a replica that was behind.
            with_records(shared, |records, _| records.reload_all());
        }
        _ => {}
    }
    outcome.is_ok()
}
