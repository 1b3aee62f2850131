//! A node of a cluster: each match runs on one node, under that node's lease in PostgreSQL.
//!
//! ```text
//! player ── socket ── node A ── tunnel (Redis) ── node B ── fenced writes ── PostgreSQL
//!                   (forwards)                  (runs the match)
//! ```
//!
//! A match that the server seals runs on the node where its room became ready. If that node is
//! draining or unsure of its lease, it offers the match, and the first node to get a hello claims
//! it. Such a match never moves: when its node's lease is revoked, another node adopts the stored
//! log, which becomes an incomplete replay. A `mesh` match is claimed by the first hello, and can
//! be claimed again once its node has released it or lost its lease.

mod bridge;
mod node_lease;

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tickseal_cluster::{Cluster, Event, Events, NodeId};
use tickseal_sim::format::{MatchId, Mode};
use tickseal_store::{Holder, MatchLeases, MeshClaim, NodeLeases, StoreError, Token};
use tickseal_tasks::Supervisor;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use self::bridge::Bridge;
pub(crate) use self::bridge::{Purpose, Tunnel};
use self::node_lease::{Lease, LeaseKeeper};
use crate::clock::Clock;
use crate::close_reason::CloseReason;
use crate::connection::Connection;
use crate::journal::Journal;
use crate::limits::{CLEANUP_INTERVAL, HEARTBEAT_INTERVAL, OFFER_TIMEOUT, RENEW_INTERVAL};
use crate::placement::{Claim, MatchLease, Placement, RemoteMatch, WatchRequest};

/// The key of a node's status that says whether it would take an offered match.
const TAKES_MATCHES: &str = "takesMatches";

/// The tables of leases.
pub(crate) struct Leases {
    /// For this node's lease, on a connection of its own, so that no slow statement delays a
    /// renewal.
    pub(crate) node: Arc<dyn NodeLeases>,
    pub(crate) store: Arc<dyn MatchLeases>,
}

pub(crate) struct ClusterNode {
    cluster: Cluster,
    store: Arc<dyn MatchLeases>,
    keeper: LeaseKeeper,
    bridge: Arc<Bridge>,
    clock: Clock,
    released: Released,
    stop: CancellationToken,
}

/// `mesh` matches that have ended here, and when, until the database has been told.
type Released = Arc<Mutex<Vec<(MatchId, MeshClaim, i64)>>>;

/// A `mesh` match's turn on this node.
struct MeshLease {
    lease: Arc<Lease>,
    id: MatchId,
    claim: MeshClaim,
    clock: Clock,
    released: Released,
}

impl ClusterNode {
    /// Takes a lease, and sets the clock to the database's. The events are for [`Self::start`].
    pub(crate) async fn join(
        cluster: &Cluster,
        Leases { node, store }: Leases,
    ) -> Result<(Arc<Self>, Events), StoreError> {
        let clock = Clock::following();
        let keeper = LeaseKeeper::new(node, cluster.id(), clock.clone()).await?;
        store.lease_unleased_logs(keeper.current().token).await?;
        let (port, events) = cluster.port("live");
        let node = Self {
            cluster: cluster.clone(),
            store,
            keeper,
            bridge: Bridge::new(port),
            clock,
            released: Released::default(),
            stop: CancellationToken::new(),
        };
        Ok((Arc::new(node), events))
    }

    /// Starts the node's tasks, which run until it leaves. `accept` gets each tunnel that another
    /// node opens.
    pub(crate) fn start(
        self: Arc<Self>,
        mut events: Events,
        journal: Arc<Journal>,
        draining: CancellationToken,
        accept: impl Fn(Purpose, Tunnel) + Send + 'static,
        supervisor: &Supervisor,
    ) {
        let node = self.clone();
        self.spawn(supervisor, "node lease", async move { node.keeper.renew_forever().await });
        self.spawn(supervisor, "match adoption", self.clone().maintain_forever(journal));
        self.spawn(supervisor, "tunnel heartbeat", self.clone().heartbeat_forever(draining));
        let bridge = self.bridge.clone();
        self.spawn(supervisor, "tunnel listener", async move {
            loop {
                if let Event::Sent { from, payload } = events.next().await
                    && let Some((purpose, tunnel)) = bridge.handle_message(from, &payload)
                {
                    accept(purpose, tunnel);
                }
            }
        });
    }

    fn spawn(
        &self,
        supervisor: &Supervisor,
        name: &'static str,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let task = self.stop.clone().run_until_cancelled_owned(task);
        supervisor.spawn_until(name, &self.stop, async move { _ = task.await });
    }

    async fn heartbeat_forever(self: Arc<Self>, draining: CancellationToken) {
        loop {
            let takes_matches = !draining.is_cancelled() && self.keeper.is_held();
            self.cluster.set_status(TAKES_MATCHES, takes_matches.into());
            self.bridge.heartbeat();
            sleep(HEARTBEAT_INTERVAL).await;
        }
    }

    async fn maintain_forever(self: Arc<Self>, journal: Arc<Journal>) {
        let mut next_cleanup = Instant::now();
        loop {
            if let Err(error) = self.maintain(&journal, &mut next_cleanup).await {
                error.log("look for matches that have lost their node");
            }
            sleep(RENEW_INTERVAL).await;
        }
    }

