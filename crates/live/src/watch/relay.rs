//! Copies a feed from the node that runs its match to a node that has watchers, once for them all.
//!
//! A tunnel may lose frames, and a feed may not. So the watchers' node pulls: it sends the position
//! that it has reached, and the match's node answers with that position and the next message, as
//! soon as there is one. A request that stays unanswered is sent again.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use tokio::select;
use tokio::time::timeout;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::feed::Feed;
use crate::limits::FETCH_AGAIN_AFTER;
use crate::live::Live;
use crate::placement::WatchRequest;

/// Fills `feed` from the match's node, until that closes the tunnel.
pub(super) async fn fetch(
    mut tunnel: Box<dyn Connection>,
    feed: &Feed,
) -> Result<Infallible, CloseReason> {
    loop {
        let position = (feed.len() as u32).to_be_bytes();
        tunnel.send(position.into());
        // An answer that comes twice is skipped, and must not cause a request of its own.
        let answer =
            receive(tunnel.as_mut(), |frame| Some(frame.strip_prefix(&position)?.to_vec()));
        if let Ok(message) = timeout(FETCH_AGAIN_AFTER, answer).await {
            feed.push(&message?)?;
        }
    }
}

impl Live {
    /// Answers another node's requests for a feed.
    pub(crate) async fn relay_feed(
        self: Arc<Self>,
        request: WatchRequest,
        mut tunnel: Box<dyn Connection>,
    ) {
        let Err(reason) = self.answer(request, tunnel.as_mut()).await;
        tunnel.close(reason, &self.tasks);
    }

    async fn answer(
        self: &Arc<Self>,
        request: WatchRequest,
        tunnel: &mut dyn Connection,
    ) -> Result<Infallible, CloseReason> {
        // A feed is never relayed twice.
        self.inbox(request.id)?.ok_or(CloseReason::MatchOver)?;
        let (mut feed, mut wanted) = (self.feed(request)?, None);
        loop {
            let position: u32 = wanted.unwrap_or(0);
            select! {
                asked = receive(tunnel, |frame| frame.try_into().ok()) => {
                    wanted = Some(u32::from_be_bytes(asked?));
                }
                message = feed.read(position as usize), if wanted.is_some() => {
                    tunnel.send([&position.to_be_bytes()[..], &message?].concat());
                    wanted = None;
                }
                () = self.stopping.cancelled() => return Err(CloseReason::Stopping),
            }
        }
    }
}

/// Waits for frames that `parse` takes, and gives the last of them.
async fn receive<T>(
    tunnel: &mut dyn Connection,
    parse: impl Fn(&[u8]) -> Option<T>,
) -> Result<T, CloseReason> {
    poll_fn(move |cx| {
        let mut last = None;
        tunnel.receive(cx, &mut |frame| last = parse(frame).or(last.take()))?;
        last.map_or(Poll::Pending, |last| Poll::Ready(Ok(last)))
    })
    .await
}
