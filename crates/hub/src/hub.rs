//! The running hub: the broker behind its lock, and the tasks around it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use parking_lot::Mutex;
use tickseal_cluster::Cluster;
use tickseal_limits::{Rate, RateLimit};
use tickseal_store::Store;
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::admission::Admission;
use crate::broker::Broker;
use crate::config::Config;
use crate::limits::{LISTEN_TURNS_PER_TICK, Limits, MESSAGE_BURST, TIMER_RESOLUTION};
use crate::local::LocalClient;
use crate::login::Doorkeeper;
use crate::matchbox::Matchbox;
use crate::memory::Memory;
use crate::outbox::Post;
use crate::peers::{self, Peers};
use crate::permissions::Permissions;
use crate::provider::Provider;
use crate::topics::Topics;
use crate::{connection, http, matchbox, records, storage};

/// A deepstream server. Clones are handles on the same one.
#[derive(Clone)]
pub struct Hub(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) limits: Limits,
    pub(crate) store: Store,
    pub(crate) permissions: Option<Arc<Permissions>>,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) login: Doorkeeper,
    pub(crate) admission: Admission,
    pub(crate) memory: Arc<Memory>,
    pub(crate) http_rate: RateLimit,
    pub(crate) matchbox: Matchbox,
    broker: Mutex<Broker>,
    /// Set once the broker knows how much the database holds.
    pub(crate) measured: OnceCell<()>,
    pub(crate) commit_awaited: Notify,
    background: TaskTracker,
    /// Cancelled when the shutdown begins.
    pub(crate) closing: CancellationToken,
    /// Cancelled after the last connection has closed, so that the last commit misses nothing.
    pub(crate) stop: CancellationToken,
}

impl Hub {
    /// Starts a hub on the current tokio runtime. It runs until [`Hub::shutdown`].
    pub fn start(store: Store, config: Config) -> Self {
        let Config { limits, login, permissions, retention, requestor, listener_order, cluster } =
            config;
        let (port, letters) = cluster.as_ref().map(|cluster| cluster.port("hub")).unzip();
        let (rooms, notes) = cluster.as_ref().map(|cluster| cluster.port("matchbox")).unzip();
        let (permissions, peers) = (permissions.map(Arc::new), port.map(|port| Peers { port }));
        let mut topics =
            Topics::new(limits, permissions.clone(), retention.clone(), requestor, peers);
        topics.set_listener_order(listener_order);
        let interval = Duration::from_secs(1) / limits.messages_per_second.max(1);
        let shared = Arc::new(Shared {
            limits,
            store,
            permissions,
            cluster,
            login: Doorkeeper::new(login, &limits),
            admission: Admission::new(limits),
            memory: Memory::new(limits),
            http_rate: RateLimit::new(Some(Rate { interval, burst: MESSAGE_BURST })),
            matchbox: Matchbox::new(rooms),
            broker: Mutex::new(Broker::new(topics, limits)),
            measured: OnceCell::new(),
            commit_awaited: Notify::new(),
            background: TaskTracker::new(),
            closing: CancellationToken::new(),
            stop: CancellationToken::new(),
        });
        if let (Some(letters), Some(notes)) = (letters, notes) {
            shared.background.spawn(records::keep_serving(shared.clone(), retention));
            shared.background.spawn(peers::keep_receiving(shared.clone(), letters));
            shared.background.spawn(matchbox::keep_receiving(shared.clone(), notes));
        } else {
            shared.background.spawn(storage::keep_committing(shared.clone(), retention));
        }
        shared.background.spawn(keep_time(shared.clone()));
        Self(shared)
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
            .route_layer(from_fn_with_state(self.0.clone(), http::take_turns))
            .route("/deepstream", get(connection::upgrade))
            .route("/v1/matchbox", get(matchbox::upgrade))
            .route("/v1/matchbox/", get(matchbox::upgrade))
            .route("/v1/matchbox/{room}", get(matchbox::upgrade))
            .with_state(self.0.clone())
    }

    /// Makes `routes` need a login that is not a guest's: a `Bearer` token, or a `Basic` name and
    /// password, in the `Authorization` header.
    pub fn require_login(&self, routes: Router) -> Router {
        routes.route_layer(from_fn_with_state(self.0.clone(), http::require_login))
    }

    /// Gives `provider` every RPC whose name starts with `prefix`. The longest prefix wins.
    pub fn provide(&self, prefix: &str, provider: Arc<dyn Provider>) {
        self.0.with_broker(|broker, _| broker.topics.rpc.in_process.insert(prefix, provider));
    }

    /// Connects without a socket, as if from `address` and after an open login as `username`.
    pub async fn local_client(&self, username: &str, address: IpAddr) -> LocalClient {
        LocalClient::log_in(self.0.clone(), username, address).await
    }

    /// Closes every connection, then commits the records that have changed.
    pub async fn shutdown(&self) {
        let shared = &self.0;
        shared.with_broker(|broker, _| broker.shut_down());
        shared.closing.cancel();
        shared.admission.close().await;
        shared.stop.cancel();
        shared.background.close();
        shared.background.wait().await;
    }
}

impl Shared {
    /// Waits until Redis has what was sent to it. If it is away, what matters follows the gap.
    pub(crate) async fn flush(&self) {
        if let Some(cluster) = &self.cluster {
            _ = cluster.flush().await;
        }
    }

    /// Runs `work` under the lock, and writes out what it sent after releasing that.
    pub(crate) fn with_broker<T>(&self, work: impl FnOnce(&mut Broker, &mut Post) -> T) -> T {
        let mut post = Post::default();
        let mut broker = self.broker.lock();
        let was_awaited = broker.topics.records.is_commit_awaited();
        let result = work(&mut broker, &mut post);
        let is_awaited = broker.topics.records.is_commit_awaited();
        drop(broker);
        if is_awaited && !was_awaited {
            self.commit_awaited.notify_one();
        }
        result
    }
}

/// Read through tokio, so that a test can pause it.
pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

async fn keep_time(shared: Arc<Shared>) {
    while shared.stop.run_until_cancelled(tokio::time::sleep(TIMER_RESOLUTION)).await.is_some() {
        shared.with_broker(|broker, post| broker.handle_timeout(now(), post));
        for _ in 0..LISTEN_TURNS_PER_TICK {
            if !shared.with_broker(|broker, post| broker.topics.handle_listen_timeouts(now(), post))
            {
                break;
            }
            tokio::task::yield_now().await;
        }
        shared.memory.slow_readers.close_stalled(now());
    }
}
