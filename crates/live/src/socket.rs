//! One seat's WebSocket: which messages it takes, and the close code for each fault.

use std::future::poll_fn;
use std::io;
use std::task::{Context, Poll};

use tickseal_limits::Permit;
use tickseal_netcode::MAX_FRAME_BYTES;
use tickseal_websocket::{Ended, Frame, Incoming, RealtimeSocket, Upgraded};

use super::close_reason::CloseReason;
use super::limits::{CLOSE_TIMEOUT, MAX_FRAMES_PER_TURN, PINGS, SOCKET};

pub(super) struct Socket {
    inner: RealtimeSocket,
    _permit: Permit,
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
    pub(super) fn new(upgraded: Upgraded, permit: Permit) -> io::Result<Self> {
        Ok(Self { inner: RealtimeSocket::new(upgraded, SOCKET)?, _permit: permit })
    }

    /// Sends `question`, and waits for text in return.
    pub(super) async fn ask(&mut self, question: String) -> Result<String, CloseReason> {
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

    /// See [`RealtimeSocket::move_here`].
    pub(super) fn move_here(&mut self) {
        self.inner.move_here();
    }

    /// Hands over the frames that have come, or says why the socket must close.
    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), CloseReason> {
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

    /// Adds a frame to the next [`flush`](Self::flush), unless the peer is behind.
    pub(super) fn send(&mut self, frame: Vec<u8>) {
        self.inner.send(Frame::Binary(&frame));
    }

    /// Writes what it can without waiting. A broken connection shows in `receive`.
    pub(super) fn flush(&mut self, cx: &mut Context<'_>) {
        self.inner.flush(cx);
    }

    /// To be called once in each ping interval.
    pub(super) fn keep_alive(&mut self) -> Result<(), CloseReason> {
        Ok(self.inner.keep_alive(PINGS)?)
    }

    pub(super) async fn close(self, reason: CloseReason) {
        let (code, reason) = reason.frame();
        self.inner.close(code.into(), reason, CLOSE_TIMEOUT).await;
    }
}
