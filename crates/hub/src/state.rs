//! What the hub's connections and tasks share: above all, the broker behind its lock.

use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_limits::RateLimit;
use tickseal_store::Store;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::admission::Admission;
use crate::broker::Broker;
use crate::cluster::ClusterLink;
use crate::limits::Limits;
use crate::login::Authenticator;
use crate::memory::Memory;
use crate::outbox::Outgoing;
use crate::records::Records;
use crate::records::commit::Commit;

pub(crate) struct HubState {
    pub(crate) limits: Limits,
    pub(crate) cluster: ClusterLink,
    /// Set with write-behind, which has each connection load the records that it needs.
    pub(crate) loader: Option<Loader>,
    pub(crate) login: Authenticator,
    pub(crate) admission: Admission,
    pub(crate) memory: Arc<Memory>,
    pub(crate) http_rate: RateLimit,
    pub(crate) broker: Mutex<Broker>,
    /// Cancelled when the shutdown begins.
    pub(crate) closing: CancellationToken,
    /// Cancelled after the last connection has closed, so that the last commit misses nothing.
    pub(crate) stop: CancellationToken,
}

pub(crate) struct Loader {
    pub(crate) store: Store,
    /// Set once the cache knows how much the database holds.
    pub(crate) counted: OnceCell<()>,
}

impl HubState {
    /// Runs `work` under the lock, and writes out what it sent after releasing that.
    pub(crate) fn with_broker<T>(&self, work: impl FnOnce(&mut Broker, &mut Outgoing) -> T) -> T {
        let mut out = Outgoing::default();
        let mut broker = self.broker.lock();
        work(&mut broker, &mut out)
    }

    /// The same, for the tasks of the hub's form of [`Commit`].
    pub(crate) fn with_commit<C: Commit, T>(
        &self,
        work: impl FnOnce(&mut C, &mut Records, &mut Outgoing) -> T,
    ) -> T {
        self.with_broker(|broker, out| {
            work(broker.topics.commit.downcast(), &mut broker.topics.records, out)
        })
    }
}
