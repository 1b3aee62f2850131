//! Gives each waiting replay its verdict.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tickseal_games::{Audit, Games, MemoryPool, audit_within, confirm};
use tickseal_sandbox::BUILDS;
use tickseal_sim::format::{GameId, Mode, PublicKey, ReadError};
use tickseal_sim::verify::{Attestation, Report, Trace, Trust, Verdict};
use tickseal_store::{Blob, Judgement, Queue, Store, StoreError, WaitingReplay, unix_millis};
use tickseal_tasks::{Supervisor, at_low_priority};
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};
use tracing::{Instrument, Span, debug_span};

use super::limits::{
    LEASE, LEASE_RENEWAL, MAINTENANCE_INTERVAL, MAX_EARLY_IN_WORKER, MAX_POSTPONEMENT,
};
use crate::traces::Traces;
use crate::{Keys, queue};

/// One node's workers on the queues of replays.
pub struct Verifier {
    store: Store,
    games: Arc<Games>,
    /// For all queues together.
    memory: MemoryPool,
    keys: Arc<Keys>,
    has_webhook: bool,
    /// When it started, also in Unix milliseconds.
    started: (Instant, i64),
    pub(super) traces: Traces,
    /// By [`Queue`].
    wakers: [Arc<Notify>; Queue::ALL.len()],
    /// How many verdicts it has recorded.
    pub(super) reported: watch::Sender<u64>,
}

impl Verifier {
    /// Verifies `workers` replays of one game at a time in each queue. More than one worker needs
    /// PostgreSQL.
    pub fn start(
        store: Store,
        games: Arc<Games>,
        keys: Arc<Keys>,
        has_webhook: bool,
        workers: NonZeroUsize,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let (wakers, reported) = (Default::default(), watch::Sender::new(0));
        let memory = MemoryPool::new(workers);
        let verifier = Arc::new(Self {
            store,
            games,
            memory,
            keys,
            has_webhook,
            started: (Instant::now(), unix_millis()),
            traces: Traces::default(),
            wakers,
            reported,
        });
        for (queue, waker) in Queue::ALL.into_iter().zip(verifier.wakers.clone()) {
            let (store, verifier) = (verifier.store.clone(), verifier.clone());
            let work = move |replay: WaitingReplay| {
                let span = debug_span!("match", match_id = %replay.match_id);
                verifier.clone().work_on(replay).instrument(span)
            };
            supervisor.spawn("verifier", queue::work_off(store, queue, workers, waker, work));
        }
        supervisor.spawn("replay requeue", verifier.clone().requeue_forever());
        verifier
    }

    /// How many verdicts this node has recorded since it started.
    pub fn verdicts(&self) -> u64 {
        *self.reported.borrow()
    }

    /// Has it look for new replays in a queue.
    pub(super) fn wake(&self, queue: Queue) {
        self.wakers[queue as usize].notify_one();
    }

    /// `tickseal game add` is another process, so only the database can tell of a new game.
    async fn requeue_forever(self: Arc<Self>) {
        let built_in: Vec<_> = self.games.built_in().map(|module| module.to_string()).collect();
        loop {
            match self.store.requeue_replays_of_added_games(&built_in, BUILDS).await {
                Ok(()) => self.wake(Queue::Stale),
                Err(error) => error.log("look for replays whose games were added"),
            }
            sleep(MAINTENANCE_INTERVAL).await;
        }
    }

    /// After a failure the replay is still waiting, and comes up again when its lease is over.
    async fn work_on(self: Arc<Self>, replay: WaitingReplay) {
        let outcome = tokio::select! {
            outcome = self.verify(&replay) => outcome,
            never = self.renew_lease_forever(&replay.id) => match never {},
        };
        if let Err(error) = outcome {
            error.log("verify replays");
            sleep(MAINTENANCE_INTERVAL).await;
        }
    }

    async fn renew_lease_forever(&self, id: &str) -> Infallible {
        loop {
            sleep(LEASE_RENEWAL).await;
            // At worst another node does the same work.
            if let Err(error) = self.store.extend_replay_lease(id, LEASE).await {
                error.log("extend a replay's lease");
            }
        }
    }

    /// Waits until `end_ms` if that is near. Otherwise it leaves the replay in its queue until then,
    /// and gives false.
    async fn await_end(self: &Arc<Self>, id: &str, end_ms: u64) -> Result<bool, StoreError> {
        // The header's start is by the database's clock in a cluster, and otherwise by one that
        // runs on from this process's start, however the system's is set.
        let own_ms = self.started.1 + self.started.0.elapsed().as_millis() as i64;
        let now_ms = own_ms.max(self.store.now_ms().await?).unsigned_abs();
        let early = Duration::from_millis(end_ms.saturating_sub(now_ms));
        if early <= MAX_EARLY_IN_WORKER {
            sleep(early).await;
            return Ok(true);
        }
        tracing::debug!("replay {id} has come {early:?} before its match can have ended");
        self.store.postpone_replay(id, early.min(MAX_POSTPONEMENT)).await?;
        // The queues are polled too, but a verdict that is due soon should not wait for that.
        if early <= MAINTENANCE_INTERVAL {
            let verifier = self.clone();
            tokio::spawn(async move {
                sleep(early).await;
                Queue::ALL.into_iter().for_each(|queue| verifier.wake(queue));
            });
        }
        Ok(false)
    }

