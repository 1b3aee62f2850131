//! Stands in for the database that a server's log goes to.

use std::time::Duration;

use tickseal_sim::Tick;

use crate::{MatchTime, Server};

/// It commits only when the server asks, one commit at a time.
pub struct Database {
    /// How long a commit takes. With `None` the database is down. May change at any time.
    pub commit_time: Option<Duration>,
    /// The last tick that is stored.
    pub stored: Option<Tick>,
    is_asked: bool,
    /// The last tick of the commit that is under way, and when that began.
    commit: Option<(Tick, MatchTime)>,
}

impl Database {
    pub(super) fn new() -> Self {
        Self { commit_time: Some(Duration::ZERO), stored: None, is_asked: false, commit: None }
    }

    /// Takes the server's request, and returns whether a commit has ended.
    pub(super) fn poll(&mut self, server: &mut Server, now: MatchTime) -> bool {
        self.is_asked |= server.take_store_request();
        if self.commit.is_none() && std::mem::take(&mut self.is_asked) {
            self.commit = Some((server.sealed(), now));
        }
        let has_ended = |commit: &mut (_, MatchTime)| {
            self.commit_time.is_some_and(|commit_time| now >= commit.1 + commit_time)
        };
        let Some((tick, _)) = self.commit.take_if(has_ended) else { return false };
        self.stored = Some(tick);
        server.set_stored(tick);
        true
    }
}
