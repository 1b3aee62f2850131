//! The running hub: its routes, its tasks, and the choice between a single server and a cluster.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use parking_lot::Mutex;
use tickseal_cluster::Cluster;
use tickseal_limits::{Rate, RateLimit};
use tickseal_store::Store;
use tickseal_tasks::Supervisor;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::admission::Admission;
use crate::broker::Broker;
use crate::clock::now;
use crate::cluster::ClusterLink;
use crate::config::Config;
use crate::limits::{LISTEN_TURNS_PER_TICK, MESSAGE_BURST, TIMER_RESOLUTION};
use crate::login::Authenticator;
use crate::matchbox::Matchbox;
use crate::memory::Memory;
use crate::provider::Provider;
use crate::records::commit::{Commit, WriteBehind, WriteThrough};
use crate::state::{HubState, Loader};
use crate::stats::Stats;
use crate::storage::write_through::RecordTable;
use crate::storage::{write_behind, write_through};
use crate::topics::Topics;
use crate::{cluster_receiver, connection, http};

/// A deepstream server. Clones are handles on the same one.
#[derive(Clone)]
pub struct Hub {
    pub(crate) state: Arc<HubState>,
    pub(crate) matchbox: Matchbox,
    supervisor: Supervisor,
    tasks: TaskTracker,
}

/// The hub's side of each of its seams.
struct Seams {
    commit: Box<dyn Commit>,
    loader: Option<Loader>,
    cluster: ClusterLink,
    matchbox: Matchbox,
}

impl Hub {
    /// Starts a hub on the current tokio runtime. It runs until [`Hub::shutdown`].
    pub fn start(store: Store, mut config: Config, supervisor: &Supervisor) -> Self {
        let Some(cluster) = config.cluster.take() else {
            return Self::start_single(store, config, supervisor);
        };
        let retention = config.retention.clone();
        let hub = Self::start_node(store.clone(), &cluster, config, supervisor);
        let expiry = write_through::keep_expiring(hub.state.clone(), store, retention);
        hub.spawn("record expiry", expiry);
        hub
    }

    fn start_single(store: Store, config: Config, supervisor: &Supervisor) -> Self {
        let retention = config.retention.clone();
        let seams = Seams {
            commit: Box::<WriteBehind>::default(),
            loader: Some(Loader { store: store.clone(), counted: OnceCell::new() }),
            cluster: ClusterLink::default(),
            matchbox: Matchbox::single(),
        };
        let hub = Self::new(config, seams, supervisor);
        let commits = write_behind::keep_committing(hub.state.clone(), store, retention);
        hub.spawn_to_completion("record commits", commits);
        hub
    }

    pub(crate) fn start_node(
        table: impl RecordTable,
        cluster: &Cluster,
        config: Config,
        supervisor: &Supervisor,
    ) -> Self {
        let (link, events) = ClusterLink::open(cluster);
        let (matchbox, matchbox_receiver) = Matchbox::in_cluster(cluster);
        let commit = Box::new(WriteThrough::new(link.clone()));
        let seams = Seams { commit, loader: None, cluster: link, matchbox };
        let hub = Self::new(config, seams, supervisor);
        let state = || hub.state.clone();
        hub.spawn("hub messages", cluster_receiver::keep_receiving(state(), events));
        hub.spawn("matchbox messages", matchbox_receiver);
        hub.spawn("record count", write_through::keep_counting(state(), table.clone()));
        hub.spawn_to_completion("record commits", write_through::keep_committing(state(), table));
        hub
    }

    fn new(config: Config, seams: Seams, supervisor: &Supervisor) -> Self {
        let Seams { commit, loader, cluster, matchbox } = seams;
        let topics = Topics::new(&config, commit, &cluster);
        let Config { limits, login, .. } = config;
        let jwt = login.jwt.clone();
        let interval = Duration::from_secs(1) / limits.messages_per_second.max(1);
        let state = Arc::new(HubState {
            limits,
            cluster,
            loader,
            login: Authenticator::new(login, &limits),
            admission: Admission::new(limits),
            memory: Memory::new(limits),
            http_rate: RateLimit::new(Some(Rate { interval, burst: MESSAGE_BURST })),
            broker: Mutex::new(Broker::new(topics, limits)),
            closing: CancellationToken::new(),
            stop: CancellationToken::new(),
        });
        let hub =
            Self { state, matchbox, supervisor: supervisor.clone(), tasks: TaskTracker::new() };
        hub.spawn("hub timers", keep_time(hub.state.clone()));
        if let Some(refreshing) = jwt.and_then(|jwt| jwt.keep_refreshing()) {
            hub.spawn("JWT keys", refreshing);
        }
        hub
    }

    /// Runs a task that never returns, and drops it at the shutdown.
    fn spawn(&self, name: &'static str, task: impl Future<Output = ()> + Send + 'static) {
        let task = self.state.stop.clone().run_until_cancelled_owned(task);
        self.spawn_to_completion(name, async { _ = task.await });
    }

    /// Runs a task that finishes its work at the shutdown, which waits for it.
    fn spawn_to_completion(
        &self,
        name: &'static str,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        self.supervisor.spawn_until(name, &self.state.stop, self.tasks.track_future(task));
    }

    /// The routes `/deepstream`, `/api`, `/api/auth` and `/v1/matchbox/{room}`.
    ///
    /// The hub takes the socket back after an upgrade. So serve these with hyper's `http1`
    /// connection, `with_upgrades`, on a `TokioIo<tickseal_stream::Stream>`, and give each request
    /// a `ConnectInfo<SocketAddr>`.
    pub fn router(&self) -> Router {
        Router::new()
            .route("/api", post(http::run).get(http::refuse_get))
            .route("/api/auth", post(http::log_in))
            .route_layer(from_fn_with_state(self.state.clone(), http::schedule_request))
            .route("/deepstream", get(connection::upgrade))
            .with_state(self.state.clone())
            .merge(self.matchbox.router(&self.state))
    }

    /// Makes `routes` need a login that is not a guest's: a `Bearer` token, or a `Basic` name and
    /// password, in the `Authorization` header.
    pub fn require_login(&self, routes: Router) -> Router {
        routes.route_layer(from_fn_with_state(self.state.clone(), http::require_login))
    }

    /// Gives `provider` every RPC whose name starts with `prefix`. The longest prefix wins.
    pub fn provide(&self, prefix: &str, provider: Arc<dyn Provider>) {
        self.state.with_broker(|broker, _| broker.topics.rpc.in_process.insert(prefix, provider));
    }

    /// The counters as they stand.
    pub fn stats(&self) -> Stats {
        let stats = self.state.with_broker(|broker, _| broker.stats());
        Stats { connections: self.state.admission.open(), ..stats }
    }

    /// Closes every connection, then commits the records that have changed.
    pub async fn shutdown(&self) {
        let state = &self.state;
        state.with_broker(|broker, _| broker.shut_down());
        state.closing.cancel();
        state.admission.close().await;
        state.stop.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

async fn keep_time(hub: Arc<HubState>) {
    loop {
        tokio::time::sleep(TIMER_RESOLUTION).await;
        hub.with_broker(|broker, out| broker.handle_timeout(now(), out));
        for _ in 0..LISTEN_TURNS_PER_TICK {
            if !hub.with_broker(|broker, out| broker.topics.handle_listen_timeouts(now(), out)) {
                break;
            }
            tokio::task::yield_now().await;
        }
        hub.memory.slow_readers.close_stalled(now());
    }
}
