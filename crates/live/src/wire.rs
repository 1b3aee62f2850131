//! The connection under a match's WebSocket.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tickseal_stream::Stream;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep_until};

use super::limits::{MIN_READ_COST, READ_BYTES_PER_SECOND, SEND_BUFFER_BYTES};

/// Reads at a bounded pace, buffers little output, and can change threads.
pub(super) struct Wire {
    /// Absent after a move that failed.
    stream: Option<Stream>,
    /// What may still be read before the pace is looked at.
    allowance: usize,
    granted_at: Instant,
    pause: Option<Pin<Box<Sleep>>>,
}

impl Wire {
    pub(super) fn new(stream: Stream) -> io::Result<Self> {
        let options = SockRef::from(stream.socket());
        options.set_tcp_nodelay(true)?;
        options.set_send_buffer_size(SEND_BUFFER_BYTES)?;
        // Some kernels that pass for Linux lack it, and the size of the buffer is bound enough.
        #[cfg(target_os = "linux")]
        options.set_tcp_notsent_lowat(super::limits::MAX_UNSENT_BYTES).ok();
        let (allowance, granted_at) = (READ_BYTES_PER_SECOND, Instant::now());
        Ok(Self { stream: Some(stream), allowance, granted_at, pause: None })
    }

    /// Has the calling thread's runtime watch the connection, so that no frame crosses threads.
    pub(super) fn move_here(&mut self) {
        self.stream = self.stream.take().and_then(|stream| stream.move_here().ok());
    }

    fn stream(&mut self) -> io::Result<Pin<&mut Stream>> {
        self.stream.as_mut().map(Pin::new).ok_or_else(|| ErrorKind::NotConnected.into())
    }

    fn poll_allowance(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.allowance == 0 {
            let next = self.granted_at + Duration::from_secs(1);
            ready!(self.pause.get_or_insert_with(|| Box::pin(sleep_until(next))).as_mut().poll(cx));
            (self.allowance, self.granted_at) = (READ_BYTES_PER_SECOND, Instant::now());
            self.pause = None;
        }
        Poll::Ready(())
    }
}

impl AsyncRead for Wire {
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

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream()?.poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(cx)
    }
}
