//! Which addresses a client may reach through the relay.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;

use ipnet::{IpNet, Ipv4Net};

use super::host::Host;

const NOT_PUBLIC: [Ipv4Net; 11] = [
    range([0, 0, 0, 0], 8), // "this network", which Linux takes for the host itself
    range([10, 0, 0, 0], 8), // private
    range([100, 64, 0, 0], 10), // shared by a carrier's NAT
    range([127, 0, 0, 0], 8), // loopback
    range([169, 254, 0, 0], 16), // link-local, with the clouds' metadata services
    range([172, 16, 0, 0], 12), // private
    range([192, 0, 0, 0], 24), // protocol assignments
    range([192, 168, 0, 0], 16), // private
    range([198, 18, 0, 0], 15), // for benchmarks, and so used inside data centres
    range([224, 0, 0, 0], 4), // multicast
    range([240, 0, 0, 0], 4), // reserved, and broadcast
];

const fn range(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

/// The ways in which data may pass to and from one IP address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reachability {
    /// In memory, with the allocations that this server has at that address.
    pub(super) allocations: bool,
    /// Through a socket, with any port.
    pub(super) network: bool,
}

/// Another relay of this server's cluster: the address and the ports of its allocations.
pub type ClusterRelay = (IpAddr, RangeInclusive<u16>);

pub(super) struct PeerFilter {
    allowed: Vec<IpNet>,
    /// Their allocations can be reached, also at an address that is private or this host's own.
    pub(super) cluster_relays: Vec<ClusterRelay>,
}

impl PeerFilter {
    pub(super) fn new(allowed: Vec<IpNet>) -> Self {
        Self { allowed, cluster_relays: Vec::new() }
    }

    pub(super) fn is_cluster_relay(&self, peer: SocketAddr) -> bool {
        self.cluster_relays
            .iter()
            .any(|(ip, ports)| *ip == peer.ip() && ports.contains(&peer.port()))
    }

    /// How an allocation at `relayed` may reach `peer`, if at all.
    pub(super) fn reach(&self, host: &Host, relayed: IpAddr, peer: IpAddr) -> Option<Reachability> {
        let allocations = peer == relayed || host.relays_on(peer);
        let has_relay = self.cluster_relays.iter().any(|(ip, _)| *ip == peer);
        let peer = reduce(peer);
        let is_own = peer == relayed || host.is_own(peer);
        let network =
            (is_public(peer) && !is_own) || self.allowed.iter().any(|net| net.contains(&peer));
        (allocations || network || has_relay).then_some(Reachability { allocations, network })
    }
}

/// The IPv4 address that an IPv6 address stands for, if it stands for one.
fn reduce(ip: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = ip else { return ip };
    match v6.segments() {
        // These two only look IPv4-compatible.
        _ if v6 == Ipv6Addr::UNSPECIFIED || v6 == Ipv6Addr::LOCALHOST => ip,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] // compatible and mapped
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low] // NAT64
        | [0x2002, high, low, ..] => { // 6to4
            Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => ip,
    }
}

/// Whether the internet at large can reach an address.
pub fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => !NOT_PUBLIC.iter().any(|net| net.contains(&ip)),
        // Global unicast, less Teredo, which tunnels to any IPv4 address.
        IpAddr::V6(ip) => {
            matches!(ip.segments(), [0x2000..=0x3fff, ..])
                && !matches!(ip.segments(), [0x2001, 0, ..])
        }
    }
}
