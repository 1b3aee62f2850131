//! The description of a relay, and the choice of relays for a client.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use tickseal_cluster::Node;
use tickseal_limits::Source;
use tickseal_relay::Credentials;

/// The key of a node's status.
pub(super) const STATUS_KEY: &str = "relay";
/// A browser allocates on every relay that it is given, for each of its connections.
const MAX_LISTED: usize = 4;

/// A relay, as `/v1/ice` and other relays need to know it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    /// Without one, it is taken to be the host that a request names.
    pub(crate) host: Option<String>,
    pub(crate) port: u16,
    pub(crate) tls_host: Option<String>,
    pub(crate) tls_ports: Vec<u16>,
    pub(crate) region: Option<String>,
    pub(super) ip: Option<IpAddr>,
    pub(super) relay_ports: RangeInclusive<u16>,
    /// A [`fingerprint`] for each of its secrets.
    #[serde(rename = "marks")]
    pub(super) fingerprints: Vec<String>,
    pub(super) is_draining: bool,
}

/// Identifies a secret without revealing it: it is the password of a long-expired credential.
pub(super) fn fingerprint(secret: &str) -> String {
    Credentials::mint_for_address(secret, Ipv4Addr::UNSPECIFIED.into(), UNIX_EPOCH).password
}

impl Listing {
    pub(crate) fn of(node: &Node) -> Option<Self> {
        Self::deserialize(node.status.get(STATUS_KEY)?).ok()
    }

    /// Whether it takes credentials that are made from the secret with this [`fingerprint`].
    pub(super) fn accepts(&self, fingerprint: &str) -> bool {
        self.fingerprints.iter().any(|known| known == fingerprint)
    }
}

/// The relays for a client: those of its region if there are any. An address gets the same ones
/// from every node, and addresses spread evenly.
pub(super) fn choose(
    mut relays: Vec<Listing>,
    fingerprint: &str,
    region: Option<&str>,
    client: IpAddr,
) -> Vec<Listing> {
    relays.retain(|relay| !relay.is_draining && relay.accepts(fingerprint));
    let is_near = |relay: &Listing| {
        relay
            .region
            .as_ref()
            .zip(region)
            .is_some_and(|(own, asked)| own.eq_ignore_ascii_case(asked))
    };
    if relays.iter().any(is_near) {
        relays.retain(is_near);
    }
    relays.sort_by_cached_key(|relay| {
        let mut hasher = DefaultHasher::new();
        (Source::of(client), &relay.host, relay.port).hash(&mut hasher);
        hasher.finish()
    });
    relays.truncate(MAX_LISTED);
    relays
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_spread_over_many_relays_and_each_gets_few() {
        let relay = |port| Listing {
            host: Some("relay.example".into()),
            port,
            tls_host: None,
            tls_ports: Vec::new(),
            region: None,
            ip: None,
            relay_ports: 1..=2,
            fingerprints: vec![fingerprint("old"), fingerprint("new")],
            is_draining: false,
        };
        let mut clients = [0; 10];
        for address in 0..1000 {
            let client = Ipv4Addr::from_bits(address).into();
            let chosen =
                choose((0..10).map(relay).collect(), &fingerprint("new"), Some("mars"), client);
            assert_eq!(chosen.len(), MAX_LISTED);
            chosen.iter().for_each(|relay| clients[usize::from(relay.port)] += 1);
        }
        assert!(clients.iter().all(|count| (320..480).contains(count)), "{clients:?}");
    }
}
