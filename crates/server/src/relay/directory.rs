//! How relays learn of each other.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tickseal_cluster::Cluster;
use tickseal_relay::Relay;

use super::listing::{Listing, STATUS_KEY};
use super::turn_host::TlsHost;

const PUBLISH_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) trait RelayDirectory: Send + Sync {
    /// The host to give players for this relay, if `--turn-host` names none.
    fn default_host(&self, domain: Option<String>, ip: Option<String>) -> Option<String>;

    /// Publishes this node's relay, and gives those of the other nodes.
    fn publish(&self, own: Listing) -> Vec<Listing>;

    /// Every relay that is published.
    fn relays(&self) -> Vec<Listing>;
}

/// The directory of a relay that has no others. It lists nothing.
pub(crate) struct SingleRelay;

impl RelayDirectory for SingleRelay {
    fn default_host(&self, domain: Option<String>, ip: Option<String>) -> Option<String> {
        domain.or(ip)
    }

    fn publish(&self, _: Listing) -> Vec<Listing> {
        Vec::new()
    }

    fn relays(&self) -> Vec<Listing> {
        Vec::new()
    }
}

impl RelayDirectory for Cluster {
    /// The address comes first, since the nodes may share a domain.
    fn default_host(&self, domain: Option<String>, ip: Option<String>) -> Option<String> {
        ip.or(domain)
    }

    fn publish(&self, own: Listing) -> Vec<Listing> {
        self.set_status(STATUS_KEY, serde_json::to_value(&own).unwrap_or_default());
        let (this, others): (Vec<_>, Vec<_>) =
            self.nodes().into_iter().partition(|node| node.id == self.id());
        if this.first().and_then(Listing::of) != Some(own) {
            self.announce();
        }
        others.iter().filter_map(Listing::of).collect()
    }

    fn relays(&self) -> Vec<Listing> {
        self.nodes().iter().filter_map(Listing::of).collect()
    }
}

/// Keeps this node's entry in the directory up to date.
pub(super) struct Publisher {
    pub(super) directory: Box<dyn RelayDirectory>,
    pub(super) relay: Weak<Relay>,
    /// The entry as it was at the start.
    pub(super) listing: Listing,
    /// The name that the certificate should have.
    pub(super) domain: Option<String>,
    pub(super) tls_host: TlsHost,
}

impl Publisher {
    /// Publishes the relay's present state, and lets it send to the other relays' ports.
    pub(super) fn publish(&self) {
        let Some(relay) = self.relay.upgrade() else { return };
        let mut listing = self.listing.clone();
        (listing.ip, listing.is_draining) = (relay.public_ip(), relay.is_draining());
        // A certificate may have yet to be ordered, or be replaced by one for another name.
        let names: Vec<_> = self.domain.iter().chain(&listing.host).map(String::as_str).collect();
        listing.tls_host = self.tls_host.choose(&names);
        let others = self.directory.publish(listing).into_iter();
        relay.set_cluster_relays(
            others.filter_map(|other| Some((other.ip?, other.relay_ports))).collect(),
        );
    }

    pub(super) async fn keep_publishing(self: Arc<Self>) {
        loop {
            tokio::time::sleep(PUBLISH_INTERVAL).await;
            self.publish();
        }
    }
}
