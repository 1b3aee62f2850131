//! What every part of the server is started with, whatever the role and the topology.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use tickseal_edge::web_root::WebRoot;
use tickseal_tasks::Supervisor;
use tokio::sync::watch;

use crate::data::DataDir;

pub(crate) struct Context {
    pub(crate) listen: IpAddr,
    pub(crate) public_ip: Option<IpAddr>,
    pub(crate) data: DataDir,
    /// `None` also in a role that serves no pages.
    pub(crate) web_root: Option<Arc<WebRoot>>,
    /// False under `--no-rate-limits`.
    pub(crate) rate_limits: bool,
    pub(crate) reloads: Reloads,
    pub(crate) supervisor: Supervisor,
}

impl Context {
    /// The address to show to the operator.
    pub(crate) fn advertised_ip(&self) -> IpAddr {
        let local =
            if self.listen.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { self.listen };
        self.public_ip.unwrap_or(local)
    }
}

/// The context lasts as long as its server, and so do the tasks, also if the start fails.
impl Drop for Context {
    fn drop(&mut self) {
        self.supervisor.stop();
    }
}

/// Tells parts when to read their files again.
#[derive(Default)]
pub(crate) struct Reloads(watch::Sender<()>);

pub(crate) struct ReloadRequests(watch::Receiver<()>);

impl Reloads {
    pub(crate) fn request(&self) {
        self.0.send_replace(());
    }

    pub(crate) fn subscribe(&self) -> ReloadRequests {
        ReloadRequests(self.0.subscribe())
    }
}

impl ReloadRequests {
    /// Waits for a request. All that came since the last call count as one.
    pub(crate) async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}
