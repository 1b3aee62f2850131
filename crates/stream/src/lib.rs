//! A client's TCP connection, with or without TLS. It knows nothing of certificates or of HTTP.
//!
//! `tokio-rustls` makes the handshake, but its stream has one owner and stays on one runtime. The
//! hub writes to a connection from whichever task has a message for it, and a live match moves its
//! connections to its own thread. Without TLS, every call goes straight to the socket.

mod halves;
mod session;
#[cfg(test)]
mod tests;

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustls::ServerConnection;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

pub use self::halves::{Reader, Writer};
use self::session::{Session, poll_readable};

/// The server's end of a connection.
pub struct Stream {
    socket: TcpStream,
    session: Option<Session>,
}

impl From<TcpStream> for Stream {
    fn from(socket: TcpStream) -> Self {
        Self { socket, session: None }
    }
}

impl Stream {
    /// A connection whose handshake is over. Whatever `tls` has decrypted already is read first.
    pub fn secure(socket: TcpStream, tls: ServerConnection) -> Self {
        Self { socket, session: Some(Session::new(tls)) }
    }

    /// For setting its options.
    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }

    /// Ready when a read is worth trying, so that waiting needs no buffer.
    pub fn poll_readable(&self, cx: &mut Context<'_>) -> Poll<()> {
        poll_readable(&self.socket, self.session.as_ref(), cx)
    }

    /// Has the calling thread's runtime watch the connection.
    pub fn move_here(self) -> io::Result<Self> {
        Ok(Self { socket: TcpStream::from_std(self.socket.into_std()?)?, ..self })
    }

    /// A half for the one task that reads, and a half for all that write.
    pub fn split(self) -> (Reader, Writer) {
        let (reading, writing) = self.socket.into_split();
        let reader = Reader { socket: reading, session: self.session.clone() };
        (reader, Writer { socket: writing, session: self.session })
    }

    /// Repeats `attempt` whenever the socket has room, until it no longer would block.
    fn poll_attempt<T>(
        &self,
        cx: &mut Context<'_>,
        attempt: impl Fn() -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        loop {
            match attempt() {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    ready!(self.socket.poll_write_ready(cx))?;
                }
                outcome => return Poll::Ready(outcome),
            }
        }
    }
}

impl AsyncRead for Stream {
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

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match self.session {
            None => Pin::new(&mut self.socket).poll_write(cx, bytes),
            Some(_) => self.poll_write_vectored(cx, &[IoSlice::new(bytes)]),
        }
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        match &self.session {
            None => Pin::new(&mut self.socket).poll_write_vectored(cx, pieces),
            Some(session) => self.poll_attempt(cx, || session.try_write(&self.socket, pieces)),
        }
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        match &self.session {
            None => Poll::Ready(Ok(())),
            Some(session) => self.poll_attempt(cx, || session.try_flush(&self.socket)),
        }
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(session) = &self.session {
            ready!(self.poll_attempt(cx, || session.try_close(&self.socket)))?;
        }
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
