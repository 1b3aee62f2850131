//! A connection that one task reads and any may write.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

use crate::session::{Session, poll_readable};

/// The reading half of a [`Stream`](crate::Stream).
pub struct Reader {
    pub(crate) socket: OwnedReadHalf,
    pub(crate) session: Option<Session>,
}

impl Reader {
    /// Ready when a read is worth trying, so that waiting needs no buffer.
    pub fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<()> {
        poll_readable(self.socket.as_ref(), self.session.as_ref(), cx)
    }
}

impl AsyncRead for Reader {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, session } = self.get_mut();
        match session {
            None => Pin::new(socket).poll_read(cx, buffer),
            Some(session) => session.poll_read(socket, cx, buffer),
        }
    }
}

/// The writing half, which never waits. Dropping it ends the output.
pub struct Writer {
    pub(crate) socket: OwnedWriteHalf,
    pub(crate) session: Option<Session>,
}

impl Writer {
    /// Says how many bytes it took, or fails with `WouldBlock`. With TLS, the last of those may
    /// stay behind until [`Self::try_flush`] succeeds.
    pub fn try_write(&self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        match (&self.session, pieces) {
            (None, [piece]) => self.socket.try_write(piece),
            (None, _) => self.socket.try_write_vectored(pieces),
            (Some(session), _) => session.try_write(self.socket.as_ref(), pieces),
        }
    }

    /// Gives the kernel all that was taken, or fails with `WouldBlock`.
    pub fn try_flush(&self) -> io::Result<()> {
        self.session.as_ref().map_or(Ok(()), |session| session.try_flush(self.socket.as_ref()))
    }

    /// Ready when a call that would have blocked is worth repeating.
    pub fn poll_writable(&self, cx: &mut Context<'_>) -> Poll<()> {
        self.socket.as_ref().poll_write_ready(cx).map(drop)
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if let Some(session) = &self.session {
            // A peer that has stopped reading goes without.
            session.try_close(self.socket.as_ref()).ok();
        }
    }
}
