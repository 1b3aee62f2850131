//! The protocol. It is told the time and given a seed, and it acts only through [`Network`].

mod allocate;
mod allocation;
mod allocations;
mod auth;
mod forwarding;
mod host;
mod peer_filter;
mod random;
mod requests;
mod waiting;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rtc_stun::message::{CLASS_INDICATION, CLASS_REQUEST, METHOD_BINDING, METHOD_SEND};
use tickseal_limits::{Counts, Rate, RateTable, Source};

use self::allocations::Allocations;
use self::auth::Authenticator;
use self::host::Host;
use self::peer_filter::PeerFilter;
pub use self::peer_filter::{ClusterRelay, is_public};
pub use self::random::Seed;
use self::random::{KeyedHasher, Random};
use self::waiting::WaitingConnections;
use crate::limits::{MAX_UNAUTHENTICATED_MESSAGE, SOURCE_RATE};
use crate::wire::Frame;
pub use crate::wire::{Framer, NotTurn};
use crate::{AllocationSummary, Config, Dropped, Quotas, Stats};

/// One reading of both clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// Monotonic, so that setting the system's clock ends no allocation.
    pub uptime: Duration,
    /// Seconds since 1970, for credentials and nonces.
    pub unix: u64,
}

/// A client, as its path to the server: the RFC's 5-tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Client {
    /// Its address as the server sees it.
    pub remote: SocketAddr,
    /// The address that it contacted, from which replies must leave.
    pub local: SocketAddr,
    /// Its TCP or TLS connection, or none over UDP.
    pub connection: Option<ConnectionId>,
}

impl Client {
    fn source(&self) -> Source {
        Source::of(self.remote.ip())
    }
}

/// Names a TCP or TLS connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub usize);

/// The port of a relayed address. It names the allocation, and its socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelayPort(pub u16);

/// All of the I/O that the server asks for.
pub trait Network {
    /// Starts to pass what arrives at this address to [`Server::handle_peer`].
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()>;
    /// Closes a port that [`Self::open_port`] opened.
    fn close_port(&mut self, port: RelayPort);
    /// Closes a connection, which the server has forgotten already.
    fn close_connection(&mut self, id: ConnectionId);
    /// Sends a response, which a connection may not lose.
    fn reply(&mut self, client: Client, message: &[u8]);
    /// Sends data, which may be lost. It comes in pieces so that a payload is copied only once.
    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]);
    /// Sends a datagram from a relay port.
    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]);
}

/// A STUN and TURN server.
pub struct Server {
    now: Now,
    host: Host,
    allocations: Allocations,
    waiting: WaitingConnections,
    auth: Authenticator,
    filter: PeerFilter,
    quotas: Quotas,
    per_user: Counts<Box<str>, KeyedHasher>,
    per_source: Counts<Source, KeyedHasher>,
    traffic_limit: u64,
    is_draining: bool,
    /// Keeps requests with a forged source from making the relay flood that address.
    replies: RateTable<KeyedHasher>,
    /// Wrong passwords. A guess needs a nonce, so a forged source cannot use these up, as it can
    /// `replies`.
    guesses: RateTable<KeyedHasher>,
    random: Random,
    stats: Stats,
}

impl Server {
    /// A server with no allocations. Whoever knows `seed` can forge its nonces.
    pub fn new(config: &Config, seed: &Seed) -> Self {
        let mut random = Random::new(seed);
        let limited = config.rate_limits;
        let source_rate = if limited { SOURCE_RATE } else { Rate::UNLIMITED };
        Self {
            now: Now::default(),
            host: Host::new(config),
            allocations: Allocations::new(config.relay_ports.clone(), random.hasher()),
            waiting: WaitingConnections::new(random.hasher(), limited),
            auth: Authenticator::new(config, &random.bytes()),
            filter: PeerFilter::new(config.allowed_peers.clone()),
            quotas: if limited { config.quotas } else { Quotas::UNLIMITED },
            per_user: Counts::with_hasher(random.hasher()),
            per_source: Counts::with_hasher(random.hasher()),
            traffic_limit: u64::MAX,
            is_draining: false,
            // A source may be forged, so none gets a bucket of its own.
            replies: RateTable::new(source_rate, 0, random.hasher()),
            guesses: RateTable::new(source_rate, 0, random.hasher()),
            random,
            stats: Stats::default(),
        }
    }

    /// Changes [`Config::public_ip`] for new allocations.
    pub fn set_public_ip(&mut self, ip: Option<IpAddr>) {
        self.host.set_public_ip(ip);
    }

    /// [`Config::public_ip`] with any later change.
    pub fn public_ip(&self) -> Option<IpAddr> {
        self.host.public_ip()
    }

    /// Whether new allocations are refused for good.
    pub fn is_draining(&self) -> bool {
        self.is_draining
    }

    /// Names the other relays of a cluster, whose relayed addresses the peer filter lets through.
    pub fn set_cluster_relays(&mut self, cluster_relays: Vec<ClusterRelay>) {
        self.filter.cluster_relays = cluster_relays;
    }

