//! Stores the logs of live matches as they grow, and turns each into a replay when it ends.
//!
//! Matches only add to memory here. One task does all the waiting for the database.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_sim::replay::MatchId;
use tickseal_store::{LogPart, Store, StoreError, Token};
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::limits::{MAX_LOG_BYTES, MAX_UNSTORED_REPLAYS, STORE_INTERVAL};
use crate::Replays;

pub(super) struct Journal {
    store: Store,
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
    is_failing: bool,
}

struct Ended {
    id: MatchId,
    /// The whole replay, if the match was closed.
    replay: Option<Arc<str>>,
    stored: Option<oneshot::Sender<()>>,
}

#[derive(Default)]
struct Log {
    /// In a shared database, nothing is written once another lease has the match.
    lease: Option<Token>,
    stored_parts: u32,
    unstored: String,
}

/// A running match's hold on its log. If it is dropped unclosed, as by a panic, what was appended
/// becomes an incomplete replay.
pub(super) struct Recorder {
    journal: Arc<Journal>,
    id: MatchId,
    bytes: usize,
    closed: Option<(Arc<str>, oneshot::Sender<()>)>,
}

impl Journal {
    pub(super) fn new(store: Store, replays: Arc<Replays>) -> Self {
        Self { store, replays, state: Mutex::default(), urgent: Notify::new() }
    }

    /// For a database that no other node uses: makes replays of the logs that a crash left behind.
    pub(super) async fn recover(store: Store, replays: Arc<Replays>) -> Result<Self, StoreError> {
        let journal = Self::new(store, replays);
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
            state.ended.push_back(Ended { id, replay: None, stored: None });
            self.urgent.notify_one();
        }
    }

    pub(super) fn matches(&self) -> Vec<String> {
        self.state.lock().logs.keys().map(MatchId::to_string).collect()
    }

    /// Whether a log that began now could expect to be stored.
    pub(super) fn has_room(&self) -> bool {
        let state = self.state.lock();
        self.replays.has_room() && !state.is_failing && state.ended.len() < MAX_UNSTORED_REPLAYS
    }

    pub(super) fn is_failing(&self) -> bool {
        self.state.lock().is_failing
    }

    pub(super) fn contains(&self, id: MatchId) -> bool {
        self.state.lock().logs.contains_key(&id)
    }

    pub(super) fn open(self: &Arc<Self>, id: MatchId, lease: Option<Token>) -> Recorder {
        self.state.lock().logs.insert(id, Log { lease, ..Log::default() });
        Recorder { journal: self.clone(), id, bytes: 0, closed: None }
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
        if !was_failing && let Err(error) = &outcome {
            tracing::error!("cannot store the logs of live matches, so none will start: {error}");
        }
        outcome.ok()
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
        match self.store.cluster() {
            Some(shared) => shared.append_leased_logs(&parts).await?,
            None => self.store.append_live_logs(&parts).await?,
        }
        let mut state = self.state.lock();
        for (id, part) in ids.into_iter().zip(&parts) {
            state.logs.entry(id).and_modify(|log| {
                log.unstored.drain(..part.lines.len());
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
            state.ended.front().map(|ended| (ended.id, ended.replay.clone(), lease(ended.id)))
        };
        let Some((id, replay, lease)) = next else { return Ok(false) };
        let kept = match replay {
            Some(replay) => self.replays.keep(id, lease, replay.as_bytes()).await,
            None => self.keep_unclosed(id, lease).await,
        };
        let is_kept = match kept {
            Err(StoreError::Fenced) => false,
            kept => kept.map(|()| true)?,
        };
        let mut state = self.state.lock();
        state.logs.remove(&id);
        let stored = state.ended.pop_front().and_then(|ended| ended.stored);
        stored.filter(|_| is_kept).into_iter().for_each(|stored| _ = stored.send(()));
        Ok(true)
    }

    async fn keep_unclosed(&self, id: MatchId, lease: Option<Token>) -> Result<(), StoreError> {
        self.store_lines(|other, _| other == id).await?;
        let log = self.store.live_log(&id.to_string()).await?;
        if !log.is_empty() {
            self.replays.keep(id, lease, &log).await?;
            tracing::warn!("match {id} was cut short");
        }
        Ok(())
    }
}

impl Recorder {
    /// Takes whole lines, the header first.
    pub(super) fn append(&mut self, lines: &str) {
        if lines.is_empty() {
            return;
        }
        let mut state = self.journal.state.lock();
        state.logs.entry(self.id).and_modify(|log| log.unstored.push_str(lines));
        if self.bytes == 0 {
            self.journal.urgent.notify_one();
        }
        self.bytes += lines.len();
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes > MAX_LOG_BYTES
    }

    /// Has `replay` stored in place of what was appended. The answer comes once it is, and is an
    /// error if another node has taken the match.
    pub(super) fn close(mut self, replay: String) -> oneshot::Receiver<()> {
        let (stored, answer) = oneshot::channel();
        self.closed = Some((replay.into(), stored));
        answer
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let (replay, stored) = self.closed.take().unzip();
        self.journal.state.lock().ended.push_back(Ended { id: self.id, replay, stored });
        self.journal.urgent.notify_one();
    }
}
