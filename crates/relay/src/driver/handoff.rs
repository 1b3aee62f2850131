//! How the relay shares a port with another protocol.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use mio::Waker;
use mio::net::TcpStream;
use rustls::ServerConnection;

pub(super) struct TlsConnection {
    pub(super) socket: TcpStream,
    pub(super) tls: Box<ServerConnection>,
}

/// Takes TLS connections that another listener has accepted. They then count like the relay's own.
#[derive(Clone)]
pub struct TlsHandoff {
    pub(super) queue: SyncSender<TlsConnection>,
    pub(super) waker: Arc<Waker>,
}

impl TlsHandoff {
    /// Whether a stream that begins with this byte is STUN (RFC 7983 §7). No HTTP request does.
    pub fn is_for_relay(first_byte: u8) -> bool {
        first_byte < 4
    }

    /// Hands over a non-blocking socket, with whatever `tls` has decrypted already. It is closed
    /// if the relay has stopped or is far behind.
    pub fn admit(&self, socket: std::net::TcpStream, tls: ServerConnection) {
        let connection = TlsConnection { socket: TcpStream::from_std(socket), tls: Box::new(tls) };
        if self.queue.try_send(connection).is_ok() {
            // If waking fails, the next housekeeping finds the connection.
            self.waker.wake().ok();
        }
    }
}
