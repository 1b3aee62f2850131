//! A server's live matches: what they share, their counts, and how they are drained and stopped.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use futures_util::future::LocalBoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use tickseal_games::Games;
use tickseal_limits::{Limit, Quota, RateLimit};
use tickseal_replays::Keys;
use tickseal_sim::format::{MatchId, Mode};
use tickseal_store::StoreError;
use tickseal_tasks::{KeyedMutex, Supervisor};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::clock::Clock;
use crate::feed::Feeds;
use crate::journal::Journal;
use crate::limits::{
    AWAITING_HELLO, CONNECTS_PER_MINUTE, DRAIN_IDLE_TIME, DRAIN_POLL, LiveLimits, MESH_MATCHES,
    STOP_TIMEOUT, WATCHER_CONNECTS_PER_MINUTE,
};
use crate::lodged::Lodgings;
use crate::placement::Placement;
use crate::runner::Inbox;

/// Makes a match's task. It is called on the thread that runs the task, since a game is not `Send`.
pub(crate) type Job = Box<dyn FnOnce() -> LocalBoxFuture<'static, ()> + Send>;

/// The matches that run here. `None` once the server is stopping.
pub(crate) type Running = Arc<Mutex<Option<HashMap<MatchId, Inbox>>>>;

/// What live matches need wherever they run.
pub(crate) struct Parts {
    pub(crate) keys: Arc<Keys>,
    pub(crate) games: Arc<Games>,
    pub(crate) journal: Arc<Journal>,
    /// Starts a job on the worker thread that has the fewest.
    pub(crate) workers: Box<dyn Fn(Job) + Send + Sync>,
    /// Where matches keep their archives.
    pub(crate) folder: Arc<Path>,
    pub(crate) limits: Option<LiveLimits>,
    pub(crate) draining: CancellationToken,
}

/// A server's live matches.
pub struct Live {
    pub(crate) parts: Parts,
    pub(crate) placement: Arc<dyn Placement>,
    pub(crate) running: Running,
    /// Locked by match, so that two hellos make one claim.
    pub(crate) claims: KeyedMutex,
    /// Matches, forwarded connections, watchers, and sockets that are closing.
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
    /// The journal's task, and what stops it.
    writer: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,

    pub(crate) matches: Quota,
    pub(crate) mesh_matches: Quota,
    pub(crate) connections: Quota,
    pub(crate) awaiting_hello: Quota,
    pub(crate) connects: RateLimit,
    pub(crate) watchers: Quota,
    pub(crate) watcher_connects: RateLimit,
    pub(crate) feeds: Feeds,
    pub(crate) lodgings: Arc<Lodgings>,

    pub(crate) started: AtomicU64,
    pub(crate) active_meshes: Arc<AtomicUsize>,
}

/// What the server is doing for matches.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LiveCounts {
    /// `refereed` and `hosted` matches that are running.
    pub sealing: usize,
    /// `mesh` matches to which a player is connected.
    pub mesh: usize,
    /// Players' sockets to matches of any mode.
    pub connections: usize,
    /// Watchers' sockets.
    pub watchers: usize,
    /// Matches whose feed this server holds.
    pub watched: usize,
    /// Matches of any mode that this process has started.
    pub started: u64,
}

impl Live {
    pub(crate) fn from_parts(
        parts: Parts,
        placement: Arc<dyn Placement>,
        supervisor: &Supervisor,
    ) -> Arc<Self> {
        let stop = CancellationToken::new();
        let writer = parts.journal.clone().write_until(stop.clone());
        let writer = supervisor.spawn_until("match journal", &stop, writer);
        let limits = parts.limits;
        let quota = |limit: fn(LiveLimits) -> Limit| Quota::new(limits.map_or(Limit::NONE, limit));
        Arc::new(Self {
            parts,
            placement,
            running: Arc::new(Mutex::new(Some(HashMap::new()))),
            claims: KeyedMutex::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            writer: Mutex::new(Some((stop, writer))),
            matches: quota(|set| Limit {
                total: set.matches,
                per_address: set.matches_per_address,
            }),
            mesh_matches: quota(|_| MESH_MATCHES),
            connections: quota(|set| Limit {
                total: set.connections,
                per_address: set.connections_per_address,
            }),
            awaiting_hello: quota(|_| AWAITING_HELLO),
            connects: RateLimit::per_minute(limits.map(|_| CONNECTS_PER_MINUTE)),
            watchers: quota(|set| Limit {
                total: set.watchers,
                per_address: set.watchers_per_address,
            }),
            watcher_connects: RateLimit::per_minute(limits.map(|_| WATCHER_CONNECTS_PER_MINUTE)),
            feeds: Feeds::new(limits.is_some()),
            lodgings: Lodgings::new(limits.is_some()),
            started: AtomicU64::new(0),
            active_meshes: Arc::default(),
        })
    }

    /// The clock that players sync to.
    pub fn clock(&self) -> &Clock {
        self.placement.clock()
    }

    /// Whether any node is sealing this match, or has yet to store its replay.
    pub async fn is_live(&self, id: MatchId) -> Result<bool, StoreError> {
        self.placement.is_sealing(id).await
    }

    /// Whether any node serves this match. For a `mesh` match, that is while pages are connected.
    pub async fn has_players(&self, id: MatchId) -> bool {
        let is_here = self.running.lock().as_ref().is_some_and(|running| running.contains_key(&id));
        is_here || matches!(self.placement.locate(id, Mode::Mesh).await, Ok(Some(_)))
    }

    /// The current counts.
    pub fn counts(&self) -> LiveCounts {
        LiveCounts {
            sealing: self.matches.used(),
            mesh: self.active_meshes.load(Relaxed),
            connections: self.connections.used(),
            watchers: self.watchers.used(),
            watched: self.feeds.count(),
            started: self.started.load(Relaxed),
        }
    }

    /// Whether the last write of the matches' logs failed.
    pub fn is_storage_failing(&self) -> bool {
        self.parts.journal.is_failing()
    }

    /// False while a node cannot renew its lease. Always true on a single server.
    pub fn has_lease(&self) -> bool {
        self.placement.lease().is_some()
    }

    /// From here on, no new match runs on this server.
    pub fn drain(&self) {
        self.parts.draining.cancel();
    }

    /// Whether [`drain`](Self::drain) has been called.
    pub fn is_draining(&self) -> bool {
        self.parts.draining.is_cancelled()
    }

    /// Waits until nobody is playing. Pages hold a socket for as long as they play, in `mesh` too.
    /// Watchers do not count.
    pub async fn all_ended(&self) {
        if self.matches.used() == 0 && self.connections.used() == 0 {
            return;
        }
        let mut last_played = Instant::now();
        while last_played.elapsed() < DRAIN_IDLE_TIME {
            sleep(DRAIN_POLL).await;
            // A player who is slow to connect or to return may still come through another node.
            let expects_players = self.matches.used() > 0 && self.placement.has_other_host();
            if self.connections.used() > 0 || expects_players {
                last_played = Instant::now();
            }
        }
    }

    /// Ends every match, and stores the logs of those that the server was sealing.
    pub async fn stop(&self) {
        // A room is stored before its match is launched, so `prepare` has to refuse the match.
        self.drain();
        drop(self.running.lock().take());
        self.stopping.cancel();
        self.tasks.close();
        // The log of a match that is still busy becomes a replay at the next start.
        _ = timeout(STOP_TIMEOUT, self.tasks.wait()).await;
        let writer = self.writer.lock().take();
        if let Some((stop, writer)) = writer {
            stop.cancel();
            _ = writer.await;
        }
        self.placement.leave().await;
    }
}
