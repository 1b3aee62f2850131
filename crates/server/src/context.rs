//! What every part of the server is started with.

use std::net::{IpAddr, Ipv4Addr};

use tickseal_cluster::Cluster;
use tickseal_store::Store;
use tower_http::cors::CorsLayer;

use super::origins::Origins;
use super::{DataDir, Reloads, Secrets};

pub(crate) struct Context {
    pub(crate) listen: IpAddr,
    pub(crate) public_ip: Option<IpAddr>,
    pub(crate) data: DataDir,
    pub(crate) store: Store,
    pub(crate) secrets: Secrets,
    /// Set with `--redis-url`.
    pub(crate) cluster: Option<Cluster>,
    /// False under `--no-rate-limits`.
    pub(crate) rate_limits: bool,
    pub(crate) origins: Origins,
    pub(crate) reloads: Reloads,
}

impl Context {
    /// The address to show to the operator.
    pub(crate) fn advertised_ip(&self) -> IpAddr {
        advertised_ip(self.listen, self.public_ip)
    }

    /// Lets pages of the allowed origins read a route's answers.
    pub(crate) fn cors(&self) -> CorsLayer {
        self.origins.cors()
    }
}

pub(crate) fn advertised_ip(listen: IpAddr, public_ip: Option<IpAddr>) -> IpAddr {
    public_ip.unwrap_or(if listen.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { listen })
}
