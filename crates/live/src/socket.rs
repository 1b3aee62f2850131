//! A WebSocket to a match: which messages it takes from a seat, and the close code for each fault.

use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll};

use tickseal_limits::{Permit, refusals};
use tickseal_netcode::MAX_FRAME_BYTES;
use tickseal_websocket::{Ended, Frame, Incoming, RealtimeConfig, RealtimeSocket, Upgraded};
use tokio_util::task::TaskTracker;

use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::limits::{CLOSE_TIMEOUT, MAX_FRAMES_PER_TURN, PINGS};

pub(crate) struct Socket {
    pub(crate) inner: RealtimeSocket,
    /// Held until the socket has closed.
    permit: Permit,
}

impl From<Ended> for CloseReason {
    fn from(ended: Ended) -> Self {
        match ended {
            Ended::Closed(_) | Ended::Disconnected => Self::PeerClosed,
            Ended::Malformed => Self::ProtocolError,
            Ended::TooLarge => Self::FrameTooLong,
            Ended::Silent | Ended::Unfinished => Self::PingTimeout,
        }
    }
}

impl Socket {
    pub(crate) fn new(
        upgraded: Upgraded,
        config: RealtimeConfig,
        permit: Permit,
    ) -> io::Result<Self> {
        Ok(Self { inner: RealtimeSocket::new(upgraded, config)?, permit })
    }

    /// Sends `question`, and waits for text in return.
    pub(crate) async fn ask(&mut self, question: String) -> Result<String, CloseReason> {
        self.inner.send(Frame::Text(&question));
        loop {
            let incoming = poll_fn(|cx| {
                self.inner.flush(cx);
                self.inner.poll_next(cx)
            });
            match incoming.await {
                Ok(Incoming::Text(answer)) => {
                    return String::from_utf8(answer.into())
                        .map_err(|_| CloseReason::MalformedHello);
                }
                Ok(Incoming::Ping(_) | Incoming::Pong | Incoming::Fragment) => {}
                Err(Ended::Closed(_) | Ended::Disconnected) => return Err(CloseReason::PeerClosed),
                Ok(Incoming::Binary(_)) | Err(_) => return Err(CloseReason::MalformedHello),
            }
        }
    }
}

impl Connection for Socket {
    fn receive(
        &mut self,
        cx: &mut Context<'_>,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<(), CloseReason> {
        self.inner.flush(cx);
        for _ in 0..MAX_FRAMES_PER_TURN {
            let Poll::Ready(incoming) = self.inner.poll_next(cx) else { return Ok(()) };
            match incoming? {
                Incoming::Binary(frame) if frame.len() <= MAX_FRAME_BYTES => take(&frame),
                Incoming::Binary(_) => return Err(CloseReason::FrameTooLong),
                Incoming::Text(text) if str::from_utf8(&text).is_err() => {
                    return Err(CloseReason::ProtocolError);
                }
                Incoming::Text(_) => return Err(CloseReason::NotBinary),
                Incoming::Ping(_) | Incoming::Pong | Incoming::Fragment => {}
            }
        }
        cx.waker().wake_by_ref();
        Ok(())
    }

    fn send(&mut self, frame: Vec<u8>) {
        self.inner.send(Frame::Binary(&frame));
    }

    /// A broken connection shows in `receive`.
    fn flush(&mut self, cx: &mut Context<'_>) {
        self.inner.flush(cx);
    }

    fn keep_alive(&mut self) -> Result<(), CloseReason> {
        Ok(self.inner.keep_alive(PINGS)?)
    }

    fn attach(&mut self) -> bool {
        self.inner.move_here();
        true
    }

    fn close(self: Box<Self>, reason: CloseReason, tasks: &TaskTracker) {
        if reason.is_refusal() {
            refusals::record("live", reason.into());
        }
        let (Self { inner, permit }, (code, text)) = (*self, reason.frame());
        tasks.spawn(async move {
            inner.close(code.into(), text, CLOSE_TIMEOUT).await;
            drop(permit);
        });
    }
}
