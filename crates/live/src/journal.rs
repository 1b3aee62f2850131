//! Stores the logs of live matches as they grow, and turns each into a replay when it ends.
//!
//! Matches only add to memory here. One task does all the waiting for the database: it stores all
//! logs' lines once a second, and at once those that a match waits for. The matches that ask while
//! one such commit is under way share the next.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures_util::future::join;
use parking_lot::Mutex;
use tickseal_netcode::Transcript;
use tickseal_replays::PackedLog;
use tickseal_sim::Tick;
use tickseal_sim::format::{Line, MatchId, Reveal};
use tickseal_store::{LogPart, StoreError, Token};
use tokio::sync::{Notify, mpsc, oneshot};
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
    /// Held during a write, so that no lines are stored after the replay that replaces them.
    writing: tokio::sync::Mutex<()>,
    /// For lines that do not wait for the next interval.
    has_urgent_lines: Notify,
    has_ending: Notify,
}

#[derive(Default)]
struct State {
    /// A log stays here until its replay is stored.
    logs: HashMap<MatchId, Log>,
    ended: VecDeque<Ended>,
    /// Of all logs together.
    unstored_bytes: usize,
    /// By [`Write`]: whether the last one failed.
    failing: [bool; 2],
}

#[derive(Clone, Copy)]
enum Write {
    Lines,
    Replay,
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
    /// The last tick in `unstored`.
    through: Tick,
    is_urgent: bool,
    commits: Option<mpsc::UnboundedSender<Tick>>,
}

/// After each commit of a log, the last tick that is stored.
pub(crate) type Commits = mpsc::UnboundedReceiver<Tick>;

/// A running match's handle on its log. If it is dropped unfinished, as by a panic, what was
/// appended becomes an incomplete replay.
pub(crate) struct Recorder {
    journal: Arc<Journal>,
    id: MatchId,
    bytes: usize,
    /// The last tick whose lines were taken.
    through: Tick,
    /// The lines after those were left out, so no later ones may follow yet.
    has_gap: bool,
    finished: Option<(Transcript, oneshot::Sender<()>)>,
}

impl Journal {
    pub(crate) fn new(store: impl LogStore + 'static) -> Arc<Self> {
        Arc::new(Self {
            store: Box::new(store),
            state: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
            has_urgent_lines: Notify::new(),
            has_ending: Notify::new(),
        })
    }

    /// Queues the log that a crashed process or a lost node has left, to become a replay.
    pub(crate) fn adopt(&self, id: MatchId, lease: Option<Token>) {
        let mut state = self.state.lock();
        if let Entry::Vacant(slot) = state.logs.entry(id) {
            tracing::debug!(match_id = %id, "adopting the log of a match whose server is gone");
            slot.insert(Log { lease, ..Log::default() });
            state.ended.push_back(Ended { id, transcript: None, stored: None });
            self.has_ending.notify_one();
        }
    }

    /// The server's share in the stored log of a secret match that another node has offered.
    pub(crate) async fn stored_reveal(&self, id: MatchId) -> Result<Option<Reveal>, StoreError> {
        let log = self.store.read(id).await?;
        Ok(match log.split(|&byte| byte == b'\n').nth(1).map(serde_json::from_slice) {
            Some(Ok(Line::Reveal(reveal))) => Some(reveal),
            _ => None,
        })
    }

    pub(crate) fn matches(&self) -> Vec<String> {
        self.state.lock().logs.keys().map(MatchId::to_string).collect()
    }

    /// Whether a log that began now could expect to be stored.
    pub(crate) fn has_room(&self) -> bool {
        let waiting = self.state.lock().ended.len();
        !self.is_failing() && self.store.has_room() && waiting < MAX_UNSTORED_REPLAYS
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.state.lock().failing.contains(&true)
    }

    pub(crate) fn contains(&self, id: MatchId) -> bool {
        self.state.lock().logs.contains_key(&id)
    }

    pub(crate) fn open(self: &Arc<Self>, id: MatchId, lease: Option<Token>) -> Recorder {
        self.state.lock().logs.insert(id, Log { lease, ..Log::default() });
        Recorder { journal: self.clone(), id, bytes: 0, through: 0, has_gap: false, finished: None }
    }

    /// Writes until `stop`, and then whatever is left.
    pub(crate) async fn write_until(self: Arc<Self>, stop: CancellationToken) {
        // Side by side, since packing a long replay takes seconds.
        join(self.write_lines(&stop), self.write_replays(&stop)).await;
        self.flush().await;
    }

    async fn write_lines(&self, stop: &CancellationToken) {
        let mut due = Instant::now() + STORE_INTERVAL;
        while !stop.is_cancelled() {
            let is_due = Instant::now() >= due;
            if is_due {
                due = Instant::now() + STORE_INTERVAL;
            }
            let written = self.store_lines(|_, log| is_due || log.is_urgent).await;
            if self.track_failure(Write::Lines, written).is_some() {
                stop.run_until_cancelled(timeout_at(due, self.has_urgent_lines.notified())).await;
            } else {
                stop.run_until_cancelled(sleep(STORE_INTERVAL)).await;
            }
        }
    }

