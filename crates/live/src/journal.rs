//! Stores the logs of live matches as they grow, and turns each into a replay when it ends.
//!
//! Matches only add to memory here. One task does all the waiting for the database.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_netcode::Transcript;
use tickseal_replays::PackedLog;
use tickseal_sim::format::MatchId;
use tickseal_store::{LogPart, StoreError, Token};
use tokio::sync::{Notify, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::limits::{MAX_LOG_BYTES, MAX_UNSTORED_BYTES, MAX_UNSTORED_REPLAYS, STORE_INTERVAL};
use crate::log_store::LogStore;
use crate::span::match_span;

pub(crate) struct Journal {
    store: Box<dyn LogStore>,
    state: Mutex<State>,
    /// Wakes the writer for a header or an ending, which do not wait for the next interval.
    urgent: Notify,
}

#[derive(Default)]
struct State {
    /// A log stays here until its replay is stored.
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
    /// If there is one, the database refuses writes once another lease has the match.
    lease: Option<Token>,
    stored_parts: u32,
    unstored: String,
}

/// A running match's handle on its log. If it is dropped unfinished, as by a panic, what was
/// appended becomes an incomplete replay.
pub(crate) struct Recorder {
    journal: Arc<Journal>,
    id: MatchId,
    bytes: usize,
    /// Lines were left out, so no later ones may follow.
    has_gap: bool,
    finished: Option<(Transcript, oneshot::Sender<()>)>,
}

impl Journal {
    pub(crate) fn new(store: impl LogStore + 'static) -> Arc<Self> {
        Arc::new(Self { store: Box::new(store), state: Mutex::default(), urgent: Notify::new() })
    }

    /// Queues the log that a crashed process or a lost node has left, to become a replay.
    pub(crate) fn adopt(&self, id: MatchId, lease: Option<Token>) {
        let mut state = self.state.lock();
        if let Entry::Vacant(slot) = state.logs.entry(id) {
            tracing::debug!(match_id = %id, "adopting the log of a match whose server is gone");
            slot.insert(Log { lease, ..Log::default() });
            state.ended.push_back(Ended { id, transcript: None, stored: None });
            self.urgent.notify_one();
        }
    }

    pub(crate) fn matches(&self) -> Vec<String> {
        self.state.lock().logs.keys().map(MatchId::to_string).collect()
    }

    /// Whether a log that began now could expect to be stored.
    pub(crate) fn has_room(&self) -> bool {
        let state = self.state.lock();
        !state.is_failing && self.store.has_room() && state.ended.len() < MAX_UNSTORED_REPLAYS
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.state.lock().is_failing
    }

    pub(crate) fn contains(&self, id: MatchId) -> bool {
        self.state.lock().logs.contains_key(&id)
    }

    pub(crate) fn open(self: &Arc<Self>, id: MatchId, lease: Option<Token>) -> Recorder {
        self.state.lock().logs.insert(id, Log { lease, ..Log::default() });
        Recorder { journal: self.clone(), id, bytes: 0, has_gap: false, finished: None }
    }

    /// Writes until `stop`, and then whatever is left.
    pub(crate) async fn write_until(self: Arc<Self>, stop: CancellationToken) {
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
            match self.track_failure(written.await) {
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
        self.flush().await;
    }

    /// Remembers whether the last write failed, and logs why.
    fn track_failure<T>(&self, outcome: Result<T, StoreError>) -> Option<T> {
        let was_failing = std::mem::replace(&mut self.state.lock().is_failing, outcome.is_err());
        if !was_failing && outcome.is_err() {
            tracing::warn!("no refereed or hosted match will start until logs can be stored");
        }
        outcome.inspect_err(|error| error.log("store the logs of live matches")).ok()
    }

    /// Stores all lines and replays that wait, or logs why it cannot.
    pub(crate) async fn flush(&self) {
        let written = async {
            self.store_lines(|_, _| true).await?;
            while self.store_next_replay().await? {}
            Ok(())
        };
        self.track_failure(written.await);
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
        self.store.append(&parts).await?;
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
        let stored = self.store_replay(id, lease, transcript).instrument(match_span(id));
        let is_stored = match stored.await {
            Err(StoreError::Fenced) => {
                tracing::warn!("match {id} is another node's now, which stores its replay");
                false
            }
            stored => stored.map(|()| true)?,
        };
        let mut state = self.state.lock();
        state.unstored_bytes -= state.logs.remove(&id).map_or(0, |log| log.unstored.len());
        if let Some(stored) = state.ended.pop_front().and_then(|ended| ended.stored)
            && is_stored
        {
            _ = stored.send(());
        }
        Ok(true)
    }

    async fn store_replay(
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
                let lines = self.store.read(id).await?;
                if lines.is_empty() {
                    return Ok(());
                }
                let packed = spawn_blocking(move || PackedLog::of_text(&lines));
                (packed.await.expect("packing does not panic"), false)
            }
        };
        self.store.replace(id, lease, log).await?;
        if !is_closed {
            tracing::warn!("match {id} was cut short");
        }
        Ok(())
    }
}

/// Also says whether the replay is closed.
fn pack(transcript: &Transcript) -> (PackedLog, bool) {
    (PackedLog::of_lines(|push| transcript.write(push)), transcript.is_closed())
}

impl Recorder {
    /// Takes whole lines, the header first. They matter only after a crash, so once the database is
    /// too far behind they are left out, and the match goes on.
    pub(crate) fn append(&mut self, lines: &str) {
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

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > MAX_LOG_BYTES
    }

    /// Queues `transcript` to be stored in place of what was appended. The receiver resolves once
    /// it is stored, and fails if another node has taken the match.
    pub(crate) fn finish(mut self, transcript: Transcript) -> oneshot::Receiver<()> {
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
