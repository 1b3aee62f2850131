//! The connection under a [`RealtimeSocket`](crate::RealtimeSocket).

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tickseal_stream::Stream;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

use crate::receiver::Input;

/// What a read counts as at least, so that tiny ones are no cheaper way to keep a thread busy.
const MIN_READ_COST: usize = 128;

/// A stream that is read at a bounded rate, and can change threads.
pub(crate) struct Throttled {
    /// Absent after a move that failed.
    stream: Option<Stream>,
    bytes_per_second: usize,
    /// What may still be read before the next refill.
    allowance: usize,
    refilled_at: Instant,
    pause: Option<Pin<Box<Sleep>>>,
}

impl Throttled {
    pub(crate) fn new(stream: Stream, bytes_per_second: usize) -> Self {
        let (allowance, refilled_at) = (bytes_per_second, Instant::now());
        Self { stream: Some(stream), bytes_per_second, allowance, refilled_at, pause: None }
    }

    pub(crate) fn move_here(&mut self) {
        self.stream = self.stream.take().and_then(|stream| stream.move_here().ok());
    }

    /// For writing, which is not throttled.
    pub(crate) fn stream(&mut self) -> io::Result<Pin<&mut Stream>> {
        self.stream.as_mut().map(Pin::new).ok_or_else(|| ErrorKind::NotConnected.into())
    }

    fn poll_allowance(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.allowance == 0 {
            let next = self.refilled_at + Duration::from_secs(1);
            ready!(self.pause.get_or_insert_with(|| Box::pin(sleep_until(next))).as_mut().poll(cx));
            (self.allowance, self.refilled_at) = (self.bytes_per_second, Instant::now());
            self.pause = None;
        }
        Poll::Ready(())
    }
}

impl Input for Throttled {
    fn poll_readable(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.stream.as_ref().map_or(Poll::Ready(()), |stream| stream.poll_readable(cx))
    }
}

impl AsyncRead for Throttled {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_allowance(cx));
        let before = buffer.filled().len();
        ready!(self.stream()?.poll_read(cx, buffer))?;
        let cost = (buffer.filled().len() - before).max(MIN_READ_COST);
        self.allowance = self.allowance.saturating_sub(cost);
        Poll::Ready(Ok(()))
    }
}
