//! What an operator can set.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;

use ipnet::IpNet;

/// The settings of a [`Relay`](crate::Relay).
#[derive(Clone)]
pub struct Config {
    /// Where clients reach the relay, over UDP and IPv4. Port 0 picks a free port.
    pub listen: SocketAddr,
    /// The IP of every relayed address. Without it, each client gets the IP that it contacted.
    pub public_ip: Option<IpAddr>,
    /// The ports of relayed addresses. Each allocation holds one, and a file descriptor.
    pub relay_ports: RangeInclusive<u16>,
    /// [`Credentials`](crate::Credentials) minted from any of these are accepted.
    pub secrets: Vec<String>,
    /// Ranges that may be peers although they are private, or this host's own.
    pub allowed_peers: Vec<IpNet>,
    /// Whether to limit how often a source without credentials is answered.
    pub rate_limits: bool,
}

impl Config {
    /// The dynamic ports, which RFC 8656 §7.2 recommends.
    pub const DEFAULT_RELAY_PORTS: RangeInclusive<u16> = 49152..=65535;

    /// Settings that are safe on the open internet.
    pub fn new(listen: SocketAddr, secret: impl Into<String>) -> Self {
        Self {
            listen,
            public_ip: None,
            relay_ports: Self::DEFAULT_RELAY_PORTS,
            secrets: vec![secret.into()],
            allowed_peers: Vec::new(),
            rate_limits: true,
        }
    }
}

/// Leaves out the secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("listen", &self.listen)
            .field("public_ip", &self.public_ip)
            .field("relay_ports", &self.relay_ports)
            .field("allowed_peers", &self.allowed_peers)
            .field("rate_limits", &self.rate_limits)
            .finish_non_exhaustive()
    }
}
