//! Gives each waiting replay its verdict.

use std::io::Cursor;
use std::sync::Arc;

use serde_json::json;
use tickseal_sim::replay::{GameId, PublicKey};
use tickseal_sim::verify::{Attestation, Trust, Verdict};
use tickseal_store::{Judgement, StoreError, WaitingReplay};
use tokio::time::{sleep, timeout};

use super::Replays;
use super::background::in_background;
use super::limits::CHORE_INTERVAL;
use crate::clock::unix_millis;
use crate::{Games, audit};

impl Replays {
    /// Guests have a queue of their own, so that no upload of theirs holds up a match's result.
    pub(super) async fn keep_verifying(self: Arc<Self>, of_guests: bool) {
        loop {
            match self.verify_next(of_guests).await {
                Ok(true) => self.reported.send_replace(()),
                Ok(false) => {
                    let queued = self.queued[usize::from(of_guests)].notified();
                    _ = timeout(CHORE_INTERVAL, queued).await;
                }
                Err(error) => {
                    tracing::error!("cannot verify replays: {error}");
                    sleep(CHORE_INTERVAL).await;
                }
            }
        }
    }

    /// `tickseal game add` is another process, so only the database can tell of a new module.
    pub(super) async fn keep_requeueing(self: Arc<Self>) {
        loop {
            // The verifiers report a database that fails, and look at their queues by themselves.
            _ = self.store.requeue_replays_of_added_games().await;
            sleep(CHORE_INTERVAL).await;
        }
    }

    /// False if none was waiting.
    async fn verify_next(&self, of_guests: bool) -> Result<bool, StoreError> {
        let Some(WaitingReplay { id, is_own, log }) =
            self.store.next_waiting_replay(of_guests).await?
        else {
            return Ok(false);
        };
        let (games, keys) = (self.games.clone(), self.keys.trusted());
        let judged = in_background(move || judge(&log, &games, &keys)).await;
        let mut judgement =
            judged.map_err(|error| error.to_string()).flatten().unwrap_or_else(|cause| {
                // It gets a report all the same, or it would stay at the head of the queue.
                tracing::error!("cannot verify replay {id}: {cause}");
                let (verdict, message) =
                    (Verdict::Inconclusive, "The verifier failed. No player is to blame.");
                let report = json!({ "verdict": verdict, "message": message }).to_string();
                Judgement { report, verdict: verdict.to_string(), ..Judgement::default() }
            });
        let is_news = is_own && self.webhook.is_some() && !judgement.awaits_module;
        judgement.deliver_at = is_news.then(unix_millis);
        self.store.judge_replay(&id, &judgement).await?;
        tracing::info!("replay {id} is {}", judgement.verdict);
        Ok(true)
    }
}

fn judge(log: &[u8], games: &Games, keys: &[PublicKey]) -> Result<Judgement, String> {
    let trust = Trust { keys, required: false };
    let report = audit(Cursor::new(log), games, trust).map_err(|error| error.to_string())?;
    let is_own = matches!(report.attestation, Attestation::Witnessed | Attestation::Countersigned);
    let module = report.module.as_ref().and_then(GameId::hash);
    let players = report.players.iter().filter(|_| is_own);
    Ok(Judgement {
        report: json!(report).to_string(),
        verdict: report.finding.verdict.to_string(),
        game: report.module.as_ref().map(GameId::to_string),
        players: players.map(|player| player.user.clone()).collect(),
        may_settle: is_own && report.result.is_some(),
        awaits_module: report.finding.verdict == Verdict::Inconclusive
            && module.is_some_and(|module| games.engine(module).is_err()),
        deliver_at: None,
    })
}
