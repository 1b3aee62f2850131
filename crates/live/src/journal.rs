//! Stores the logs of live matches as they grow, and turns each into a replay when it ends.
//!
//! Matches only add to memory here. One task does all the waiting for the database.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_netcode::Transcript;
use tickseal_replays::PackedLog;
use tickseal_replays::Replays;
use tickseal_sim::replay::MatchId;
use tickseal_store::{ClusterStore, LogPart, Store, StoreError, Token};
use tokio::sync::{Notify, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::limits::{MAX_LOG_BYTES, MAX_UNSTORED_BYTES, MAX_UNSTORED_REPLAYS, STORE_INTERVAL};

pub(super) struct Journal {
    store: Store,
    /// Only in a cluster, where every write is fenced by a lease.
    cluster: Option<ClusterStore>,
    replays: Arc<Replays>,
    state: Mutex<State>,
    /// There is a header or an ending, which does not wait for the next interval.
    urgent: Notify,
}

#[derive(Default)]
struct State {
    /// Each stays until its replay is stored.
    logs: HashMap<MatchId, Log>,
    ended: VecDeque<Ended>,
    /// Of all logs together.
    unstored_bytes: usize,
    is_failing: bool,
}

struct Ended {
    id: MatchId,
    /// Absent after a crash or a panic. The stored lines then become the replay.
    transcript: Option<Transcript>,
    stored: Option<oneshot::Sender<()>>,
}

#[derive(Default)]
struct Log {
    /// In a cluster, nothing is written once another lease has the match.
    lease: Option<Token>,
    stored_parts: u32,
    unstored: String,
}

/// A running match's hold on its log. If it is dropped unfinished, as by a panic, what was
/// appended becomes an incomplete replay.
pub(super) struct Recorder {
    journal: Arc<Journal>,
    id: MatchId,
    bytes: usize,
    /// Lines were left out, so no later ones may follow.
    has_gap: bool,
    finished: Option<(Transcript, oneshot::Sender<()>)>,
}

impl Journal {
    pub(super) fn new(store: Store, cluster: Option<ClusterStore>, replays: Arc<Replays>) -> Self {
        Self { store, cluster, replays, state: Mutex::default(), urgent: Notify::new() }
    }

    /// For a database that no other node uses: makes replays of the logs that a crash left behind.
    pub(super) async fn recover(store: Store, replays: Arc<Replays>) -> Result<Self, StoreError> {
        // The database may have been a cluster's, and may be one again.
        if let Some(former) = store.cluster() {
            former.forget_sealed_matches().await?;
        }
        let journal = Self::new(store, None, replays);
        for id in journal.store.live_matches().await?.iter().filter_map(|id| id.parse().ok()) {
            journal.adopt(id, None);
        }
        // A server with a full disk still starts, and tries again.
        journal.note(journal.store_everything().await);
        Ok(journal)
    }

    /// Has a replay made of what another run or node has stored of a match.
    pub(super) fn adopt(&self, id: MatchId, lease: Option<Token>) {
        let mut state = self.state.lock();
        if let Entry::Vacant(slot) = state.logs.entry(id) {
            slot.insert(Log { lease, ..Log::default() });
            state.ended.push_back(Ended { id, transcript: None, stored: None });
            self.urgent.notify_one();
        }
    }

    pub(super) fn matches(&self) -> Vec<String> {
        self.state.lock().logs.keys().map(MatchId::to_string).collect()
    }

    /// Whether a log that began now could expect to be stored.
    pub(super) fn has_room(&self) -> bool {
        let state = self.state.lock();
        let is_working = !state.is_failing && !self.store.is_away();
        is_working && self.replays.has_room() && state.ended.len() < MAX_UNSTORED_REPLAYS
    }

    pub(super) fn is_failing(&self) -> bool {
        self.state.lock().is_failing
    }

    pub(super) fn contains(&self, id: MatchId) -> bool {
        self.state.lock().logs.contains_key(&id)
    }

    pub(super) fn open(self: &Arc<Self>, id: MatchId, lease: Option<Token>) -> Recorder {
        self.state.lock().logs.insert(id, Log { lease, ..Log::default() });
        Recorder { journal: self.clone(), id, bytes: 0, has_gap: false, finished: None }
    }

    /// Writes until `stop`, and then whatever is left.
    pub(super) async fn keep_writing(self: Arc<Self>, stop: CancellationToken) {
        let mut due = Instant::now() + STORE_INTERVAL;
        while !stop.is_cancelled() {
            let is_due = Instant::now() >= due;
            if is_due {
                due = Instant::now() + STORE_INTERVAL;
            }
            let written = async {
                self.store_lines(|_, log| is_due || log.stored_parts == 0).await?;
                self.store_next_replay().await
            };
            match self.note(written.await) {
                Some(true) => {}
                Some(false) => {
                    _ = stop.run_until_cancelled(timeout_at(due, self.urgent.notified())).await
                }
                None => {
                    stop.run_until_cancelled(sleep(STORE_INTERVAL)).await;
                    due = Instant::now();
                }
            }
        }
        self.note(self.store_everything().await);
    }

    fn note<T>(&self, outcome: Result<T, StoreError>) -> Option<T> {
        let was_failing = std::mem::replace(&mut self.state.lock().is_failing, outcome.is_err());
        if !was_failing && outcome.is_err() {
            tracing::warn!("no refereed or hosted match will start until logs can be stored");
        }
        outcome.inspect_err(|error| error.log("store the logs of live matches")).ok()
    }

    async fn store_everything(&self) -> Result<(), StoreError> {
        self.store_lines(|_, _| true).await?;
        while self.store_next_replay().await? {}
        Ok(())
    }

    /// Stores the new lines of the chosen logs in one transaction. They leave memory only after it.
    async fn store_lines(&self, choose: impl Fn(MatchId, &Log) -> bool) -> Result<(), StoreError> {
        let (ids, parts): (Vec<_>, Vec<_>) = (self.state.lock().logs.iter())
            .filter(|&(&id, log)| !log.unstored.is_empty() && choose(id, log))
            .map(|(&id, log)| {
                let (number, lines) = (log.stored_parts, log.unstored.clone());
                (id, LogPart { match_id: id.to_string(), lease: log.lease, number, lines })
            })
            .unzip();
        if parts.is_empty() {
            return Ok(());
        }
        match &self.cluster {
            Some(cluster) => cluster.append_leased_logs(&parts).await?,
            None => self.store.append_live_logs(&parts).await?,
        }
        let mut state = self.state.lock();
        state.unstored_bytes -= parts.iter().map(|part| part.lines.len()).sum::<usize>();
        for (id, part) in ids.into_iter().zip(&parts) {
            state.logs.entry(id).and_modify(|log| {
                log.unstored = log.unstored.split_off(part.lines.len());
                log.stored_parts += 1;
            });
        }
        Ok(())
    }

    /// False if no match has ended.
    async fn store_next_replay(&self) -> Result<bool, StoreError> {
        let next = {
            let state = self.state.lock();
            let lease = |id| state.logs.get(&id).and_then(|log| log.lease);
            state.ended.front().map(|ended| (ended.id, ended.transcript.clone(), lease(ended.id)))
        };
        let Some((id, transcript, lease)) = next else { return Ok(false) };
        let is_kept = match self.keep(id, lease, transcript).await {
            Err(StoreError::Fenced) => {
                tracing::warn!("match {id} is another node's now, which stores its replay");
                false
            }
            kept => kept.map(|()| true)?,
        };
        let mut state = self.state.lock();
        state.unstored_bytes -= state.logs.remove(&id).map_or(0, |log| log.unstored.len());
        if let Some(stored) = state.ended.pop_front().and_then(|ended| ended.stored)
            && is_kept
        {
            _ = stored.send(());
        }
        Ok(true)
    }

    async fn keep(
        &self,
        id: MatchId,
        lease: Option<Token>,
        transcript: Option<Transcript>,
    ) -> Result<(), StoreError> {
        // This fails where the match's archive cannot be read.
        let written = match transcript {
            Some(transcript) => spawn_blocking(move || pack(&transcript)).await.ok(),
            None => None,
        };
        let (log, is_closed) = match written {
            Some(written) => written,
            None => {
                self.store_lines(|other, _| other == id).await?;
                let lines = self.store.live_log(&id.to_string()).await?;
                if lines.is_empty() {
                    return Ok(());
                }
                let packed = spawn_blocking(move || PackedLog::new(|append| append(&lines)));
                (packed.await.expect("packing does not panic"), false)
            }
        };
        self.replays.keep(id, lease, log).await?;
        if !is_closed {
            tracing::warn!("match {id} was cut short");
        }
        Ok(())
    }
}

/// With whether it is closed.
fn pack(transcript: &Transcript) -> (PackedLog, bool) {
    let log =
        PackedLog::new(|append| transcript.write(|line| append(format!("{line}\n").as_bytes())));
    (log, transcript.is_closed())
}

impl Recorder {
    /// Takes whole lines, the header first. They matter only after a crash, so once the database is
    /// too far behind they are left out, and the match goes on.
    pub(super) fn append(&mut self, lines: &str) {
        let is_header = self.bytes == 0;
        self.bytes += lines.len();
        if lines.is_empty() || self.has_gap {
            return;
        }
        let mut state = self.journal.state.lock();
        if !is_header && state.unstored_bytes + lines.len() > MAX_UNSTORED_BYTES {
            self.has_gap = true;
            tracing::warn!("the database is far behind: match {} is stored when it ends", self.id);
            return;
        }
        state.unstored_bytes += lines.len();
        state.logs.entry(self.id).and_modify(|log| log.unstored.push_str(lines));
        if is_header {
            self.journal.urgent.notify_one();
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes > MAX_LOG_BYTES
    }

    /// Has `transcript` stored in place of what was appended. The answer comes once it is, and is an
    /// error if another node has taken the match.
    pub(super) fn finish(mut self, transcript: Transcript) -> oneshot::Receiver<()> {
        let (stored, answer) = oneshot::channel();
        self.finished = Some((transcript, stored));
        answer
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let (transcript, stored) = self.finished.take().unzip();
        self.journal.state.lock().ended.push_back(Ended { id: self.id, transcript, stored });
        self.journal.urgent.notify_one();
    }
}