    /// Tells the server which addresses are its host's, so that it shields their other services.
    pub fn set_host_addresses(&mut self, addresses: Vec<IpAddr>) {
        self.host.set_interfaces(addresses);
    }

    /// Refuses new allocations while [`Stats::bytes_sent`] is at least `bytes`.
    pub fn set_traffic_limit(&mut self, bytes: u64) {
        self.traffic_limit = bytes;
    }

    /// Refuses new allocations from now on.
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Up to `limit` of the live allocations.
    pub fn allocations(&self, limit: usize) -> Vec<AllocationSummary> {
        let summaries = self.allocations.iter().map(|allocation| AllocationSummary {
            user: allocation.user.to_string(),
            client: allocation.client.remote,
            is_stream: allocation.client.connection.is_some(),
            relayed: allocation.relayed,
        });
        summaries.take(limit).collect()
    }

    /// Sets the time at which the next messages are handled, and ends what has expired by then.
    /// A time before the last one is ignored, since threads read the clock before they lock.
    pub fn advance(&mut self, now: Now, net: &mut impl Network) {
        if now.uptime < self.now.uptime {
            return;
        }
        self.now = now;
        while let Some((_, port)) = self.allocations.next_expiry().filter(|e| e.0 <= now.uptime) {
            self.release(port, net);
        }
        while let Some(id) = self.waiting.expired(now.uptime) {
            self.close_connection(id, Dropped::ConnectionTimeout, net);
        }
        while let Some(id) = self.waiting.to_evict() {
            self.close_connection(id, Dropped::ConnectionQuota, net);
        }
    }

    /// Takes note of a new connection, or says that it must be closed.
    pub fn admit(&mut self, id: ConnectionId, remote: IpAddr) -> bool {
        let source = Source::of(remote);
        let admitted = self.waiting.has_room_for(source);
        if admitted {
            self.waiting.insert(id, source, self.now.uptime);
        } else {
            self.count(Dropped::ConnectionQuota, 1);
        }
        admitted
    }

    /// Forgets a connection that has ended, and its allocation.
    pub fn handle_disconnect(&mut self, client: Client, net: &mut impl Network) {
        if let Some(port) = self.allocations.of(client).map(|allocation| allocation.port()) {
            self.release(port, net);
        }
        if let Some(id) = client.connection {
            self.waiting.remove(id);
        }
    }

    /// Handles one whole message from a client, or drops it if it is none.
    pub fn handle_client(&mut self, client: Client, bytes: &[u8], net: &mut impl Network) {
        if bytes.len() > MAX_UNAUTHENTICATED_MESSAGE && !self.has_allocation(client) {
            return self.count(Dropped::TooLarge, 1);
        }
        let outcome = match Frame::parse(bytes) {
            Some(Frame::ChannelData(data)) => self.handle_channel_data(client, &data, net),
            Some(Frame::Stun(message)) => match (message.kind.class, message.kind.method) {
                (CLASS_INDICATION, METHOD_SEND) => self.handle_send(client, &message, net),
                // It only keeps a NAT's mapping open (RFC 8489 §6.3.2).
                (CLASS_INDICATION, METHOD_BINDING) => Ok(()),
                (CLASS_REQUEST, _) => self.handle_request(client, &message, net),
                _ => Err(Dropped::Malformed),
            },
            None => Err(Dropped::Malformed),
        };
        if let Err(reason) = outcome {
            self.count(reason, 1);
        }
    }

    /// Whether the client has an allocation, and so has shown credentials.
    pub fn has_allocation(&self, client: Client) -> bool {
        self.allocations.of(client).is_some()
    }

    /// Adds to the count of drops, also those that only the sockets can see.
    pub fn count(&mut self, reason: Dropped, times: u64) {
        self.stats.dropped[reason] += times;
    }

    /// The counters as they stand.
    pub fn stats(&self) -> Stats {
        Stats {
            allocations: self.allocations.len(),
            waiting_connections: self.waiting.len(),
            ..self.stats.clone()
        }
    }

    /// Whether the server holds no state for any client.
    pub fn is_empty(&self) -> bool {
        self.allocations.is_empty()
            && self.waiting.is_empty()
            && self.per_user.is_empty()
            && self.per_source.is_empty()
    }

    fn release(&mut self, port: RelayPort, net: &mut impl Network) {
        let Some(allocation) = self.allocations.remove(port) else { return };
        net.close_port(port);
        let source = allocation.client.source();
        self.per_user.subtract(&allocation.user, 1);
        self.per_source.subtract(&source, 1);
        if let Some(id) = allocation.client.connection {
            self.waiting.insert(id, source, self.now.uptime);
        }
    }

    fn close_connection(&mut self, id: ConnectionId, reason: Dropped, net: &mut impl Network) {
        self.waiting.remove(id);
        self.count(reason, 1);
        net.close_connection(id);
    }
}