    /// Adopts the logs that have lost their node, releases `mesh` matches, and deletes old leases.
    async fn maintain(
        &self,
        journal: &Journal,
        next_cleanup: &mut Instant,
    ) -> Result<(), StoreError> {
        let (token, running) = (self.keeper.current().token, journal.matches());
        let adopted = self.store.adopt_matches(token, &running, OFFER_TIMEOUT).await?;
        for id in adopted.iter().filter_map(|id| id.parse().ok()) {
            journal.adopt(id, Some(token));
        }
        loop {
            let Some((id, claim, at)) = self.released.lock().pop() else { break };
            let released = self.store.release_mesh(&id.to_string(), claim, at).await;
            released.inspect_err(|_| self.released.lock().push((id, claim, at)))?;
        }
        if Instant::now() >= *next_cleanup {
            self.store.delete_old_leases().await?;
            *next_cleanup = Instant::now() + CLEANUP_INTERVAL;
        }
        Ok(())
    }

    fn remote(&self, node: u64) -> RemoteMatch {
        let (cluster, bridge, node) = (self.cluster.clone(), self.bridge.clone(), NodeId(node));
        Box::new(move |request| {
            if !cluster.is_up() {
                return Err(CloseReason::NodeUnreachable);
            }
            tracing::debug!(seat = request.seat.0, %node, "forwarding to the match's node");
            Ok(Box::new(bridge.open_seat(node, request)))
        })
    }
}

#[async_trait]
impl Placement for ClusterNode {
    fn clock(&self) -> &Clock {
        &self.clock
    }

    /// A lease that may have been revoked would lose a new match at once.
    fn lease(&self) -> Option<Box<dyn MatchLease>> {
        self.keeper.is_held().then(|| Box::new(self.keeper.current()) as _)
    }

    fn has_other_host(&self) -> bool {
        let mut nodes = self.cluster.nodes().into_iter();
        nodes.any(|node| node.id != self.cluster.id() && node.status[TAKES_MATCHES] == true)
    }

    async fn locate(&self, id: MatchId, mode: Mode) -> Result<Option<RemoteMatch>, CloseReason> {
        match self.store.holder_of(&id.to_string()).await? {
            Holder::Node(node) | Holder::Ended(node) if node != self.cluster.id().0 => {
                Ok(Some(self.remote(node)))
            }
            _ if mode == Mode::Mesh => Ok(None),
            Holder::Offered => Ok(None),
            // The match is about to start here, or its replay is about to be stored.
            Holder::Node(_) => Err(CloseReason::Busy),
            Holder::Ended(_) | Holder::Nobody => Err(CloseReason::MatchOver),
        }
    }

    async fn claim(&self, id: MatchId, mode: Mode) -> Result<Claim, CloseReason> {
        let (name, lease) = (id.to_string(), self.keeper.current());
        if mode == Mode::Mesh {
            if let Some(claim) = self.store.claim_mesh(&name, lease.token).await? {
                let (clock, released) = (self.clock.clone(), self.released.clone());
                return Ok(Claim::Won(Box::new(MeshLease { lease, id, claim, clock, released })));
            }
        } else if self.store.claim_offered(&name, lease.token).await? {
            return Ok(Claim::Won(Box::new(lease)));
        }
        match self.store.holder_of(&name).await? {
            Holder::Node(node) => Ok(Claim::Lost(self.remote(node))),
            _ => Err(CloseReason::Busy),
        }
    }

    async fn watch(
        &self,
        request: WatchRequest,
    ) -> Result<Option<Box<dyn Connection>>, CloseReason> {
        match self.store.holder_of(&request.id.to_string()).await? {
            Holder::Node(node) | Holder::Ended(node) if node != self.cluster.id().0 => {
                if !self.cluster.is_up() {
                    return Err(CloseReason::NodeUnreachable);
                }
                tracing::debug!(node = %NodeId(node), "fetching the feed from the match's node");
                Ok(Some(Box::new(self.bridge.open_feed(NodeId(node), request))))
            }
            _ => Ok(None),
        }
    }

    async fn is_sealing(&self, id: MatchId) -> Result<bool, StoreError> {
        self.store.is_sealing(&id.to_string()).await
    }

    async fn leave(&self) {
        self.stop.cancel();
        self.keeper.give_up().await;
    }
}

/// A match that the server seals runs directly under its node's lease.
impl MatchLease for Arc<Lease> {
    fn token(&self) -> Option<Token> {
        Some(self.token)
    }

    fn is_lost(&self) -> bool {
        Lease::is_lost(self)
    }

    fn grant_window(&self) -> Option<(i64, i64)> {
        None
    }
}

impl MatchLease for MeshLease {
    fn token(&self) -> Option<Token> {
        Some(self.lease.token)
    }

    fn is_lost(&self) -> bool {
        self.lease.is_lost()
    }

    fn grant_window(&self) -> Option<(i64, i64)> {
        Some((self.claim.granted_until_ms, self.lease.grants_until_ms()))
    }
}

impl Drop for MeshLease {
    fn drop(&mut self) {
        // A lost lease frees its matches by itself, and the clock may have jumped since its loss.
        let now = self.clock.millis();
        if !self.lease.is_lost() {
            self.released.lock().push((self.id, self.claim, now));
        }
    }
}

impl From<StoreError> for CloseReason {
    fn from(error: StoreError) -> Self {
        error.log("find a match's node");
        Self::NodeUnreachable
    }
}
