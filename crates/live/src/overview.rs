//! Live matches as their operator sees them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep};

use super::Live;
use super::limits::RETURN_WITHIN;
use super::placement::Placement;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// What the server is doing for matches.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LiveCounts {
    /// `refereed` and `hosted` matches that are running.
    pub sealing: usize,
    /// `mesh` matches to which a player is connected.
    pub mesh: usize,
    /// Sockets to matches of any mode.
    pub connections: usize,
    /// Matches of any mode that this run has started.
    pub started: u64,
}

/// One match's part in a count of the matches that have a player connected. A `mesh` match never
/// tells the server that it is over, and its task outlives it by minutes.
pub(super) struct Attendance {
    count: Arc<AtomicUsize>,
    is_counted: bool,
}

impl Attendance {
    pub(super) fn new(count: Arc<AtomicUsize>) -> Self {
        Self { count, is_counted: false }
    }

    pub(super) fn set(&mut self, has_players: bool) {
        match (self.is_counted, has_players) {
            (false, true) => _ = self.count.fetch_add(1, Relaxed),
            (true, false) => _ = self.count.fetch_sub(1, Relaxed),
            _ => {}
        }
        self.is_counted = has_players;
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.set(false);
    }
}

impl Live {
    /// The counts as they stand.
    pub fn counts(&self) -> LiveCounts {
        LiveCounts {
            sealing: self.matches.taken(),
            mesh: self.attended_meshes.load(Relaxed),
            connections: self.connections.taken(),
            started: self.started.load(Relaxed),
        }
    }

    /// Whether the last write of the matches' logs failed.
    pub fn is_storage_failing(&self) -> bool {
        self.journal.is_failing()
    }

    /// Whether new matches are refused, since the server is about to stop.
    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Relaxed)
    }

    /// False while a cluster's database cannot be reached. Always true on a single server.
    pub fn has_lease(&self) -> bool {
        self.placement.as_ref().is_none_or(|placement| placement.lease.is_held())
    }

    /// Refuses new matches from here on.
    pub fn drain(&self) {
        self.is_draining.store(true, Relaxed);
    }

    /// Waits until nobody is playing. Pages hold a socket for as long as they do, in `mesh` too.
    pub async fn all_ended(&self) {
        if self.matches.taken() == 0 && self.connections.taken() == 0 {
            return;
        }
        let mut last_played = Instant::now();
        while last_played.elapsed() < RETURN_WITHIN {
            sleep(POLL_INTERVAL).await;
            // While other nodes serve, a player who is slow to connect or to return still may.
            let is_awaited = self.matches.taken() > 0
                && self.placement.as_deref().is_some_and(Placement::has_relief);
            if self.connections.taken() > 0 || is_awaited {
                last_played = Instant::now();
            }
        }
    }
}
