//! The TLS state of a connection. Its lock is never held while anything waits.

use std::io::{self, BufRead, ErrorKind, IoSlice, Read, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use parking_lot::Mutex;
use rustls::ServerConnection;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;

/// The most that is kept for a socket that has no room: one record.
const MAX_UNSENT_BYTES: usize = 16 * 1024;

#[derive(Clone)]
pub(crate) struct Session(Arc<Mutex<ServerConnection>>);

impl Session {
    pub(crate) fn new(mut tls: ServerConnection) -> Self {
        tls.set_buffer_limit(Some(MAX_UNSENT_BYTES));
        Self(Arc::new(Mutex::new(tls)))
    }

    pub(crate) fn poll_read(
        &self,
        socket: &mut (impl AsyncRead + Unpin),
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut tls = self.0.lock();
        loop {
            match tls.reader().into_first_chunk() {
                Ok(plain) => {
                    let count = plain.len().min(buffer.remaining());
                    buffer.put_slice(&plain[..count]);
                    tls.reader().consume(count);
                    return Poll::Ready(Ok(()));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
            match tls.read_tls(&mut Input(socket, cx)) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Poll::Pending,
                read => read?,
            };
            tls.process_new_packets().map_err(io::Error::other)?;
        }
    }

    /// Takes nothing while earlier bytes are waiting, so that the caller feels a slow peer.
    pub(crate) fn try_write(
        &self,
        socket: &TcpStream,
        pieces: &[IoSlice<'_>],
    ) -> io::Result<usize> {
        let mut tls = self.0.lock();
        send(&mut tls, socket)?;
        let taken = tls.writer().write_vectored(pieces)?;
        match send(&mut tls, socket) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => Err(error),
            _ => Ok(taken),
        }
    }

    pub(crate) fn try_flush(&self, socket: &TcpStream) -> io::Result<()> {
        send(&mut self.0.lock(), socket)
    }

    /// Tells the peer that nothing was cut off. It may be repeated.
    pub(crate) fn try_close(&self, socket: &TcpStream) -> io::Result<()> {
        let mut tls = self.0.lock();
        tls.send_close_notify();
        send(&mut tls, socket)
    }
}

/// A session may have something to tell without the socket: bytes, or their end.
pub(crate) fn poll_readable(
    socket: &TcpStream,
    session: Option<&Session>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    if session.is_some_and(|session| !session.0.lock().wants_read()) {
        return Poll::Ready(());
    }
    socket.poll_read_ready(cx).map(drop)
}

fn send(tls: &mut ServerConnection, socket: &TcpStream) -> io::Result<()> {
    while tls.wants_write() {
        if tls.write_tls(&mut Output(socket))? == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
    }
    Ok(())
}

/// Has the task woken after a read that would block.
struct Input<'a, 'b, S>(&'a mut S, &'a mut Context<'b>);

impl<S: AsyncRead + Unpin> Read for Input<'_, '_, S> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut buffer = ReadBuf::new(bytes);
        match Pin::new(&mut *self.0).poll_read(self.1, &mut buffer) {
            Poll::Ready(read) => read.map(|()| buffer.filled().len()),
            Poll::Pending => Err(ErrorKind::WouldBlock.into()),
        }
    }
}

struct Output<'a>(&'a TcpStream);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_write(bytes)
    }

    fn write_vectored(&mut self, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.try_write_vectored(pieces)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
