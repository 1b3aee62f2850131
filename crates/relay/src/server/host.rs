//! The server's own addresses, and which of them an allocation gets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::peer_filter::is_public;
use crate::Config;
use crate::config::dual_stack_counterpart;
use crate::wire::Family;

/// The IP of a relayed address.
pub(super) struct RelayIp {
    /// What the client is told.
    pub(super) advertised: IpAddr,
    /// What the socket is bound to, which differs behind a NAT.
    pub(super) bound: IpAddr,
}

pub(super) struct Host {
    on_all_interfaces: bool,
    public_ip: Option<IpAddr>,
    interfaces: Vec<IpAddr>,
}

impl Host {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            on_all_interfaces: config.listen.ip().is_unspecified(),
            public_ip: config.public_ip,
            interfaces: Vec::new(),
        }
    }

    pub(super) fn set_interfaces(&mut self, addresses: Vec<IpAddr>) {
        self.interfaces = addresses;
    }

    pub(super) fn set_public_ip(&mut self, ip: Option<IpAddr>) {
        self.public_ip = ip;
    }

    pub(super) fn public_ip(&self) -> Option<IpAddr> {
        self.public_ip
    }

    pub(super) fn is_own(&self, ip: IpAddr) -> bool {
        self.public_ip == Some(ip) || self.interfaces.contains(&ip)
    }

    /// Whether a client that contacted another of the host's addresses may be relayed on `ip`.
    pub(super) fn relays_on(&self, ip: IpAddr) -> bool {
        self.on_all_interfaces && self.public(Family::of(ip)).is_none() && self.is_own(ip)
    }

    /// Where a client that names no family is relayed. The RFC has a host without IPv4 refuse it,
    /// but browsers never name one. A private IPv4 address, such as a container's, does not count
    /// when the public address is IPv6.
    pub(super) fn default_relay_ip(&self, contacted: IpAddr) -> Option<RelayIp> {
        let v6 = || self.relay_ip(contacted, Family::V6);
        match self.relay_ip(contacted, Family::V4) {
            Some(v4) if is_public(v4.advertised) || self.public(Family::V6).is_none() => Some(v4),
            v4 => v6().or(v4),
        }
    }

    /// Where a client that came to `contacted` is relayed, if the host has that family.
    pub(super) fn relay_ip(&self, contacted: IpAddr, family: Family) -> Option<RelayIp> {
        let Some(public) = self.public(family) else {
            return self
                .interface(contacted, family)
                .map(|ip| RelayIp { advertised: ip, bound: ip });
        };
        let came_through_nat = Family::of(contacted) == family && !contacted.is_loopback();
        let bound = if self.interfaces.contains(&public) || contacted == public {
            public
        } else if self.on_all_interfaces && !came_through_nat {
            // Nothing shows which interface the NAT leads to, so the routing table has to choose.
            match family {
                Family::V4 => Ipv4Addr::UNSPECIFIED.into(),
                Family::V6 => Ipv6Addr::UNSPECIFIED.into(),
            }
        } else {
            self.interface(contacted, family)?
        };
        Some(RelayIp { advertised: public, bound })
    }

    fn public(&self, family: Family) -> Option<IpAddr> {
        self.public_ip.filter(|&ip| Family::of(ip) == family)
    }

    fn interface(&self, contacted: IpAddr, family: Family) -> Option<IpAddr> {
        if Family::of(contacted) == family {
            return Some(contacted);
        }
        if let Some(loopback) = dual_stack_counterpart(contacted) {
            return self.interfaces.contains(&loopback).then_some(loopback);
        }
        let candidates = self.interfaces.iter().copied().filter(|&ip| {
            self.on_all_interfaces && Family::of(ip) == family && reaches_other_networks(ip)
        });
        // A private address, such as that of Docker's bridge, is of no use on the internet.
        candidates
            .min_by_key(|&ip| !is_public(ip))
            .filter(|&ip| is_public(ip) || !is_public(contacted))
    }
}

fn reaches_other_networks(ip: IpAddr) -> bool {
    let link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    !link_local && !ip.is_loopback()
}
