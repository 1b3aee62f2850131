//! Finds a watched match, and fills its feed for as long as somebody reads it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_limits::{Budget, Limit, Quota};
use tickseal_sim::format::MatchId;
use tokio::select;
use tokio::time::sleep;
use tracing::{Instrument, debug};

use super::feed::{Feed, FeedReader};
use super::relay::{self, WatchRequest};
use super::tap::Tap;
use crate::close_reason::CloseReason;
use crate::limits::{FEED_BYTES, FEED_GRACE, FEEDS, SEARCH_PAUSES};
use crate::live::Live;
use crate::runner::{Arrival, Inbox};
use crate::span::match_span;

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

    /// Removes a feed once it has been without readers for a while. Dropping it at once would let
    /// one watcher who comes and goes have the whole log encoded again and again.
    async fn remove_when_unread(&self, id: MatchId, feed: &Feed) {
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

impl Live {
    /// Reads a match's feed. The first reader starts it, and it counts for that reader's address.
    pub(crate) fn feed(self: &Arc<Self>, request: WatchRequest) -> Result<FeedReader, CloseReason> {
        let WatchRequest { id, address } = request;
        let mut by_match = self.feeds.by_match.lock();
        if let Some(feed) = by_match.get(&id) {
            return Ok(feed.reader());
        }
        let permit = self.feeds.quota.acquire([address]).map_err(|_| CloseReason::Busy)?;
        let feed = Feed::new(self.feeds.memory.reservation(address));
        by_match.insert(id, feed.clone());
        let (reader, live) = (feed.reader(), self.clone());
        let task = async move {
            debug!("feed started");
            select! {
                () = live.fill(request, &feed) => drop(live.feeds.by_match.lock().remove(&id)),
                () = live.feeds.remove_when_unread(id, &feed) => debug!("feed has no watchers"),
                () = live.stopping.cancelled() => {}
            }
            drop(permit);
        };
        tokio::spawn(task.instrument(match_span(id)));
        Ok(reader)
    }

    /// Returns if the feed has failed, so that the next watcher starts another.
    async fn fill(&self, request: WatchRequest, feed: &Feed) {
        let mut reason = CloseReason::MatchOver;
        // A `mesh` match runs from its first player's hello, which may come after the watcher.
        for pause in SEARCH_PAUSES {
            sleep(pause).await;
            let Err(ended) = self.follow(request, feed).await;
            reason = ended;
            if reason != CloseReason::MatchOver || feed.len() > 0 {
                break;
            }
        }
        debug!(?reason, bytes = feed.len(), "feed ended");
        feed.close(reason);
        if matches!(reason, CloseReason::FeedComplete | CloseReason::NotWatchable) {
            pending::<()>().await;
        }
    }

    async fn follow(&self, request: WatchRequest, feed: &Feed) -> Result<Infallible, CloseReason> {
        if let Some(inbox) = self.inbox(request.id)? {
            return follow_tap(inbox, feed).await;
        }
        let tunnel = self.placement.watch(request).await?.ok_or(CloseReason::MatchOver)?;
        relay::fetch(tunnel, feed).await
    }
}

async fn follow_tap(inbox: Inbox, feed: &Feed) -> Result<Infallible, CloseReason> {
    let (tap, mut pieces) = Tap::new();
    inbox.try_send(Arrival::Tap(tap)).map_err(|_| CloseReason::Busy)?;
    // A match learns that the server is stopping when the last sender to its inbox is gone.
    drop(inbox);
    loop {
        // A match that ends in a panic gives no reason.
        let piece = pieces.recv().await.ok_or(CloseReason::MatchOver)??;
        feed.push(&piece.bytes, piece.is_entry_point)?;
    }
}
