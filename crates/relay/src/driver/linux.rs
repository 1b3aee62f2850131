//! Datagrams in batches, with `recvmmsg`, `sendmmsg` and `IP_PKTINFO`.

use std::array;
use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::os::fd::AsRawFd;

use enum_map::EnumMap;
use mio::net::UdpSocket;
use nix::errno::Errno;
use nix::libc::{in_addr, in_pktinfo, in6_addr, in6_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, RecvMsg, SockaddrStorage,
    recvmmsg, sendmmsg, setsockopt, sockopt,
};
use socket2::Socket;

use super::inbox::{DatagramInfo, Inbox};
use super::listeners::UdpListener;
use crate::limits::{BATCH, MAX_DATAGRAM, PORT_BATCH};
use crate::server::Client;
use crate::wire::Family;

type Batch = MultiHeaders<SockaddrStorage>;

/// `nix` leaves the lengths of a header's address and control message as the last call set them.
/// So there are headers for each family, with a control message and without.
struct Headers(EnumMap<Family, EnumMap<bool, Batch>>);

impl Headers {
    fn new() -> Self {
        Self(EnumMap::from_fn(|family| {
            EnumMap::from_fn(|wildcard: bool| {
                let control = wildcard.then(|| match family {
                    Family::V4 => nix::cmsg_space!(in_pktinfo),
                    Family::V6 => nix::cmsg_space!(in6_pktinfo),
                });
                Batch::preallocate(BATCH, control)
            })
        }))
    }

    fn of(&mut self, listener: &UdpListener) -> &mut Batch {
        &mut self.0[listener.family()][listener.is_wildcard()]
    }
}

/// Makes a wildcard socket say which address each datagram was sent to.
pub(super) fn report_destinations(socket: &Socket, family: Family) -> io::Result<()> {
    Ok(match family {
        Family::V4 => setsockopt(socket, sockopt::Ipv4PacketInfo, &true),
        Family::V6 => setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true),
    }?)
}

pub(super) struct Receiver(Headers);

impl Receiver {
    pub(super) fn new() -> Self {
        Self(Headers::new())
    }

    /// Fills the inbox anew, and says whether more may be waiting.
    pub(super) fn read_clients(&mut self, listener: &UdpListener, inbox: &mut Inbox) -> bool {
        receive::<BATCH>(&listener.socket, self.0.of(listener), listener.is_wildcard(), inbox)
    }

    /// Fills the inbox anew, and says whether more may be waiting.
    pub(super) fn read_peers(
        &mut self,
        port: &UdpSocket,
        family: Family,
        inbox: &mut Inbox,
    ) -> bool {
        receive::<PORT_BATCH>(port, &mut self.0.0[family][false], false, inbox)
    }
}

fn receive<const N: usize>(
    socket: &UdpSocket,
    headers: &mut Batch,
    wildcard: bool,
    Inbox { buffers, datagrams }: &mut Inbox,
) -> bool {
    datagrams.clear();
    let mut chunks = buffers.chunks_exact_mut(MAX_DATAGRAM);
    let mut slices: [_; N] =
        array::from_fn(|_| [IoSliceMut::new(chunks.next().unwrap_or_default())]);
    let messages = match recvmmsg(socket.as_raw_fd(), headers, &mut slices, MsgFlags::empty(), None)
    {
        Ok(messages) => messages,
        Err(error) => return error == Errno::EINTR,
    };
    let mut count = 0;
    for (slot, message) in messages.enumerate() {
        count += 1;
        let to = if wildcard { destination(&message) } else { None };
        // IPv6 has room for a few more bytes than the buffer.
        let is_whole = !message.flags.contains(MsgFlags::MSG_TRUNC);
        if let Some(from) = source(&message).filter(|_| is_whole && wildcard == to.is_some()) {
            datagrams.push(DatagramInfo { slot, length: message.bytes, from, to });
        }
    }
    count == N
}

fn source(message: &RecvMsg<SockaddrStorage>) -> Option<SocketAddr> {
    let address = message.address.as_ref()?;
    let v4 = address.as_sockaddr_in().map(|&v4| v4.into());
    v4.or_else(|| address.as_sockaddr_in6().map(|&v6| v6.into()))
}

/// The address that a datagram was sent to, unless that was a broadcast or a group.
fn destination(message: &RecvMsg<SockaddrStorage>) -> Option<IpAddr> {
    message.cmsgs().ok()?.find_map(|control| match control {
        ControlMessageOwned::Ipv4PacketInfo(info) => {
            let ip = info.ipi_addr.s_addr;
            (ip == info.ipi_spec_dst.s_addr).then(|| ip.to_ne_bytes().into())
        }
        ControlMessageOwned::Ipv6PacketInfo(info) => {
            let ip = Ipv6Addr::from(info.ipi6_addr.s6_addr);
            (!ip.is_multicast()).then(|| ip.into())
        }
        _ => None,
    })
}

pub(super) struct Sender {
    headers: Headers,
    addresses: Vec<Option<SockaddrStorage>>,
}

impl Sender {
    pub(super) fn new() -> Self {
        Self { headers: Headers::new(), addresses: Vec::with_capacity(BATCH) }
    }

    /// Returns how many datagrams the system refused. `nix` gives a whole batch one control
    /// message, so each run from one address is a call.
    pub(super) fn send<'a>(
        &mut self,
        listener: &UdpListener,
        datagrams: impl Iterator<Item = (Client, &'a [u8])>,
    ) -> u64 {
        let mut datagrams = datagrams.peekable();
        let mut failed = 0;
        while let Some(source) = datagrams.peek().map(|(client, _)| client.local.ip()) {
            let mut slices = [[IoSlice::new(&[])]; BATCH];
            self.addresses.clear();
            for slice in &mut slices {
                let Some((client, bytes)) = datagrams.next_if(|(c, _)| c.local.ip() == source)
                else {
                    break;
                };
                *slice = [IoSlice::new(bytes)];
                self.addresses.push(Some(client.remote.into()));
            }
            failed += self.send_run(listener, source, &slices[..self.addresses.len()]);
        }
        failed as u64
    }

    fn send_run(
        &mut self,
        listener: &UdpListener,
        source: IpAddr,
        slices: &[[IoSlice; 1]],
    ) -> usize {
        let (v4, v6);
        let control = match source {
            _ if !listener.is_wildcard() => None,
            IpAddr::V4(ip) => {
                let ip = in_addr { s_addr: u32::from_ne_bytes(ip.octets()) };
                v4 = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst: ip, ipi_addr: ip };
                Some(ControlMessage::Ipv4PacketInfo(&v4))
            }
            IpAddr::V6(ip) => {
                v6 = in6_pktinfo { ipi6_ifindex: 0, ipi6_addr: in6_addr { s6_addr: ip.octets() } };
                Some(ControlMessage::Ipv6PacketInfo(&v6))
            }
        };
        let (fd, headers) = (listener.socket.as_raw_fd(), self.headers.of(listener));
        let (mut done, mut failed) = (0, 0);
        while done < slices.len() {
            let (slices, addresses) = (&slices[done..], &self.addresses[done..]);
            match sendmmsg(fd, headers, slices, addresses, control.as_slice(), MsgFlags::empty()) {
                Ok(sent) => done += sent.count().max(1),
                Err(Errno::EINTR) => {}
                // The link is full, and late game data is worth less than none.
                Err(Errno::EAGAIN) => return failed + slices.len(),
                // The error is the first datagram's; the others may be fine.
                Err(_) => (done, failed) = (done + 1, failed + 1),
            }
        }
        failed
    }
}
