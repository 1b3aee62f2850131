//! Finds a watched match, and fills its feed for as long as somebody reads it.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;

use tokio::select;
use tokio::time::sleep;
use tracing::{Instrument, debug};

use super::relay;
use crate::close_reason::CloseReason;
use crate::feed::{Feed, FeedReader};
use crate::limits::SEARCH_PAUSES;
use crate::live::Live;
use crate::placement::WatchRequest;
use crate::runner::{Arrival, Inbox};
use crate::span::match_span;
use crate::tap::Tap;

impl Live {
    /// Reads a match's feed. The first reader starts it, and it counts for that reader's address.
    pub(crate) fn feed(self: &Arc<Self>, request: WatchRequest) -> Result<FeedReader, CloseReason> {
        let (WatchRequest { id, address }, live) = (request, self.clone());
        self.feeds.read(id, address, |feed, permit| {
            let task = async move {
                debug!("feed started");
                select! {
                    () = live.fill(request, &feed) => live.feeds.remove(id),
                    () = live.feeds.remove_when_unread(id, &feed) => debug!("feed has no watchers"),
                    () = live.stopping.cancelled() => {}
                }
                drop(permit);
            };
            tokio::spawn(task.instrument(match_span(id)));
        })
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
