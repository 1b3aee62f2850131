//! The listening socket and the relay ports: the server's [`Network`].

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;

use mio::net::UdpSocket;
use mio::{Interest, Registry, Token};
use socket2::SockRef;

use super::outbox::Outbox;
use super::platform;
use crate::limits::LISTENER_BUFFER;
use crate::server::{Client, Network, RelayPort};

/// The socket that all clients talk to.
pub(super) struct Listener {
    pub(super) socket: UdpSocket,
    pub(super) address: SocketAddr,
}

impl Listener {
    pub(super) fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = UdpSocket::bind(address)?;
        // Some systems refuse a size above their limit; the default then has to do.
        let _ = SockRef::from(&socket).set_recv_buffer_size(LISTENER_BUFFER);
        let _ = SockRef::from(&socket).set_send_buffer_size(LISTENER_BUFFER);
        let listener = Self { address: socket.local_addr()?, socket };
        #[cfg(target_os = "linux")]
        if listener.is_wildcard() {
            platform::report_destinations(&listener.socket)?;
        }
        Ok(listener)
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.address.ip().is_unspecified()
    }
}

/// What woke the thread. A relay port's token is its number, and the others follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Stop,
    Listener,
    Port(RelayPort),
}

impl Source {
    const STOP: Token = Token(1 << 16);
    const LISTENER: Token = Token((1 << 16) + 1);

    pub(super) fn token(self) -> Token {
        match self {
            Self::Stop => Self::STOP,
            Self::Listener => Self::LISTENER,
            Self::Port(port) => Token(port.0.into()),
        }
    }

    pub(super) fn of(token: Token) -> Self {
        match token {
            Self::STOP => Self::Stop,
            Self::LISTENER => Self::Listener,
            Token(port) => Self::Port(RelayPort(port as u16)),
        }
    }
}

/// Sockets are counted references so that one can be read while the server sends on any.
pub(super) struct Sockets {
    registry: Registry,
    listener: Rc<Listener>,
    ports: BTreeMap<RelayPort, Rc<UdpSocket>>,
    outbox: Outbox,
    sender: platform::Sender,
}

impl Sockets {
    pub(super) fn new(registry: Registry, listener: Listener) -> Self {
        Self {
            registry,
            listener: Rc::new(listener),
            ports: BTreeMap::new(),
            outbox: Outbox::default(),
            sender: platform::Sender::new(),
        }
    }

    pub(super) fn listener(&self) -> Rc<Listener> {
        Rc::clone(&self.listener)
    }

    pub(super) fn port(&self, port: RelayPort) -> Option<Rc<UdpSocket>> {
        self.ports.get(&port).cloned()
    }

    pub(super) fn flush(&mut self) {
        self.sender.send(&self.listener, &self.outbox);
        self.outbox.clear();
    }
}

impl Network for Sockets {
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()> {
        let mut socket = UdpSocket::bind(SocketAddr::new(ip, port.0))?;
        self.registry.register(&mut socket, Source::Port(port).token(), Interest::READABLE)?;
        self.ports.insert(port, Rc::new(socket));
        Ok(())
    }

    fn close_port(&mut self, port: RelayPort) {
        if let Some(mut socket) = self.ports.remove(&port).and_then(Rc::into_inner) {
            // At worst a stale event follows, which finds nothing to read.
            let _ = self.registry.deregister(&mut socket);
        }
    }

    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]) {
        self.outbox.push(client, pieces);
        if self.outbox.is_full() {
            self.flush();
        }
    }

    /// Each allocation has its own socket, so there is rarely a batch to wait for.
    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]) {
        if let Some(socket) = self.ports.get(&from) {
            // A full buffer or a missing route is packet loss.
            let _ = socket.send_to(payload, peer);
        }
    }
}
