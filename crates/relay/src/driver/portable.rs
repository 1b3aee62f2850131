//! Datagrams one at a time, for systems other than Linux.
//!
//! A plain wildcard socket cannot tell which address was contacted. The address that the system
//! answers that client from stands in for it, which is the same unless the host has several on
//! one network.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};

use mio::net::UdpSocket;

use super::inbox::{DatagramInfo, Inbox};
use super::listeners::UdpListener;
use crate::limits::MAX_DATAGRAM;
use crate::server::Client;
use crate::wire::Family;

pub(super) struct Receiver;

impl Receiver {
    pub(super) fn new() -> Self {
        Self
    }

    /// Fills the inbox anew, and says whether more may be waiting.
    pub(super) fn read_clients(&mut self, listener: &UdpListener, inbox: &mut Inbox) -> bool {
        let more = self.read_peers(&listener.socket, listener.family(), inbox);
        if listener.is_wildcard() {
            inbox.datagrams.retain_mut(|info| {
                info.to = route_to(info.from, listener).ok();
                info.to.is_some()
            });
        }
        more
    }

    /// Fills the inbox anew, and says whether more may be waiting.
    pub(super) fn read_peers(&mut self, port: &UdpSocket, _: Family, inbox: &mut Inbox) -> bool {
        inbox.datagrams.clear();
        for (slot, buffer) in inbox.buffers.chunks_exact_mut(MAX_DATAGRAM).enumerate() {
            match port.recv_from(buffer) {
                Ok((length, from)) => {
                    inbox.datagrams.push(DatagramInfo { slot, length, from, to: None })
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                // Some systems report here that an earlier datagram bounced.
                Err(_) => {}
            }
        }
        true
    }
}

/// Connecting a UDP socket looks up the route and sends nothing.
fn route_to(remote: SocketAddr, listener: &UdpListener) -> io::Result<IpAddr> {
    let probe = std::net::UdpSocket::bind((listener.address.ip(), 0))?;
    probe.connect(remote)?;
    Ok(probe.local_addr()?.ip())
}

pub(super) struct Sender;

impl Sender {
    pub(super) fn new() -> Self {
        Self
    }

    /// Returns how many datagrams the system refused.
    pub(super) fn send<'a>(
        &mut self,
        listener: &UdpListener,
        datagrams: impl Iterator<Item = (Client, &'a [u8])>,
    ) -> u64 {
        datagrams.filter(|(to, bytes)| listener.socket.send_to(bytes, to.remote).is_err()).count()
            as u64
    }
}
