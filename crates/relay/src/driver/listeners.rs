//! The listening sockets.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;

use mio::net::{TcpListener, UdpSocket};
use mio::{Interest, Registry};
use socket2::{Domain, SockRef, Socket, Type};

use super::StartError;
use super::event::Event;
use super::udp_options::{KernelDrops, allow_fragmentation};
use crate::Config;
use crate::config::dual_stack_counterpart;
use crate::limits::{ACCEPT_BACKLOG, LISTENER_BUFFER, MAX_BIND_ATTEMPTS};
use crate::wire::Family;

pub(super) struct Listeners {
    pub(super) address: SocketAddr,
    pub(super) tls_port: Option<u16>,
    /// At most one of each family.
    pub(super) udp: Vec<UdpListener>,
    pub(super) stream_listeners: Vec<StreamListener>,
}

impl Listeners {
    pub(super) fn bind(config: &Config) -> Result<Self, StartError> {
        let (address, udp, mut stream_listeners) = on_free_port(config.listen, |address| {
            let (address, udp) =
                bind_dual_stack("UDP", address, UdpListener::bind, |l| Ok(l.address))?;
            let (_, tcp) = StreamListener::bind(address, None)?;
            Ok((address, udp, tcp))
        })?;
        let mut tls_port = None;
        if let Some(tls) = &config.tls {
            let (address, more) = on_free_port((address.ip(), tls.port).into(), |address| {
                StreamListener::bind(address, Some(&tls.config))
            })?;
            tls_port = Some(address.port());
            stream_listeners.extend(more);
        }
        Ok(Self { address, tls_port, udp, stream_listeners })
    }
}

/// A port that the system picked for the first socket may be taken for the next.
fn on_free_port<T>(
    address: SocketAddr,
    bind: impl Fn(SocketAddr) -> Result<T, StartError>,
) -> Result<T, StartError> {
    let retries = if address.port() == 0 { MAX_BIND_ATTEMPTS } else { 0 };
    (0..retries).find_map(|_| bind(address).ok()).map_or_else(|| bind(address), Ok)
}

/// Binds `address`, and the same port of its dual-stack counterpart where the host has that family.
fn bind_dual_stack<T>(
    transport: &'static str,
    address: SocketAddr,
    bind: impl Fn(SocketAddr) -> io::Result<T>,
    address_of: impl Fn(&T) -> io::Result<SocketAddr>,
) -> Result<(SocketAddr, Vec<T>), StartError> {
    let failed = |address, source| StartError::Bind { transport, address, source };
    let first = bind(address).map_err(|error| failed(address, error))?;
    let address = address_of(&first)?;
    let mut sockets = vec![first];
    if let Some(ip) = dual_stack_counterpart(address.ip()) {
        let other = SocketAddr::new(ip, address.port());
        match bind(other) {
            Ok(socket) => sockets.push(socket),
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(failed(other, error)),
            Err(_) => {}
        }
    }
    Ok((address, sockets))
}

fn new_socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    socket.set_nonblocking(true)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    Ok(socket)
}

/// A socket that many UDP clients talk to.
pub(super) struct UdpListener {
    pub(super) socket: UdpSocket,
    pub(super) address: SocketAddr,
    pub(super) drops: KernelDrops,
}

impl UdpListener {
    pub(super) fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::listen(new_socket(address, Type::DGRAM)?, address)
    }

    /// A socket on the same address for the worker with this index, whose `registry` reports what
    /// it receives. Linux spreads clients over such sockets; elsewhere the first worker gets all.
    pub(super) fn for_worker(&self, index: usize, registry: &Registry) -> io::Result<Self> {
        let mut listener = match index {
            #[cfg(target_os = "linux")]
            1.. => {
                // Set only after the first bind, so that a second server finds the port in use.
                SockRef::from(&self.socket).set_reuse_port(true)?;
                let socket = new_socket(self.address, Type::DGRAM)?;
                socket.set_reuse_port(true)?;
                Self::listen(socket, self.address)?
            }
            _ => Self::wrap(SockRef::from(&self.socket).try_clone()?)?,
        };
        if index == 0 || cfg!(target_os = "linux") {
            let token = Event::Listener(self.family()).token();
            registry.register(&mut listener.socket, token, Interest::READABLE)?;
        }
        Ok(listener)
    }

    pub(super) fn family(&self) -> Family {
        Family::of(self.address.ip())
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.address.ip().is_unspecified()
    }

    fn listen(socket: Socket, address: SocketAddr) -> io::Result<Self> {
        // Some systems refuse a size above their limit. `Relay::udp_buffers` tells the outcome.
        let _ = socket.set_recv_buffer_size(LISTENER_BUFFER);
        let _ = socket.set_send_buffer_size(LISTENER_BUFFER);
        #[cfg(target_os = "linux")]
        if address.ip().is_unspecified() {
            super::linux::report_destinations(&socket, Family::of(address.ip()))?;
        }
        socket.bind(&address.into())?;
        Self::wrap(socket)
    }

    fn wrap(socket: Socket) -> io::Result<Self> {
        let socket = UdpSocket::from_std(socket.into());
        allow_fragmentation(&socket)?;
        Ok(Self { address: socket.local_addr()?, socket, drops: KernelDrops::default() })
    }
}

/// A socket that accepts TCP connections, plain or for TLS.
pub(super) struct StreamListener {
    pub(super) socket: TcpListener,
    pub(super) tls: Option<Arc<rustls::ServerConfig>>,
}

impl StreamListener {
    fn bind(
        address: SocketAddr,
        tls: Option<&Arc<rustls::ServerConfig>>,
    ) -> Result<(SocketAddr, Vec<Self>), StartError> {
        let bind = |address| {
            let socket = new_socket(address, Type::STREAM)?;
            // Lets a restart take the port at once. On Windows it would let anyone take it.
            socket.set_reuse_address(cfg!(unix))?;
            socket.bind(&address.into())?;
            socket.listen(ACCEPT_BACKLOG)?;
            Ok(Self { socket: TcpListener::from_std(socket.into()), tls: tls.cloned() })
        };
        let transport = if tls.is_some() { "TLS" } else { "TCP" };
        bind_dual_stack(transport, address, bind, |listener| listener.socket.local_addr())
    }
}
