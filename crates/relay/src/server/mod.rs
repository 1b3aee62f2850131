//! The protocol. It is told the time and given a seed, and it acts only through [`Network`].

mod allocation;
mod allocations;
mod auth;
mod forwarding;
mod peer_filter;
mod random;
mod reply_limiter;
mod requests;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rtc_stun::message::{CLASS_INDICATION, CLASS_REQUEST, METHOD_SEND};

use self::allocations::Allocations;
use self::auth::Authenticator;
use self::peer_filter::PeerFilter;
use self::random::Random;
pub(crate) use self::random::Seed;
use self::reply_limiter::ReplyLimiter;
use crate::Config;
use crate::wire::Frame;

/// One reading of both clocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Now {
    /// Monotonic, so that setting the system's clock ends no allocation.
    pub(crate) uptime: Duration,
    /// Seconds since 1970, for credentials and nonces.
    pub(crate) unix: u64,
}

/// A client, as the two ends of its path to the server: the RFC's 5-tuple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Client {
    pub(crate) remote: SocketAddr,
    /// The address that it contacted, from which replies must leave.
    pub(crate) local: SocketAddr,
}

/// The port of a relayed address. It names the allocation, and its socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RelayPort(pub(crate) u16);

/// All that the server can do to the world. Sending is best effort, as UDP is.
pub(crate) trait Network {
    /// Starts to pass what arrives at this address to [`Server::handle_peer`].
    fn open_port(&mut self, ip: IpAddr, port: RelayPort) -> io::Result<()>;
    fn close_port(&mut self, port: RelayPort);
    /// Sends one message, given in pieces so that a payload is copied only once.
    fn send_to_client(&mut self, client: Client, pieces: &[&[u8]]);
    fn send_to_peer(&mut self, from: RelayPort, peer: SocketAddr, payload: &[u8]);
}

/// A STUN and TURN server.
pub(crate) struct Server {
    now: Now,
    public_ip: Option<IpAddr>,
    allocations: Allocations,
    auth: Authenticator,
    filter: PeerFilter,
    limiter: Option<ReplyLimiter>,
    random: Random,
}

impl Server {
    pub(crate) fn new(config: &Config, seed: &Seed) -> Self {
        let mut random = Random::new(seed);
        Self {
            now: Now::default(),
            public_ip: config.public_ip,
            allocations: Allocations::new(config.relay_ports.clone(), random.hasher()),
            auth: Authenticator::new(config.secrets.clone(), &random.bytes()),
            filter: PeerFilter::new(config),
            limiter: config.rate_limits.then(|| ReplyLimiter::new(random.hasher())),
            random,
        }
    }

    /// Tells the server which addresses are its host's, so that it shields their other services.
    pub(crate) fn set_host_addresses(&mut self, addresses: Vec<IpAddr>) {
        self.filter.set_host_addresses(addresses);
    }

    /// Sets the time at which the next messages are handled, and ends what has expired by then.
    pub(crate) fn advance(&mut self, now: Now, net: &mut impl Network) {
        self.now = now;
        while let Some((_, port)) = self.allocations.next_expiry().filter(|e| e.0 <= now.uptime) {
            self.release(port, net);
        }
    }

    /// The uptime at which [`Self::advance`] has work to do.
    pub(crate) fn next_deadline(&self) -> Option<Duration> {
        self.allocations.next_expiry().map(|(expires, _)| expires)
    }

    /// Handles one whole message from a client, or drops it if it is none.
    pub(crate) fn handle_client(&mut self, client: Client, bytes: &[u8], net: &mut impl Network) {
        match Frame::parse(bytes) {
            Some(Frame::ChannelData(data)) => self.handle_channel_data(client, &data, net),
            Some(Frame::Stun(message)) => match (message.kind.class, message.kind.method) {
                (CLASS_INDICATION, METHOD_SEND) => self.handle_send(client, &message, net),
                (CLASS_REQUEST, _) => self.handle_request(client, &message, net),
                _ => {}
            },
            None => {}
        }
    }

    fn release(&mut self, port: RelayPort, net: &mut impl Network) {
        self.allocations.remove(port);
        net.close_port(port);
    }
}
