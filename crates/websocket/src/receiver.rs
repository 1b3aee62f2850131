//! The reading side of a WebSocket: messages, the peer's silence, and the lingering close.

use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tickseal_stream::Reader;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use crate::frame_reader::{Ended, FrameReader, Incoming};

/// A source of bytes that can be waited on without a buffer.
pub trait Input: AsyncRead + Unpin {
    /// Ready when a read is worth trying.
    fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<()>;
}

impl Input for Reader {
    #[inline]
    fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        Reader::poll_readable(self, cx)
    }
}

/// When a peer is pinged, and when it is given up. Browsers answer pings without running any
/// script, so a hidden tab with throttled timers stays connected.
#[derive(Clone, Copy, Debug)]
pub struct PingPolicy {
    /// Whether a peer that was heard in the last interval is pinged too.
    pub ping_when_active: bool,
    /// Pings that may go unanswered, each for a whole interval.
    pub missed_pings: u8,
}

/// Reads a client's frames. While it waits between messages, it holds no buffer.
pub struct Receiver<I = Reader> {
    pub(crate) input: I,
    frames: FrameReader,
    /// Calls of [`Self::ping_is_due`] since the peer was last heard.
    silent_intervals: u8,
}

impl<I: Input> Receiver<I> {
    /// A receiver that reads `early_bytes` first.
    pub fn new(input: I, early_bytes: &[u8], max_message_bytes: usize) -> Self {
        let frames = FrameReader::new(early_bytes, max_message_bytes);
        Self { input, frames, silent_intervals: 0 }
    }

    /// The next frame that has been read whole. If there is none, call [`Self::poll_read`].
    pub fn pop(&mut self) -> Result<Option<Incoming>, Ended> {
        let incoming = self.frames.pop()?;
        if let Some(Incoming::Binary(_) | Incoming::Text(_)) = incoming {
            self.silent_intervals = 0;
        }
        Ok(incoming)
    }

    /// See [`FrameReader::large_message_bytes`]. The next [`Self::poll_read`] may allocate as much.
    pub fn large_message_bytes(&self) -> usize {
        self.frames.large_message_bytes()
    }

    /// Reads once from the connection.
    pub fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Ended>> {
        let read = match self.input.poll_readable(cx) {
            Poll::Ready(()) => pin!(self.input.read_buf(self.frames.buffer())).poll(cx),
            Poll::Pending => Poll::Pending,
        };
        match read {
            // Or a peer could hold a large buffer for ever, with a byte now and then.
            Poll::Ready(Ok(1..)) if self.large_message_bytes() > 0 => {}
            Poll::Ready(Ok(1..)) => self.silent_intervals = 0,
            Poll::Ready(_) => return Poll::Ready(Err(Ended::Disconnected)),
            Poll::Pending => self.frames.release_buffer(),
        }
        read.map(|_| Ok(()))
    }

    /// To be called at the end of each ping interval. Says whether to send a ping.
    pub fn ping_is_due(&mut self, policy: PingPolicy) -> Result<bool, Ended> {
        let first_ping = u8::from(!policy.ping_when_active);
        if self.silent_intervals >= first_ping + policy.missed_pings {
            let is_in_message = self.large_message_bytes() > 0;
            return Err(if is_in_message { Ended::Unfinished } else { Ended::Silent });
        }
        self.silent_intervals += 1;
        Ok(self.silent_intervals > first_ping)
    }

    /// Runs `end_output`, which sends the close frame and shuts the output down. Then discards
    /// input until the peer closes too. Both together get `limit`.
    ///
    /// Closing a socket with unread input would reset it, and the peer could lose the close frame.
    pub async fn linger(&mut self, limit: Duration, end_output: impl AsyncFnOnce(&mut I)) {
        self.frames = FrameReader::new(&[], 0);
        let linger = async {
            end_output(&mut self.input).await;
            tokio::io::copy(&mut self.input, &mut tokio::io::sink()).await
        };
        _ = timeout(limit, linger).await;
    }
}
