//! How the relay shares a port with another protocol.

use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use mio::Waker;
use mio::net::TcpStream;
use rustls::ServerConnection;

pub(super) struct Guest {
    pub(super) socket: TcpStream,
    pub(super) tls: Box<ServerConnection>,
}

/// Takes TLS connections that someone else has accepted. They then count like the relay's own.
#[derive(Clone)]
pub struct Entrance {
    pub(super) queue: SyncSender<Guest>,
    pub(super) bell: Arc<Waker>,
}

impl Entrance {
    /// Whether a stream that begins with this byte is STUN (RFC 7983 §7). No HTTP request does.
    pub fn is_for_relay(first_byte: u8) -> bool {
        first_byte < 4
    }

    /// Hands over a non-blocking socket, with whatever `tls` has decrypted already. It is closed
    /// if the relay has stopped or is far behind.
    pub fn admit(&self, socket: std::net::TcpStream, tls: ServerConnection) {
        let guest = Guest { socket: TcpStream::from_std(socket), tls: Box::new(tls) };
        if self.queue.try_send(guest).is_ok() {
            // Failing that, the next housekeeping finds it.
            self.bell.wake().ok();
        }
    }
}
