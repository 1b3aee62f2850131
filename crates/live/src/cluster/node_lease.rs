//! This node's lease in PostgreSQL, under which it holds its matches.
//!
//! Safety depends on no clock. A node that has lost its lease may not know it yet. But the database
//! refuses what it writes, it shows no ending before the database has stored it, and it grants no
//! term past the time that its last renewal recorded.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

use parking_lot::Mutex;
use tickseal_cluster::NodeId;
use tickseal_store::{NodeLeases, StoreError, Token};
use tokio::time::{Instant, sleep};

use crate::clock::Clock;
use crate::limits::{FIRST_CLOCK_SAMPLES, LEASE, RENEW_INTERVAL};

/// Renews the lease, and takes a new one when it is lost.
pub(super) struct LeaseKeeper {
    store: Arc<dyn NodeLeases>,
    node: NodeId,
    clock: Clock,
    current: Mutex<Arc<Lease>>,
    /// Absent after a renewal that failed.
    renewed_at: Mutex<Option<Instant>>,
}

/// One lease, from when it is taken until it is lost.
pub(super) struct Lease {
    pub(super) token: Token,
    /// The database knows that this node may grant terms until then.
    grants_until_ms: AtomicI64,
    is_lost: AtomicBool,
}

impl Lease {
    async fn take(store: &dyn NodeLeases, node: NodeId, clock: &Clock) -> Result<Self, StoreError> {
        clock.clear_samples();
        for _ in 0..FIRST_CLOCK_SAMPLES {
            clock.sample(Instant::now(), store.now().await?);
        }
        clock.jump_to_estimate();
        let token = store.take_lease(node.0, LEASE).await?;
        Ok(Self { token, grants_until_ms: AtomicI64::new(0), is_lost: AtomicBool::new(false) })
    }

    pub(super) fn grants_until_ms(&self) -> i64 {
        self.grants_until_ms.load(SeqCst)
    }

    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.load(SeqCst)
    }

    fn mark_lost(&self) {
        self.grants_until_ms.store(0, SeqCst);
        self.is_lost.store(true, SeqCst);
    }
}

impl LeaseKeeper {
    /// Also sets `clock` to the database's.
    pub(super) async fn new(
        store: Arc<dyn NodeLeases>,
        node: NodeId,
        clock: Clock,
    ) -> Result<Self, StoreError> {
        let current = Mutex::new(Arc::new(Lease::take(&*store, node, &clock).await?));
        Ok(Self { store, node, clock, current, renewed_at: Mutex::new(Some(Instant::now())) })
    }

    pub(super) fn current(&self) -> Arc<Lease> {
        self.current.lock().clone()
    }

    /// Whether the last renewal worked, and the next is not long overdue.
    pub(super) fn is_held(&self) -> bool {
        self.renewed_at.lock().is_some_and(|at| at.elapsed() < LEASE / 2)
            && !self.current().is_lost()
    }

    /// Renews this lease, and revokes those of nodes that are gone.
    pub(super) async fn renew_forever(&self) {
        // While the database is unreachable, every lease runs out. So after an outage this node
        // revokes none until the others have had a whole lease's time to renew theirs.
        let (mut healthy_since, mut last) = (Instant::now(), Instant::now());
        loop {
            let renewed = self.renew().await.inspect_err(|error| error.log("renew the lease"));
            *self.renewed_at.lock() = renewed.is_ok().then(Instant::now);
            if renewed.is_err() || last.elapsed() > LEASE / 2 {
                healthy_since = Instant::now();
            }
            last = Instant::now();
            if healthy_since.elapsed() >= LEASE {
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
        let (lease, until_ms) = (self.current(), self.clock.millis() + LEASE.as_millis() as i64);
        if lease.is_lost() {
            let next = Lease::take(&*self.store, self.node, &self.clock).await?;
            *self.current.lock() = Arc::new(next);
        } else if self.store.renew_lease(lease.token, LEASE, until_ms).await? {
            lease.grants_until_ms.store(until_ms, SeqCst);
            self.clock.sample(Instant::now(), self.store.now().await?);
        } else {
            tracing::warn!("this node was silent for too long: the others have taken its matches");
            lease.mark_lost();
        }
        Ok(())
    }

    /// Lets the other nodes take over at once. [`Self::renew_forever`] must have ended.
    pub(super) async fn give_up(&self) {
        let lease = self.current();
        lease.mark_lost();
        if let Err(error) = self.store.give_up_lease(lease.token, self.clock.millis()).await {
            error.log("give up the lease");
        }
    }
}
