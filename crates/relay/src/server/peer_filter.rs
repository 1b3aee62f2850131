//! Which addresses a client may reach through the relay.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

use crate::Config;

const NOT_PUBLIC: [Ipv4Net; 10] = [
    range([0, 0, 0, 0], 8), // "this network", which Linux takes for the host itself
    range([10, 0, 0, 0], 8), // private
    range([100, 64, 0, 0], 10), // shared by a carrier's NAT
    range([127, 0, 0, 0], 8), // loopback
    range([169, 254, 0, 0], 16), // link-local, with the clouds' metadata services
    range([172, 16, 0, 0], 12), // private
    range([192, 0, 0, 0], 24), // protocol assignments
    range([192, 168, 0, 0], 16), // private
    range([224, 0, 0, 0], 4), // multicast
    range([240, 0, 0, 0], 4), // reserved, and broadcast
];

const fn range(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

/// The ways in which data may pass to and from one IP address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reach {
    /// In memory, with the allocations that this server has at that address.
    pub(super) allocations: bool,
    /// Through a socket, with any port.
    pub(super) network: bool,
}

pub(super) struct PeerFilter {
    allowed: Vec<IpNet>,
    host_addresses: Vec<IpAddr>,
    /// Clients may have relayed addresses on every address of the host.
    relays_on_all: bool,
}

impl PeerFilter {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            allowed: config.allowed_peers.clone(),
            host_addresses: Vec::new(),
            relays_on_all: config.listen.ip().is_unspecified() && config.public_ip.is_none(),
        }
    }

    pub(super) fn set_host_addresses(&mut self, addresses: Vec<IpAddr>) {
        self.host_addresses = addresses;
    }

    pub(super) fn is_host(&self, ip: IpAddr) -> bool {
        self.host_addresses.contains(&ip)
    }

    /// How an allocation at `relayed` may reach `peer`, if at all.
    pub(super) fn reach(&self, peer: IpAddr, relayed: IpAddr) -> Option<Reach> {
        let allocations = peer == relayed || (self.relays_on_all && self.is_host(peer));
        let peer = reduce(peer);
        let is_own = peer == relayed || self.is_host(peer);
        let network =
            (is_public(peer) && !is_own) || self.allowed.iter().any(|net| net.contains(&peer));
        (allocations || network).then_some(Reach { allocations, network })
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

fn is_public(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => !NOT_PUBLIC.iter().any(|net| net.contains(&ip)),
        // Global unicast, less Teredo, which tunnels to any IPv4 address.
        IpAddr::V6(ip) => {
            matches!(ip.segments(), [0x2000..=0x3fff, ..])
                && !matches!(ip.segments(), [0x2001, 0, ..])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(peer: &str, allowed: &[&str]) -> bool {
        let mut config = Config::new("203.0.113.1:3478".parse().unwrap(), "secret");
        config.allowed_peers = allowed.iter().map(|net| net.parse().unwrap()).collect();
        PeerFilter::new(&config).reach(peer.parse().unwrap(), config.listen.ip()).is_some()
    }

    #[test]
    fn ipv4_inside_ipv6_is_judged_as_ipv4() {
        for peer in ["::ffff:10.0.0.1", "::10.0.0.1", "2002:a00:1::5", "64:ff9b::10.0.0.1"] {
            assert!(!passes(peer, &[]), "{peer}");
            assert!(!passes(peer, &["::/0"]), "{peer}");
            assert!(passes(peer, &["10.0.0.0/8"]), "{peer}");
        }
        assert!(passes("64:ff9b::198.51.100.1", &[]));
        assert!(!passes("::ffff:203.0.113.1", &[]), "the server's own address");
    }

    #[test]
    fn ipv6_loopback_and_unspecified_are_not_taken_for_ipv4() {
        assert!(!passes("::", &["0.0.0.0/0"]));
        assert!(!passes("::1", &["0.0.0.0/0"]));
        assert!(passes("::1", &["::1/128"]));
    }

    #[test]
    fn of_ipv6_only_global_unicast_is_public() {
        for peer in ["::", "::1", "fd00::1", "fe80::1", "ff02::1", "64:ff9b:1::1", "2001::1"] {
            assert!(!passes(peer, &[]), "{peer}");
        }
        assert!(passes("2001:db8::1", &[]));
    }
}
