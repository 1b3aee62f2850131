//! One watcher's socket, which gets the feed at its own pace and may send nothing.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};

use tickseal_limits::Permit;
use tickseal_sim::format::MatchId;
use tickseal_websocket::{Ended, Frame, Incoming, RealtimeSocket, Upgraded};
use tokio::select;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tracing::debug;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::join::SocketRefusal;
use crate::limits::{
    HELLO_TIMEOUT, MAX_WATCHER_MESSAGE_BYTES, PING_INTERVAL, PINGS, WATCHER_HEARTBEAT,
    WATCHER_SOCKET, WATCHER_STALL,
};
use crate::live::Live;
use crate::placement::WatchRequest;
use crate::socket::Socket;
use crate::span::match_span;

/// A permit for one watcher's socket.
pub struct WatcherPermit {
    address: IpAddr,
    socket: Permit,
}

impl Live {
    /// Counts a new watcher, or refuses it. Watchers have limits of their own, so that no number of
    /// them keeps a player out.
    pub fn permit_watcher(&self, address: IpAddr) -> Result<WatcherPermit, SocketRefusal> {
        if !self.watcher_connects.allows(address, Instant::now().into_std()) {
            return Err(SocketRefusal::AddressFull);
        }
        Ok(WatcherPermit { address, socket: self.watchers.acquire([address])? })
    }

    /// Sends a connection the feed of the match `id`. `upgraded` gives the connection once it speaks
    /// WebSocket.
    pub async fn watch(
        self: Arc<Self>,
        id: MatchId,
        WatcherPermit { address, socket: permit }: WatcherPermit,
        upgraded: impl Future<Output = Option<Upgraded>>,
    ) {
        let Ok(Some(upgraded)) = timeout(HELLO_TIMEOUT, upgraded).await else { return };
        let Ok(mut socket) = Socket::new(upgraded, WATCHER_SOCKET, permit) else { return };
        let (span, _keeps_the_server_up) = (match_span(id), self.tasks.token());
        span.in_scope(|| debug!(%address, "watcher connected"));
        let served = self.serve(WatchRequest { id, address }, &mut socket.inner);
        let served = self.stopping.run_until_cancelled(served).await;
        let Err(reason) = served.unwrap_or(Err(CloseReason::Stopping));
        span.in_scope(|| {
            debug!(%address, ?reason, "watcher disconnected");
            Box::new(socket).close(reason, &self.tasks);
        });
    }

    async fn serve(
        self: &Arc<Self>,
        request: WatchRequest,
        socket: &mut RealtimeSocket,
    ) -> Result<Infallible, CloseReason> {
        let (mut feed, mut position) = (self.feed(request)?, 0);
        let mut beats = interval_at(Instant::now() + WATCHER_HEARTBEAT, WATCHER_HEARTBEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut position_at_beat, mut next_ping) = (0, Instant::now() + PING_INTERVAL);
        loop {
            select! {
                message = feed.read(position) => {
                    let message = message?;
                    if message.bytes.len() > MAX_WATCHER_MESSAGE_BYTES {
                        return Err(CloseReason::NotWatchable);
                    }
                    socket.send(match position {
                        0 => Frame::Text(str::from_utf8(&message.bytes).unwrap_or_default()),
                        _ => Frame::Binary(&message.bytes),
                    });
                    position = message.end;
                }
                now = beats.tick() => {
                    // A page cannot see pings, and must tell a quiet match from a dead socket.
                    if std::mem::replace(&mut position_at_beat, position) == position {
                        socket.send(Frame::Binary(&[]));
                    }
                    if now >= next_ping {
                        next_ping = now + PING_INTERVAL;
                        socket.keep_alive(PINGS)?;
                    }
                }
                heard = poll_fn(|cx| poll_heard(socket, cx)) => heard?,
            }
            // The socket would drop a frame that came before this, and a feed can have no gap.
            let flushed = timeout(WATCHER_STALL, poll_fn(|cx| socket.poll_flush(cx)));
            flushed.await.map_err(|_| CloseReason::TooSlow)?;
        }
    }
}

/// Ready with each frame from the watcher, of which only pings and pongs are allowed.
fn poll_heard(socket: &mut RealtimeSocket, cx: &mut Context<'_>) -> Poll<Result<(), CloseReason>> {
    socket.poll_next(cx).map(|incoming| match incoming {
        Ok(Incoming::Ping(_) | Incoming::Pong) => Ok(()),
        Ok(_) | Err(Ended::TooLarge) => Err(CloseReason::MessageFromWatcher),
        Err(ended) => Err(ended.into()),
    })
}