    async fn verify(self: &Arc<Self>, replay: &WaitingReplay) -> Result<(), StoreError> {
        let WaitingReplay { id, is_own, .. } = replay;
        let log = self.store.open_replay_log(id).await?;
        let (games, keys) = (self.games.clone(), self.keys.trusted_in_database().await?);
        let (memory, trace) = (self.memory.clone(), self.traces.take(id));
        let span = Span::current();
        let work = move || span.in_scope(|| judge(log, trace, &games, &memory, &keys));
        let judged = match at_low_priority("verifier", work).await {
            // The system refused a thread, which says nothing about the replay.
            Err(error) if error.raw_os_error().is_some() => {
                tracing::error!("cannot start a thread to verify replay {id}: {error}");
                return Err(StoreError::Unreachable);
            }
            // It was deleted meanwhile.
            Ok(Err(ReadError::Io(error))) if error.kind() == ErrorKind::NotFound => return Ok(()),
            Ok(Err(ReadError::Io(error))) => match error.downcast::<StoreError>() {
                Ok(error) => return Err(error),
                Err(error) => Err(error.to_string()),
            },
            // A newer node stored it in a format that this one cannot read, and takes it once this
            // node's lease on it is over.
            Ok(Err(error @ ReadError::Malformed { line: 1, .. })) if self.store.is_shared() => {
                tracing::warn!("replay {id} is left to a newer node: {error}");
                return Ok(());
            }
            Ok(judged) => judged.map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        let (mut judgement, end_ms) = judged.unwrap_or_else(|cause| {
            // It gets a report all the same, or it would stay at the head of the queue.
            tracing::error!("cannot verify replay {id}: {cause}");
            let (verdict, message) =
                (Verdict::Inconclusive, "The verifier failed, so nothing was checked.");
            let report = json!({ "verdict": verdict, "message": message }).to_string();
            let verdict = verdict.to_string();
            (Judgement { report, verdict, is_reportable: true, ..Judgement::default() }, None)
        });
        if let Some(end_ms) = end_ms.filter(|_| judgement.may_settle)
            && !self.await_end(id, end_ms).await?
        {
            return Ok(());
        }
        judgement.is_reportable &= *is_own;
        judgement.has_webhook = self.has_webhook;
        judgement.replaces_report = replay.report.is_some();
        judgement.earlier_result = replay.earlier_result();
        if self.store.judge_replay(id, &judgement).await? {
            tracing::info!("replay {id} is {}", judgement.verdict);
            tracing::debug!(report = judgement.report, "verdict recorded");
            self.reported.send_modify(|count| *count += 1);
        }
        Ok(())
    }
}

/// When a `mesh` match can have ended at the earliest. Its seats can write a whole log as soon as
/// they have the header, whereas a server's close shows that it was played.
fn earliest_end_ms(report: &Report) -> Option<u64> {
    let length_ms = u64::from(report.ticks) * u64::from(report.tick_micros?) / 1000;
    (report.mode == Some(Mode::Mesh)).then_some(report.start_ms? + length_ms)
}

/// Also gives the [`earliest_end_ms`].
fn judge(
    log: Option<Blob>,
    trace: Option<Trace>,
    games: &Games,
    memory: &MemoryPool,
    keys: &[PublicKey],
) -> Result<(Judgement, Option<u64>), ReadError> {
    // One that was deleted meanwhile has no log, and its verdict will find no place.
    let mut log = log.ok_or(ReadError::Empty)?;
    let trust = Trust { keys, required: false };
    let confirmed = trace.map(|trace| confirm(&mut log, games, trust, trace)).transpose()?;
    let Audit { report, is_game_missing, has_other_bundle } = match confirmed.flatten() {
        Some(audit) => {
            tracing::debug!("the referee's run confirms the replay, which is not played again");
            audit
        }
        None => audit_within(log, games, trust, Some(memory))?,
    };
    let is_own = matches!(report.attestation, Attestation::Witnessed | Attestation::Countersigned);
    let awaits_module = report.finding.verdict == Verdict::Inconclusive && is_game_missing;
    let players = report.participation.iter().filter(|_| is_own);
    let judgement = Judgement {
        report: json!(report).to_string(),
        verdict: report.finding.verdict.to_string(),
        game: report.module.as_ref().map(GameId::to_string),
        players: players.map(|each| each.player.user.clone()).collect(),
        result: report.result.as_ref().map(|result| json!(result).to_string()),
        // A script's id names one bundle for good, so verifying it again would change nothing.
        had_bundle: report.bundle.is_some() || has_other_bundle,
        may_settle: is_own && report.result.is_some(),
        is_contestable: report.finding.verdict == Verdict::Agreed
            || report.mode == Some(Mode::Mesh),
        awaits_module,
        // Anybody who has the header can make a tampered one.
        is_reportable: !awaits_module && report.finding.verdict != Verdict::Tampered,
        ..Judgement::default()
    };
    Ok((judgement, earliest_end_ms(&report)))
}
