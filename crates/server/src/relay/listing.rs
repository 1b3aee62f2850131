//! What the relays of a cluster know of each other.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::sync::{Arc, Weak};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tickseal_cluster::{Cluster, Node};
use tickseal_limits::subscriber;
use tickseal_relay::{Credentials, Relay};

use super::turn_host::TlsHost;

/// The key of a node's status.
const RELAY: &str = "relay";
/// A browser allocates on every relay that it is given, for each of its connections.
const MAX_LISTED: usize = 4;
const INTERVAL: Duration = Duration::from_secs(1);

/// A relay, as `/v1/ice` and other relays need to know it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    /// Without one, it is taken to be the host that a request names.
    pub(crate) host: Option<String>,
    pub(crate) port: u16,
    pub(super) tls_host: Option<String>,
    pub(super) tls_ports: Vec<u16>,
    pub(crate) region: Option<String>,
    pub(super) ip: Option<IpAddr>,
    pub(super) relay_ports: RangeInclusive<u16>,
    /// A [`mark`] for each of its secrets.
    pub(super) marks: Vec<String>,
    pub(super) is_draining: bool,
}

/// Tells secrets apart, and shows no more of one than a credential does that expired long ago.
pub(super) fn mark(secret: &str) -> String {
    Credentials::mint_for_address(secret, Ipv4Addr::UNSPECIFIED.into(), UNIX_EPOCH).password
}

impl Listing {
    pub(crate) fn of(node: &Node) -> Option<Self> {
        Self::deserialize(node.status.get(RELAY)?).ok()
    }

    /// Whether it takes credentials that are made from the secret with this [`mark`].
    pub(crate) fn accepts(&self, mark: &str) -> bool {
        self.marks.iter().any(|known| known == mark)
    }
}

/// This node's relay among the others.
pub(super) struct Member {
    pub(super) cluster: Cluster,
    pub(super) relay: Weak<Relay>,
    pub(super) listing: Listing,
    /// The name that the certificate should have.
    pub(super) domain: Option<String>,
    pub(super) tls_host: TlsHost,
}

impl Member {
    /// Tells the others of this relay, and lets it reach theirs. False once it has stopped.
    pub(super) fn update(&self) -> bool {
        let Some(relay) = self.relay.upgrade() else { return false };
        let mut listing = self.listing.clone();
        (listing.ip, listing.is_draining) = (relay.public_ip(), relay.is_draining());
        // A certificate may have yet to be ordered, or be replaced by one for another name.
        let names: Vec<_> = self.domain.iter().chain(&listing.host).map(String::as_str).collect();
        listing.tls_host = self.tls_host.choose(&names);
        self.cluster.set_status(RELAY, serde_json::to_value(&listing).unwrap_or_default());

        let (own, others): (Vec<_>, Vec<_>) =
            self.cluster.nodes().into_iter().partition(|node| node.id == self.cluster.id());
        if own.first().and_then(Listing::of) != Some(listing) {
            self.cluster.announce();
        }
        let others = others.iter().filter_map(Listing::of);
        relay.set_siblings(
            others.filter_map(|other| Some((other.ip?, other.relay_ports))).collect(),
        );
        true
    }

    pub(super) async fn keep_updating(self: Arc<Self>) {
        while self.update() {
            tokio::time::sleep(INTERVAL).await;
        }
    }
}

/// The relays for a client: those of its region if there are any. An address gets the same ones
/// from every node, and addresses spread evenly.
pub(super) fn choose(
    mut relays: Vec<Listing>,
    mark: &str,
    region: Option<&str>,
    client: IpAddr,
) -> Vec<Listing> {
    relays.retain(|relay| !relay.is_draining && relay.accepts(mark));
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
        (subscriber(client), &relay.host, relay.port).hash(&mut hasher);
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
            marks: vec![mark("old"), mark("new")],
            is_draining: false,
        };
        let mut clients = [0; 10];
        for address in 0..1000 {
            let client = Ipv4Addr::from_bits(address).into();
            let chosen = choose((0..10).map(relay).collect(), &mark("new"), Some("mars"), client);
            assert_eq!(chosen.len(), MAX_LISTED);
            chosen.iter().for_each(|relay| clients[usize::from(relay.port)] += 1);
        }
        assert!(clients.iter().all(|count| (320..480).contains(count)), "{clients:?}");
    }
}
