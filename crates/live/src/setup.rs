//! Puts [`Live`] together, on one side of `placement` or the other.

use std::path::Path;
use std::sync::Arc;
use std::thread::available_parallelism;

use tickseal_cluster::Cluster;
use tickseal_games::Games;
use tickseal_replays::Replays;
use tickseal_store::{ClusterStore, Store, StoreError};
use tickseal_tasks::Supervisor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::LocalPoolHandle;

use crate::cluster::{ClusterNode, Leases, Purpose, Tunnel};
use crate::journal::Journal;
use crate::limits::{LiveLimits, MAX_WORKERS};
use crate::live::{Live, Parts};
use crate::log_store::DatabaseLogs;
use crate::single::SingleServer;

/// Where a server's matches run.
pub enum RunsOn {
    /// All on this server, whether its database is SQLite or PostgreSQL.
    SingleServer,
    /// Each on one node, under a fenced lease.
    Cluster(Cluster, ClusterStore),
}

impl Live {
    /// Starts the threads and tasks of live matches. Logs that a crash left become replays.
    /// `folder` takes temporary files. Without `limits`, no bound applies.
    pub async fn new(
        store: Store,
        runs_on: RunsOn,
        folder: &Path,
        replays: Arc<Replays>,
        games: Arc<Games>,
        limits: Option<LiveLimits>,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, StoreError> {
        games.start_preloading(supervisor);
        let cores = available_parallelism().map_or(1, usize::from);
        let pool = LocalPoolHandle::new(cores.min(MAX_WORKERS));
        let parts = Parts {
            keys: replays.keys().clone(),
            games,
            journal: Journal::new(DatabaseLogs { store: store.clone(), replays }),
            workers: Box::new(move |job| _ = pool.spawn_pinned(job)),
            folder: folder.into(),
            limits,
            draining: CancellationToken::new(),
        };
        let live = match runs_on {
            RunsOn::SingleServer => {
                let placement = SingleServer::recover(&store, parts.journal.clone()).await?;
                Self::from_parts(parts, Arc::new(placement), supervisor)
            }
            RunsOn::Cluster(cluster, store) => {
                let leases = Leases { node: Arc::new(store.for_lease()), store: Arc::new(store) };
                Self::in_cluster(parts, &cluster, leases, supervisor).await?
            }
        };
        let writer = live.lodgings.clone().write_until(store, live.stopping.clone());
        supervisor.spawn_until(
            "lodged checkpoints",
            &live.stopping,
            live.tasks.track_future(writer),
        );
        Ok(live)
    }

    pub(crate) async fn in_cluster(
        parts: Parts,
        cluster: &Cluster,
        leases: Leases,
        supervisor: &Supervisor,
    ) -> Result<Arc<Self>, StoreError> {
        let (node, events) = ClusterNode::join(cluster, leases).await?;
        let (journal, draining) = (parts.journal.clone(), parts.draining.clone());
        let live = Self::from_parts(parts, node.clone(), supervisor);
        let host = live.clone();
        let accept = move |purpose, mut tunnel: Tunnel| match purpose {
            Purpose::Seat(request) => {
                // Without a permit the tunnel is dropped, and its player connects again.
                if let Ok(permit) = host.connections.acquire([request.address]) {
                    tunnel.permit = Some(permit);
                    tokio::spawn(host.clone().join_from_other_node(*request, Box::new(tunnel)));
                }
            }
            Purpose::Feed(request) => {
                tokio::spawn(host.clone().relay_feed(request, Box::new(tunnel)));
            }
        };
        node.start(events, journal, draining, accept, supervisor);
        Ok(live)
    }
}
