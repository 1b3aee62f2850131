//! The running hub: the broker behind its lock, and the tasks around it.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::routing::get;
use parking_lot::Mutex;
use tickseal_store::Store;
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::broker::Broker;
use crate::config::{Config, TIMER_RESOLUTION};
use crate::local::LocalClient;
use crate::outbox::Post;
use crate::provider::Provider;
use crate::{socket, storage};

/// A deepstream server. Clones are handles on the same one.
#[derive(Clone)]
pub struct Hub(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Store,
    broker: Mutex<Broker>,
    /// Set once the broker knows how much the database holds.
    pub(crate) measured: OnceCell<()>,
    pub(crate) commit_awaited: Notify,
    pub(crate) sockets: TaskTracker,
    background: TaskTracker,
    /// Cancelled after the last socket has closed, so that the last commit misses nothing.
    pub(crate) stop: CancellationToken,
}

impl Hub {
    /// Starts a hub on the current tokio runtime. It runs until [`Hub::shutdown`].
    pub fn start(store: Store, config: Config) -> Self {
        let shared = Arc::new(Shared {
            config,
            store,
            broker: Mutex::new(Broker::new(config)),
            measured: OnceCell::new(),
            commit_awaited: Notify::new(),
            sockets: TaskTracker::new(),
            background: TaskTracker::new(),
            stop: CancellationToken::new(),
        });
        shared.background.spawn(storage::keep_committing(shared.clone()));
        shared.background.spawn(keep_time(shared.clone()));
        Self(shared)
    }

    /// The routes `/deepstream` and `/health-check`.
    ///
    /// The hub takes the socket back after the upgrade. So serve these with hyper's `http1`
    /// connection, `with_upgrades`, on a `TokioIo<TcpStream>`, and give each request a
    /// `ConnectInfo<SocketAddr>`.
    pub fn router(&self) -> Router {
        Router::new()
            .route("/deepstream", get(socket::upgrade))
            .route("/health-check", get(async || ()))
            .with_state(self.0.clone())
    }

    /// Gives `provider` every RPC whose name starts with `prefix`. The longest prefix wins.
    pub fn provide(&self, prefix: &str, provider: Arc<dyn Provider>) {
        self.0.with_broker(|broker, _| broker.rpc.in_process.insert(prefix, provider));
    }

    /// Logs in as `username` without a socket, as if from `address`.
    pub async fn local_client(&self, username: &str, address: IpAddr) -> LocalClient {
        LocalClient::log_in(self.0.clone(), username, address).await
    }

    /// Closes every connection, then commits the records that have changed.
    pub async fn shutdown(&self) {
        let shared = &self.0;
        shared.with_broker(|broker, _| broker.shut_down());
        shared.sockets.close();
        shared.sockets.wait().await;
        shared.stop.cancel();
        shared.background.close();
        shared.background.wait().await;
    }
}

impl Shared {
    /// Runs `work` under the lock, and writes out what it sent after releasing that.
    pub(crate) fn with_broker<T>(&self, work: impl FnOnce(&mut Broker, &mut Post) -> T) -> T {
        let mut post = Post::default();
        let mut broker = self.broker.lock();
        let was_awaited = broker.records.is_commit_awaited();
        let result = work(&mut broker, &mut post);
        let is_awaited = broker.records.is_commit_awaited();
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
    }
}
