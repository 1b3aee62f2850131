//! The address that the relay gives out: from the flag, else the relay's host, else the interface.

use std::net::IpAddr;
use std::sync::Weak;
use std::time::Duration;

use tickseal_relay::{Relay, host_addresses, is_public};
use tokio::time::{sleep, timeout};

use crate::context::Context;

const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);
/// A record is often made or corrected after the first start, and a home network's address changes.
const LOOKUP_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(super) struct PublicAddress {
    listen: IpAddr,
    /// `--turn-host` or `--domain`. Absent if `--public-ip` has decided.
    host: Option<String>,
    /// Without one, a client is relayed on the interface's address that it contacted.
    pub(super) ip: Option<IpAddr>,
}

impl PublicAddress {
    pub(super) async fn find(context: &Context, host: Option<String>) -> Self {
        let host = host.filter(|_| context.public_ip.is_none());
        let mut address = Self { listen: context.listen, host, ip: context.public_ip };
        address.look_up().await;
        address
    }

    /// Follows the host's DNS record, and never returns.
    pub(super) async fn follow(mut self, relay: Weak<Relay>) {
        loop {
            sleep(LOOKUP_INTERVAL).await;
            let before = self.ip;
            self.look_up().await;
            if self.ip != before
                && let Some(relay) = relay.upgrade()
            {
                relay.set_public_ip(self.ip);
                self.log();
            }
        }
    }

    /// A lookup that fails changes nothing.
    async fn look_up(&mut self) {
        let Some(host) = &self.host else { return };
        let lookup =
            timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((host.trim_matches(['[', ']']), 0)));
        if let Ok(Ok(found)) = lookup.await {
            let found: Vec<_> = found.map(|address| address.ip()).collect();
            self.ip = choose(&found, self.ip, &host_addresses().unwrap_or_default());
        }
    }

    pub(super) fn log(&self) {
        let interface = || match self.listen {
            ip if ip.is_unspecified() => {
                let all = host_addresses().ok()?;
                let public: Vec<_> = all.iter().copied().filter(|&ip| is_public(ip)).collect();
                choose(&public, None, &[]).or_else(|| choose(&all, None, &[]))
            }
            ip => (!ip.is_loopback()).then_some(ip),
        };
        let (ip, source) = match (self.ip, &self.host) {
            (Some(ip), None) => (ip, "--public-ip"),
            (Some(ip), Some(host)) => (ip, host.as_str()),
            (None, _) => match interface() {
                Some(ip) => (ip, "the network interface"),
                None => return,
            },
        };
        if is_public(ip) && ip.is_ipv6() && self.ip.is_none() && self.listen.is_unspecified() {
            tracing::info!(
                "the public address is {ip}, from {source}; if players also come over IPv4, \
                 through a NAT, give that address as --public-ip"
            );
        } else if is_public(ip) {
            tracing::info!("the public address is {ip}, from {source}");
        } else {
            tracing::warn!(
                "the public address {ip}, from {source}, is private: that suits a LAN, but for \
                 players on the internet give the address that they see as --public-ip"
            );
        }
    }
}

/// Browsers are relayed on IPv4. Many hosts list their own name under a loopback address, which
/// says nothing. Among equals, the choice is the same whatever order DNS answers in.
fn choose(found: &[IpAddr], current: Option<IpAddr>, own: &[IpAddr]) -> Option<IpAddr> {
    let usable = found.iter().copied().filter(|ip| !ip.is_loopback() && !ip.is_unspecified());
    let is_link_local = |ip: &IpAddr| matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
    (usable.filter(|ip| !is_link_local(ip))).min_by_key(|&ip| {
        (ip.is_ipv6(), !is_public(ip), !own.contains(&ip), Some(ip) != current, ip)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(found: &str, own: &str) -> Option<String> {
        let list = |text: &str| text.split_whitespace().map(|ip| ip.parse().unwrap()).collect();
        let (found, own): (Vec<_>, Vec<_>) = (list(found), list(own));
        choose(&found, None, &own).map(|ip| ip.to_string())
    }

    #[test]
    fn a_public_ipv4_address_of_this_host_comes_first() {
        assert_eq!(chosen("2001:db8::1 10.0.0.1 192.0.2.9", "10.0.0.1").unwrap(), "192.0.2.9");
        assert_eq!(chosen("192.0.2.1 192.0.2.9", "192.0.2.9").unwrap(), "192.0.2.9");
        assert_eq!(chosen("127.0.1.1 2001:db8::1", "").unwrap(), "2001:db8::1");
        assert_eq!(chosen("127.0.1.1 0.0.0.0 fe80::1", ""), None);
    }
}
