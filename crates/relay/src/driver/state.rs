//! What all threads share: the server, and the sockets that belong to one client.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use mio::net::UdpSocket;
use mio::{Interest, Poll, Registry};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxBuildHasher;
use tickseal_limits::{Budget, Limit};
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::event::Event;
use super::outbox::{MessageKind, Outbox};
use super::udp_options::{KernelDrops, allow_fragmentation};
use crate::Config;
use crate::credentials::unix_seconds;
use crate::limits::BUFFERED;
use crate::server::{Client, ConnectionId, Network, Now, RelayPort, Seed, Server};
use crate::wire::Family;

pub(super) struct RelayState {
    locked: Mutex<Locked>,
    /// One for each worker. The acceptor has its own.
    registries: Vec<Registry>,
    started: Instant,
    /// For the unsent and half-received messages of TCP and TLS connections.
    pub(super) budget: Budget,
    pub(super) stop: CancellationToken,
}

/// Sockets are counted references, so that they can be used after the lock is released.
type Ports = HashMap<RelayPort, Arc<PortSocket>, FxBuildHasher>;
type Connections = HashMap<ConnectionId, Arc<Connection>, FxBuildHasher>;

pub(super) struct Locked {
    pub(super) server: Server,
    pub(super) ports: Ports,
    pub(super) connections: Connections,
}

impl RelayState {
    pub(super) fn new(config: &Config, workers: &[Poll]) -> io::Result<Self> {
        let mut seed = Seed::default();
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        let mut server = Server::new(config, &seed);
        server.set_host_addresses(host_addresses()?);
        let locked =
            Locked { server, ports: Ports::default(), connections: Connections::default() };
        let per_address = if config.rate_limits { BUFFERED.per_address } else { BUFFERED.total };
        Ok(Self {
            locked: Mutex::new(locked),
            registries: workers
                .iter()
                .map(|p| p.registry().try_clone())
                .collect::<Result<_, _>>()?,
            started: Instant::now(),
            budget: Budget::new(Limit { per_address, ..BUFFERED }),
            stop: CancellationToken::new(),
        })
    }

    pub(super) fn now(&self) -> Now {
        Now { uptime: self.started.elapsed(), unix: unix_seconds(SystemTime::now()) }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Locked> {
        self.locked.lock()
    }

    /// Lets the server act at `now`. What it sends goes into `outbox`.
    pub(super) fn with_server<T>(
        &self,
        now: Now,
        outbox: &mut Outbox,
        act: impl FnOnce(&mut Server, &mut Sockets) -> T,
    ) -> T {
        let Locked { server, ports, connections } = &mut *self.lock();
        let mut sockets = Sockets { state: self, ports, connections, outbox };
        server.advance(now, &mut sockets);
        act(server, &mut sockets)
    }

    /// The registry of the worker that reads the port or connection with this number.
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
pub(super) struct Sockets<'a> {
    state: &'a RelayState,
    ports: &'a mut Ports,
    connections: &'a mut Connections,
    outbox: &'a mut Outbox,
}

impl Sockets<'_> {
    pub(super) fn add_connection(&mut self, id: ConnectionId, connection: Connection) {
        self.connections.insert(id, Arc::new(connection));
    }

    pub(super) fn has_connection(&self, id: ConnectionId) -> bool {
        self.connections.contains_key(&id)
    }

    fn send(&mut self, client: Client, kind: MessageKind, pieces: &[&[u8]]) {
        match client.connection {
            None => self.outbox.push_datagram(client, pieces),
            Some(id) => {
                if let Some(connection) = self.connections.get(&id) {
                    self.outbox.push_frame(Arc::clone(connection), kind, pieces);
                }
            }
        }
    }
}

/// Dropping a socket closes it, and deregisters it from its worker.
impl Network for Sockets<'_> {
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()> {
        let mut socket = UdpSocket::bind(SocketAddr::new(ip, port.0))?;
        allow_fragmentation(&socket)?;
        let registry = self.state.worker_for(port.0.into());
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
        self.send(client, MessageKind::Reply, &[message]);
    }

    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]) {
        self.send(client, MessageKind::Data, pieces);
    }

    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]) {
        if let Some(socket) = self.ports.get(&from) {
            self.outbox.push_for_peer(Arc::clone(socket), peer, payload);
        }
    }
}
