//! What an operator can set.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ipnet::IpNet;

use crate::Credentials;

/// The settings of a [`Relay`](crate::Relay). It holds secrets, and so is not `Debug`.
#[derive(Clone)]
pub struct Config {
    /// Where clients reach the relay, over UDP and TCP. Port 0 picks a free port. The wildcard and
    /// the loopback address of one family stand for those of both.
    pub listen: SocketAddr,
    /// Whether and how clients reach it over TLS.
    pub tls: Option<Tls>,
    /// The IP of relayed addresses of its family. Without it, a client gets the IP it contacted.
    pub public_ip: Option<IpAddr>,
    /// The ports of relayed addresses. Each allocation holds one, and a file descriptor.
    pub relay_ports: RangeInclusive<u16>,
    /// [`Credentials`] minted from any of these are accepted.
    pub secrets: Vec<String>,
    /// Logins that never expire.
    pub users: Vec<Credentials>,
    /// Ranges that may be peers although they are private, or this host's own.
    pub allowed_peers: Vec<IpNet>,
    /// How much of the relay a client may take.
    pub quotas: Quotas,
    /// False lifts the quotas, and the limits on replies and on connections, for load tests.
    pub rate_limits: bool,
    /// Threads that relay packets. The default is one for each core.
    pub threads: Option<NonZero<usize>>,
}

/// TURN over TLS.
#[derive(Clone)]
pub struct Tls {
    /// On the IP of [`Config::listen`]. Port 0 picks a free port.
    pub port: u16,
    /// To change certificates while the relay runs, give this a resolver that does.
    pub config: Arc<rustls::ServerConfig>,
}

/// How much of the relay a client may take.
#[derive(Clone, Copy, Debug)]
pub struct Quotas {
    /// Allocations of one user, whatever the expiry in the username.
    pub per_user: usize,
    /// Allocations from one IPv4 address or IPv6 /64.
    pub per_source: usize,
    /// Allocations in all.
    pub total: usize,
    /// What one allocation may send, and what it may receive, headers included.
    pub bytes_per_second: NonZero<u64>,
}

impl Quotas {
    /// Eight players behind one router have 56 ends of connections. A browser allocates for each
    /// over three transports and on every network interface: 504 allocations with three of those.
    pub const DEFAULT: Self = Self {
        per_user: 512,
        per_source: 512,
        total: 10_000,
        bytes_per_second: NonZero::new(500_000).expect("it is not zero"),
    };

    pub(crate) const UNLIMITED: Self = Self {
        per_user: usize::MAX,
        per_source: usize::MAX,
        total: usize::MAX,
        bytes_per_second: NonZero::<u64>::MAX,
    };
}

impl Config {
    /// The dynamic ports, which RFC 8656 §7.2 recommends.
    pub const DEFAULT_RELAY_PORTS: RangeInclusive<u16> = 49152..=65535;

    /// Settings that are safe on the open internet.
    pub fn new(listen: SocketAddr, secret: impl Into<String>) -> Self {
        Self {
            listen,
            tls: None,
            public_ip: None,
            relay_ports: Self::DEFAULT_RELAY_PORTS,
            secrets: vec![secret.into()],
            users: Vec::new(),
            allowed_peers: Vec::new(),
            quotas: Quotas::DEFAULT,
            rate_limits: true,
            threads: None,
        }
    }
}

/// For a wildcard or loopback address, the same in the other family. The relay listens on both.
pub(crate) fn dual_stack_counterpart(ip: IpAddr) -> Option<IpAddr> {
    match ip {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Some(Ipv6Addr::UNSPECIFIED.into()),
        IpAddr::V4(Ipv4Addr::LOCALHOST) => Some(Ipv6Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Some(Ipv4Addr::UNSPECIFIED.into()),
        IpAddr::V6(Ipv6Addr::LOCALHOST) => Some(Ipv4Addr::LOCALHOST.into()),
        _ => None,
    }
}