    async fn write_replays(&self, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            match self.track_failure(Write::Replay, self.store_next_replay().await) {
                Some(true) => {}
                Some(false) => _ = stop.run_until_cancelled(self.has_ending.notified()).await,
                None => _ = stop.run_until_cancelled(sleep(STORE_INTERVAL)).await,
            }
        }
    }

    /// Remembers whether a write failed, and logs why.
    fn track_failure<T>(&self, write: Write, outcome: Result<T, StoreError>) -> Option<T> {
        if outcome.is_err() && !self.is_failing() {
            tracing::warn!("no refereed or hosted match will start until logs can be stored");
        }
        self.state.lock().failing[write as usize] = outcome.is_err();
        outcome.inspect_err(|error| error.log("store the logs of live matches")).ok()
    }

    /// Stores all lines and replays that wait, or logs why it cannot.
    pub(crate) async fn flush(&self) {
        if self.track_failure(Write::Lines, self.store_lines(|_, _| true).await).is_some() {
            while self.track_failure(Write::Replay, self.store_next_replay().await) == Some(true) {}
        }
    }

    /// Stores the new lines of the chosen logs in one transaction. They leave memory only after it.
    async fn store_lines(&self, choose: impl Fn(MatchId, &Log) -> bool) -> Result<(), StoreError> {
        let _writing = self.writing.lock().await;
        let (chosen, parts): (Vec<_>, Vec<_>) = (self.state.lock().logs.iter_mut())
            .filter(|(id, log)| !log.unstored.is_empty() && choose(**id, log))
            .map(|(&id, log)| {
                log.is_urgent = false;
                let (number, lines) = (log.stored_parts, log.unstored.clone());
                let part = LogPart { match_id: id.to_string(), lease: log.lease, number, lines };
                ((id, log.through), part)
            })
            .unzip();
        if parts.is_empty() {
            return Ok(());
        }
        let fenced = self.store.append(&parts).await?;
        let mut state = self.state.lock();
        for ((id, through), part) in chosen.into_iter().zip(&parts) {
            let Some(log) = state.logs.get_mut(&id) else { continue };
            log.unstored = log.unstored.split_off(part.lines.len());
            log.stored_parts += 1;
            if fenced.contains(&part.match_id) {
                log.commits = None;
            }
            log.report_commit(through);
            state.unstored_bytes -= part.lines.len();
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
        state.remove(id);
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
        let _writing = self.writing.lock().await;
        self.store.replace(id, lease, log).await?;
        if let Some(log) = self.state.lock().remove(id) {
            log.report_commit(Tick::MAX);
        }
        if !is_closed {
            tracing::warn!("match {id} was cut short");
        }
        Ok(())
    }
}

impl State {
    fn remove(&mut self, id: MatchId) -> Option<Log> {
        let log = self.logs.remove(&id)?;
        self.unstored_bytes -= log.unstored.len();
        Some(log)
    }
}

impl Log {
    fn report_commit(&self, through: Tick) {
        if let Some(commits) = &self.commits {
            // The match may have stopped.
            _ = commits.send(through);
        }
    }
}

/// Also says whether the replay is closed.
fn pack(transcript: &Transcript) -> (PackedLog, bool) {
    let log = PackedLog::of_lines(|push| transcript.write(push));
    (PackedLog { trace: transcript.trace(), ..log }, transcript.is_closed())
}

impl Recorder {
    /// Takes whole lines, the header first, which end with tick `through`. Once the database is too
    /// far behind they are left out, and the match goes on.
    pub(crate) fn append(&mut self, lines: &str, through: Tick) {
        let is_header = self.bytes == 0;
        self.bytes += lines.len();
        if lines.is_empty() || self.has_gap {
            return;
        }
        if !is_header && lines.len() > self.room() {
            self.has_gap = true;
            tracing::warn!("the database is far behind: match {} is stored later", self.id);
            return;
        }
        self.push(lines, through);
        if is_header {
            self.commit_now();
        }
    }

    /// The tick after which lines were left out, once the database has caught up enough for them.
    pub(crate) fn gap(&self) -> Option<Tick> {
        (self.has_gap && self.room() > MAX_UNSTORED_BYTES / 2).then_some(self.through)
    }

    /// Takes the first of those lines, or the rest of them if `is_all`.
    pub(crate) fn fill_gap(&mut self, lines: &str, through: Tick, is_all: bool) {
        self.push(lines, through);
        self.has_gap = !is_all;
    }

    fn room(&self) -> usize {
        MAX_UNSTORED_BYTES.saturating_sub(self.journal.state.lock().unstored_bytes)
    }

    fn push(&mut self, lines: &str, through: Tick) {
        self.through = through;
        let mut state = self.journal.state.lock();
        state.unstored_bytes += lines.len();
        state.logs.entry(self.id).and_modify(|log| {
            log.unstored.push_str(lines);
            log.through = through;
        });
    }

    /// Has the lines so far stored without waiting for the interval.
    pub(crate) fn commit_now(&self) {
        self.journal.state.lock().logs.entry(self.id).and_modify(|log| log.is_urgent = true);
        self.journal.has_urgent_lines.notify_one();
    }

    /// They go on until the replay is stored, which counts as `Tick::MAX`. They stop once another
    /// node has taken the match.
    pub(crate) fn commits(&self) -> Commits {
        let (sender, commits) = mpsc::unbounded_channel();
        self.journal.state.lock().logs.entry(self.id).and_modify(|log| log.commits = Some(sender));
        commits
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
        self.journal.has_ending.notify_one();
    }
}
