//! Datagrams one at a time, for systems other than Linux.
//!
//! A plain wildcard socket cannot tell which address was contacted. The address that the system
//! answers that client from stands in for it, which is the same unless the host has several on
//! one network.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use mio::net::UdpSocket;

use super::outbox::Outbox;
use super::sockets::Listener;
use crate::limits::{BATCH, MAX_DATAGRAM};
use crate::server::Client;

/// A thread's receive buffer.
pub(super) struct Receiver {
    buffer: Vec<u8>,
}

impl Receiver {
    pub(super) fn new() -> Self {
        Self { buffer: vec![0; MAX_DATAGRAM] }
    }

    /// Reads one batch, and says whether more may be waiting.
    pub(super) fn read_clients(
        &mut self,
        listener: &Listener,
        mut handle: impl FnMut(Client, &[u8]),
    ) -> bool {
        self.read_peers(&listener.socket, |remote, bytes| {
            if let Ok(local) = local_address(listener, remote) {
                handle(Client { remote, local }, bytes);
            }
        })
    }

    /// Reads one batch, and says whether more may be waiting.
    pub(super) fn read_peers(
        &mut self,
        socket: &UdpSocket,
        mut handle: impl FnMut(SocketAddr, &[u8]),
    ) -> bool {
        for _ in 0..BATCH {
            match socket.recv_from(&mut self.buffer) {
                Ok((length, from)) => handle(from, &self.buffer[..length]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                // Some systems report here that an earlier datagram bounced.
                Err(_) => {}
            }
        }
        true
    }
}

fn local_address(listener: &Listener, remote: SocketAddr) -> io::Result<SocketAddr> {
    if !listener.is_wildcard() {
        return Ok(listener.address);
    }
    // Connecting a UDP socket looks up the route and sends nothing.
    let probe = std::net::UdpSocket::bind((listener.address.ip(), 0))?;
    probe.connect(remote)?;
    Ok(SocketAddr::new(probe.local_addr()?.ip(), listener.address.port()))
}

pub(super) struct Sender;

impl Sender {
    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn send(&mut self, listener: &Listener, outbox: &Outbox) {
        for (client, bytes) in outbox.iter() {
            // A full buffer or a missing route is packet loss.
            let _ = listener.socket.send_to(bytes, client.remote);
        }
    }
}
