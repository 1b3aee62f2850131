//! Datagrams in batches, with `recvmmsg`, `sendmmsg` and `IP_PKTINFO`.
//!
//! `nix` leaves a header's control length as the last call set it. So each kind of call has its
//! own headers, which always carry a control message or never do.

use std::array;
use std::io::{self, IoSlice, IoSliceMut};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;

use mio::net::UdpSocket;
use nix::errno::Errno;
use nix::libc::{in_addr, in_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, RecvMsg, SockaddrIn, recvmmsg,
    sendmmsg, setsockopt, sockopt,
};

use super::outbox::Outbox;
use super::sockets::Listener;
use crate::limits::{BATCH, MAX_DATAGRAM};
use crate::server::Client;

type Headers = MultiHeaders<SockaddrIn>;

fn plain_headers() -> Headers {
    Headers::preallocate(BATCH, None)
}

fn pktinfo_headers() -> Headers {
    Headers::preallocate(BATCH, Some(nix::cmsg_space!(in_pktinfo)))
}

/// Makes a wildcard socket say which address each datagram was sent to.
pub(super) fn report_destinations(socket: &UdpSocket) -> io::Result<()> {
    Ok(setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?)
}

/// A thread's receive buffers. Only the pages that datagrams reach take up memory.
pub(super) struct Receiver {
    buffers: Vec<u8>,
    plain: Headers,
    pktinfo: Headers,
}

impl Receiver {
    pub(super) fn new() -> Self {
        let buffers = vec![0; BATCH * MAX_DATAGRAM];
        Self { buffers, plain: plain_headers(), pktinfo: pktinfo_headers() }
    }

    /// Reads one batch, and says whether more may be waiting.
    pub(super) fn read_clients(
        &mut self,
        listener: &Listener,
        mut handle: impl FnMut(Client, &[u8]),
    ) -> bool {
        let Listener { socket, address } = listener;
        if !listener.is_wildcard() {
            return self.read_peers(socket, |remote, bytes| {
                handle(Client { remote, local: *address }, bytes);
            });
        }
        receive(socket, &mut self.pktinfo, &mut self.buffers, |message, remote, bytes| {
            if let Some(ip) = destination(message) {
                handle(Client { remote, local: (ip, address.port()).into() }, bytes);
            }
        })
    }

    /// Reads one batch, and says whether more may be waiting.
    pub(super) fn read_peers(
        &mut self,
        socket: &UdpSocket,
        mut handle: impl FnMut(SocketAddr, &[u8]),
    ) -> bool {
        receive(socket, &mut self.plain, &mut self.buffers, |_, from, bytes| handle(from, bytes))
    }
}

fn receive(
    socket: &UdpSocket,
    headers: &mut Headers,
    buffers: &mut [u8],
    mut handle: impl FnMut(&RecvMsg<SockaddrIn>, SocketAddr, &[u8]),
) -> bool {
    let mut chunks = buffers.chunks_exact_mut(MAX_DATAGRAM);
    let mut slices: [_; BATCH] =
        array::from_fn(|_| [IoSliceMut::new(chunks.next().unwrap_or_default())]);
    let messages = match recvmmsg(socket.as_raw_fd(), headers, &mut slices, MsgFlags::empty(), None)
    {
        Ok(messages) => messages,
        Err(error) => return error == Errno::EINTR,
    };
    let mut count = 0;
    for message in messages {
        count += 1;
        if let Some(from) = message.address {
            handle(&message, from.into(), message.iovs().next().unwrap_or_default());
        }
    }
    count == BATCH
}

/// The address that a datagram was sent to, unless that was a broadcast or a group.
fn destination(message: &RecvMsg<SockaddrIn>) -> Option<Ipv4Addr> {
    message.cmsgs().ok()?.find_map(|control| match control {
        ControlMessageOwned::Ipv4PacketInfo(info)
            if info.ipi_addr.s_addr == info.ipi_spec_dst.s_addr =>
        {
            Some(info.ipi_addr.s_addr.to_ne_bytes().into())
        }
        _ => None,
    })
}

pub(super) struct Sender {
    plain: Headers,
    pktinfo: Headers,
}

impl Sender {
    pub(super) fn new() -> Self {
        Self { plain: plain_headers(), pktinfo: pktinfo_headers() }
    }

    /// `nix` gives a whole batch one control message, so each run from one address is a call.
    pub(super) fn send(&mut self, listener: &Listener, outbox: &Outbox) {
        let mut datagrams = outbox.iter().peekable();
        while let Some(source) = datagrams.peek().map(|(client, _)| client.local.ip()) {
            let mut slices = [[IoSlice::new(&[])]; BATCH];
            let mut addresses = [None; BATCH];
            let mut count = 0;
            while count < BATCH
                && let Some((client, bytes)) = datagrams.next_if(|(c, _)| c.local.ip() == source)
            {
                if let SocketAddr::V4(remote) = client.remote {
                    slices[count] = [IoSlice::new(bytes)];
                    addresses[count] = Some(SockaddrIn::from(remote));
                    count += 1;
                }
            }
            self.send_run(listener, source, &slices[..count], &addresses[..count]);
        }
    }

    fn send_run(
        &mut self,
        listener: &Listener,
        source: IpAddr,
        slices: &[[IoSlice; 1]],
        addresses: &[Option<SockaddrIn>],
    ) {
        let IpAddr::V4(source) = source else { return };
        let info = in_pktinfo {
            ipi_ifindex: 0,
            ipi_spec_dst: in_addr { s_addr: u32::from_ne_bytes(source.octets()) },
            ipi_addr: in_addr { s_addr: 0 },
        };
        let (headers, control): (_, &[_]) = if listener.is_wildcard() {
            (&mut self.pktinfo, &[ControlMessage::Ipv4PacketInfo(&info)])
        } else {
            (&mut self.plain, &[])
        };
        let (fd, flags) = (listener.socket.as_raw_fd(), MsgFlags::empty());
        let mut done = 0;
        while done < slices.len() {
            match sendmmsg(fd, headers, &slices[done..], &addresses[done..], control, flags) {
                Ok(sent) => done += sent.count().max(1),
                Err(Errno::EINTR) => {}
                // The link is full, and late game data is worth less than none.
                Err(Errno::EAGAIN) => return,
                // The error is the first datagram's; the others may be fine.
                Err(_) => done += 1,
            }
        }
    }
}
