//! Copies a feed from the node that runs its match to a node that has watchers, once for them all.
//!
//! A tunnel may lose frames, and a feed may not. So the watchers' node pulls: it sends the position
//! that it has reached, and the match's node answers with that position and the next message, as
//! soon as there is one. A request that stays unanswered is sent again.
//!
//! A position has 8 bytes, big-endian. Before the message's bytes come the position after them, and
//! one byte that is 1 at an entry point.

use std::convert::Infallible;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use tokio::select;
use tokio::time::timeout;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::feed::{Feed, Message};
use crate::limits::FETCH_AGAIN_AFTER;
use crate::live::Live;
use crate::placement::WatchRequest;

/// Fills `feed` from the match's node, until that closes the tunnel.
pub(super) async fn fetch(
    mut tunnel: Box<dyn Connection>,
    feed: &Feed,
) -> Result<Infallible, CloseReason> {
    let mut reached = 0;
    loop {
        let position = (reached as u64).to_be_bytes();
        tunnel.send(position.into());
        // An answer that comes twice is skipped, and must not cause a request of its own.
        let answer = receive(tunnel.as_mut(), |frame| decode(frame.strip_prefix(&position)?));
        if let Ok(message) = timeout(FETCH_AGAIN_AFTER, answer).await {
            let Message { bytes, end, is_entry_point } = message?;
            feed.push(&bytes, is_entry_point)?;
            reached = end;
        }
    }
}

fn encode(position: u64, Message { bytes, end, is_entry_point }: Message) -> Vec<u8> {
    let [position, end] = [position, end as u64].map(u64::to_be_bytes);
    [&position[..], &end, &[is_entry_point.into()], &bytes].concat()
}

/// What follows the position in an answer.
fn decode(answer: &[u8]) -> Option<Message> {
    let (end, rest) = answer.split_first_chunk()?;
    let (&is_entry_point, bytes) = rest.split_first()?;
    let end = u64::from_be_bytes(*end) as usize;
    Some(Message { bytes: bytes.to_vec(), end, is_entry_point: is_entry_point == 1 })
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
            let position: u64 = wanted.unwrap_or(0);
            select! {
                asked = receive(tunnel, |frame| frame.try_into().ok()) => {
                    wanted = Some(u64::from_be_bytes(asked?));
                }
                message = feed.read(position as usize), if wanted.is_some() => {
                    tunnel.send(encode(position, message?));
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
