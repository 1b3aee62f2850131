//! What all threads share: the server, and the sockets that belong to one client.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Instant, SystemTime};

use mio::net::UdpSocket;
use mio::{Interest, Poll, Registry, Token};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxBuildHasher;
use tickseal_limits::{Budget, Limit};

use super::connection::Connection;
use super::outbox::{Outbox, Urgency};
use super::udp_options::{KernelDrops, allow_fragmentation};
use crate::Config;
use crate::credentials::unix_seconds;
use crate::limits::BUFFERED;
use crate::server::{Client, ConnectionId, Network, Now, RelayPort, Seed, Server};
use crate::wire::Family;

/// What woke a thread. A relay port's token is its number, and the others follow.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    /// The relay is stopping, or someone is at its entrance.
    Bell,
    Acceptors,
    Listener(Family),
    Port(RelayPort),
    Connection(ConnectionId),
}

impl Event {
    const BELL: usize = 1 << 16;
    const ACCEPTORS: usize = Self::BELL + 1;
    const LISTENER_V4: usize = Self::BELL + 2;
    const LISTENER_V6: usize = Self::BELL + 3;
    const CONNECTIONS: usize = Self::BELL + 4;

    pub(super) fn token(self) -> Token {
        Token(match self {
            Self::Port(port) => port.0.into(),
            Self::Bell => Self::BELL,
            Self::Acceptors => Self::ACCEPTORS,
            Self::Listener(Family::V4) => Self::LISTENER_V4,
            Self::Listener(Family::V6) => Self::LISTENER_V6,
            Self::Connection(id) => Self::CONNECTIONS + id.0,
        })
    }

    pub(super) fn of(token: Token) -> Self {
        match token.0 {
            port @ ..Self::BELL => Self::Port(RelayPort(port as u16)),
            Self::BELL => Self::Bell,
            Self::ACCEPTORS => Self::Acceptors,
            Self::LISTENER_V4 => Self::Listener(Family::V4),
            Self::LISTENER_V6 => Self::Listener(Family::V6),
            token => Self::Connection(ConnectionId(token - Self::CONNECTIONS)),
        }
    }
}

pub(super) struct Shared {
    state: Mutex<State>,
    /// Of each worker but the door.
    registries: Vec<Registry>,
    started: Instant,
    /// For the unsent and half-received messages of TCP and TLS connections.
    pub(super) budget: Budget,
    pub(super) is_stopping: AtomicBool,
}

/// Sockets are counted references, so that they can be used once the lock is let go.
type Ports = HashMap<RelayPort, Arc<PortSocket>, FxBuildHasher>;
type Connections = HashMap<ConnectionId, Arc<Connection>, FxBuildHasher>;

pub(super) struct State {
    pub(super) server: Server,
    pub(super) ports: Ports,
    pub(super) connections: Connections,
}

impl Shared {
    pub(super) fn new(config: &Config, workers: &[Poll]) -> io::Result<Self> {
        let mut seed = Seed::default();
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let mut server = Server::new(config, &seed);
        server.set_host_addresses(host_addresses()?);
        let state = State { server, ports: Ports::default(), connections: Connections::default() };
        let per_address = if config.rate_limits { BUFFERED.per_address } else { BUFFERED.total };
        Ok(Self {
            state: Mutex::new(state),
            registries: workers
                .iter()
                .map(|p| p.registry().try_clone())
                .collect::<Result<_, _>>()?,
            started: Instant::now(),
            budget: Budget::new(Limit { per_address, ..BUFFERED }),
            is_stopping: AtomicBool::new(false),
        })
    }

    pub(super) fn now(&self) -> Now {
        Now { uptime: self.started.elapsed(), unix: unix_seconds(SystemTime::now()) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Lets the server act at `now`. What it sends goes into `outbox`.
    pub(super) fn serve<T>(
        &self,
        now: Now,
        outbox: &mut Outbox,
        act: impl FnOnce(&mut Server, &mut Wires) -> T,
    ) -> T {
        let State { server, ports, connections } = &mut *self.lock();
        let mut wires = Wires { shared: self, ports, connections, outbox };
        server.advance(now, &mut wires);
        act(server, &mut wires)
    }

    /// The registry of the worker that looks after the port or connection with this number.
    pub(super) fn worker_for(&self, number: usize) -> &Registry {
        &self.registries[number % self.registries.len()]
    }
}

/// The addresses of all network interfaces.
pub fn host_addresses() -> io::Result<Vec<IpAddr>> {
    Ok(if_addrs::get_if_addrs()?.iter().map(if_addrs::Interface::ip).collect())
}

pub(super) struct PortSocket {
    pub(super) socket: UdpSocket,
    pub(super) family: Family,
    pub(super) drops: KernelDrops,
}

/// The server's [`Network`] while one thread holds the lock.
pub(super) struct Wires<'a> {
    shared: &'a Shared,
    ports: &'a mut Ports,
    connections: &'a mut Connections,
    outbox: &'a mut Outbox,
}

impl Wires<'_> {
    pub(super) fn add_connection(&mut self, id: ConnectionId, connection: Connection) {
        self.connections.insert(id, Arc::new(connection));
    }

    pub(super) fn has_connection(&self, id: ConnectionId) -> bool {
        self.connections.contains_key(&id)
    }

    fn send(&mut self, client: Client, urgency: Urgency, pieces: &[&[u8]]) {
        match client.connection {
            None => self.outbox.push_datagram(client, pieces),
            Some(id) => {
                if let Some(connection) = self.connections.get(&id) {
                    self.outbox.push_frame(Arc::clone(connection), urgency, pieces);
                }
            }
        }
    }
}

/// Dropping a socket closes it, and takes it off its worker's list.
impl Network for Wires<'_> {
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()> {
        let mut socket = UdpSocket::bind(SocketAddr::new(ip, port.0))?;
        allow_fragmentation(&socket)?;
        let registry = self.shared.worker_for(port.0.into());
        registry.register(&mut socket, Event::Port(port).token(), Interest::READABLE)?;
        let socket = PortSocket { socket, family: Family::of(ip), drops: KernelDrops::default() };
        self.ports.insert(port, Arc::new(socket));
        Ok(())
    }

    fn close_port(&mut self, port: RelayPort) {
        self.ports.remove(&port);
    }

    fn close_connection(&mut self, id: ConnectionId) {
        self.connections.remove(&id);
    }

    fn reply(&mut self, client: Client, message: &[u8]) {
        self.send(client, Urgency::Reply, &[message]);
    }

    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]) {
        self.send(client, Urgency::Data, pieces);
    }

    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]) {
        if let Some(socket) = self.ports.get(&from) {
            self.outbox.push_for_peer(Arc::clone(socket), peer, payload);
        }
    }
}
