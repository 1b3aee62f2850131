//! Which matches have a feed, within the limits on their number and memory.

use std::collections::HashMap;
use std::net::IpAddr;

use parking_lot::Mutex;
use tickseal_limits::{Budget, Limit, Permit, Quota};
use tickseal_sim::format::MatchId;
use tokio::time::sleep;

use super::{Feed, FeedReader};
use crate::close_reason::CloseReason;
use crate::limits::{FEED_BYTES, FEED_GRACE, FEEDS};

/// The feeds of the matches that are watched through this server, wherever they run.
pub(crate) struct Feeds {
    by_match: Mutex<HashMap<MatchId, Feed>>,
    quota: Quota,
    memory: Budget,
}

impl Feeds {
    pub(crate) fn new(is_limited: bool) -> Self {
        let limit = |limit| if is_limited { limit } else { Limit::NONE };
        let (quota, memory) = (Quota::new(limit(FEEDS)), Budget::new(limit(FEED_BYTES)));
        Self { by_match: Mutex::default(), quota, memory }
    }

    pub(crate) fn count(&self) -> usize {
        self.quota.used()
    }

    /// Reads a match's feed. For its first reader it is made, counted for `address`, and passed to `fill`.
    pub(crate) fn read(
        &self,
        id: MatchId,
        address: IpAddr,
        fill: impl FnOnce(Feed, Permit),
    ) -> Result<FeedReader, CloseReason> {
        let mut by_match = self.by_match.lock();
        if let Some(feed) = by_match.get(&id) {
            return Ok(feed.reader());
        }
        let permit = self.quota.acquire([address]).map_err(|_| CloseReason::Busy)?;
        let feed = Feed::new(self.memory.reservation(address));
        by_match.insert(id, feed.clone());
        let reader = feed.reader();
        fill(feed, permit);
        Ok(reader)
    }

    pub(crate) fn remove(&self, id: MatchId) {
        self.by_match.lock().remove(&id);
    }

    /// Removes a feed once it has been without readers for a while. Dropping it at once would let
    /// one watcher who comes and goes have the whole log encoded again and again.
    pub(crate) async fn remove_when_unread(&self, id: MatchId, feed: &Feed) {
        loop {
            feed.until_unread().await;
            sleep(FEED_GRACE).await;
            let mut by_match = self.by_match.lock();
            if !feed.has_readers() {
                by_match.remove(&id);
                return;
            }
        }
    }
}
