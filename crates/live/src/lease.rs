//! This node's lease in a shared database, under which it holds its matches.
//!
//! Safety rests on no clock. A node that has lost its lease may not know it yet, but the database
//! refuses what it writes, its endings wait for the database, and its grants for the renewal.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

use parking_lot::Mutex;
use tickseal_cluster::NodeId;
use tickseal_store::{ClusterStore, StoreError, Token};
use tokio::time::{Instant, sleep};

use super::limits::{FIRST_CLOCK_SAMPLES, LEASE, RENEW_INTERVAL};
use crate::clock::Clock;

pub(super) struct Lease {
    store: ClusterStore,
    pub(super) node: NodeId,
    clock: Clock,
    tenure: Mutex<Arc<Tenure>>,
    /// Absent after a renewal that failed.
    renewed_at: Mutex<Option<Instant>>,
}

/// One lease, from when it is taken until it is lost.
pub(super) struct Tenure {
    pub(super) token: Token,
    /// The database knows that this node may grant terms until then.
    grants_until_ms: AtomicI64,
    is_lost: AtomicBool,
}

impl Tenure {
    async fn begin(store: &ClusterStore, node: NodeId, clock: &Clock) -> Result<Self, StoreError> {
        clock.distrust();
        for _ in 0..FIRST_CLOCK_SAMPLES {
            clock.sample(Instant::now(), store.now().await?);
        }
        clock.settle();
        let token = store.take_lease(node.0, LEASE).await?;
        Ok(Self { token, grants_until_ms: AtomicI64::new(0), is_lost: AtomicBool::new(false) })
    }

    pub(super) fn grants_until_ms(&self) -> i64 {
        self.grants_until_ms.load(SeqCst)
    }

    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    fn lose(&self) {
        self.grants_until_ms.store(0, SeqCst);
        self.is_lost.store(true, SeqCst);
    }
}

impl Lease {
    /// Also sets `clock` to the database's.
    pub(super) async fn take(
        store: ClusterStore,
        node: NodeId,
        clock: Clock,
    ) -> Result<Self, StoreError> {
        let store = store.for_lease();
        let tenure = Mutex::new(Arc::new(Tenure::begin(&store, node, &clock).await?));
        Ok(Self { store, node, clock, tenure, renewed_at: Mutex::new(Some(Instant::now())) })
    }

    pub(super) fn tenure(&self) -> Arc<Tenure> {
        self.tenure.lock().clone()
    }

    /// Whether the last renewal worked, and the next is not long overdue.
    pub(super) fn is_held(&self) -> bool {
        self.renewed_at.lock().is_some_and(|at| at.elapsed() < LEASE / 2)
            && !self.tenure().is_lost()
    }

    /// Renews this lease, and revokes those of nodes that are gone.
    pub(super) async fn keep(&self) {
        // When the database was away, all leases ran out. So the others get as long as a lease
        // lasts to find it again.
        let (mut steady_since, mut last) = (Instant::now(), Instant::now());
        loop {
            let renewed = self.renew().await.inspect_err(|error| error.log("renew the lease"));
            *self.renewed_at.lock() = renewed.is_ok().then(Instant::now);
            if renewed.is_err() || last.elapsed() > LEASE / 2 {
                steady_since = Instant::now();
            }
            last = Instant::now();
            if steady_since.elapsed() >= LEASE {
                match self.store.revoke_expired_leases().await {
                    Ok(nodes) => {
                        for node in nodes {
                            tracing::warn!("node {} has lost its lease", NodeId(node));
                        }
                    }
                    Err(error) => error.log("revoke the leases that have run out"),
                }
            }
            sleep(RENEW_INTERVAL).await;
        }
    }

    async fn renew(&self) -> Result<(), StoreError> {
        let (tenure, until_ms) = (self.tenure(), self.clock.millis() + LEASE.as_millis() as i64);
        if tenure.is_lost() {
            let next = Tenure::begin(&self.store, self.node, &self.clock).await?;
            *self.tenure.lock() = Arc::new(next);
        } else if self.store.renew_lease(tenure.token, LEASE, until_ms).await? {
            tenure.grants_until_ms.store(until_ms, SeqCst);
            self.clock.sample(Instant::now(), self.store.now().await?);
        } else {
            tracing::warn!("this node was silent for too long: the others have taken its matches");
            tenure.lose();
        }
        Ok(())
    }

    /// Spares the others the wait. [`Self::keep`] must have ended.
    pub(super) async fn give_up(&self) {
        let tenure = self.tenure();
        tenure.lose();
        if let Err(error) = self.store.give_up_lease(tenure.token, self.clock.millis()).await {
            error.log("give up the lease");
        }
    }
}
