//! Start-up and shutdown, which are the same for all roles.

use std::fs::File;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use clap::ValueEnum;
use tickseal_edge::tls::{Identity, TlsConfig};
use tickseal_edge::web_root::WebRoot;
use tickseal_edge::{Edge, Handler, HandlerConfig, Https, Listener};
use tickseal_tasks::Supervisor;
use tokio::time::sleep;

use crate::banner::banner;
use crate::config::{Config, Role};
use crate::context::{Context, Reloads};
use crate::data::DataDir;
use crate::data::secrets::OPERATOR_TOKEN;
use crate::parts::Parts;
use crate::routes;
use crate::status::Status;
use crate::topology::{Storage, Topology};

/// How long the shutdown may go on once a task has failed, since a part may be waiting for that task.
const SHUTDOWN_TIMEOUT_AFTER_FAILURE: Duration = Duration::from_secs(20);

/// A running server. Dropping it stops its tasks abruptly; [`Server::run_until`] stops it in order.
pub struct Server {
    context: Context,
    status: Arc<Status>,
    handler: Handler,
    edge: Edge,
    banner: String,
    _data_lock: File,
}

impl Server {
    /// Starts the parts of the configured role, and begins to accept connections.
    pub async fn start(mut config: Config) -> Result<Self> {
        let data = DataDir::open(config.data_dir.clone())?;
        let context = Context {
            listen: config.listen_address(),
            public_ip: config.public_ip,
            web_root: open_web_root(&config, &data)?,
            data,
            rate_limits: !config.no_rate_limits,
            reloads: Reloads::default(),
            supervisor: Supervisor::default(),
        };
        let data_lock = context.data.lock()?;
        if config.role == Role::Verifier {
            config.tls = TlsConfig::default();
        }
        let bind = |port, flag| Listener::bind(SocketAddr::new(context.listen, port), flag);
        let default_port = if config.tls.domain().is_some() { 80 } else { 8080 };
        let http = bind(config.http_port.unwrap_or(default_port), "--http-port")?;
        let https = config.tls.https_port().map(|port| bind(port, "--https-port")).transpose()?;

        let storage = Storage::open(&config, &context.data).await?;
        let https_port = https.as_ref().map(Listener::port);
        let identity =
            Identity::load(config.tls.clone(), https_port, storage.secrets.clone()).await?;
        let topology = Topology::open(&storage, &config, &context).await?;
        let parts = Parts::start(&config, &context, &topology, &identity).await?;
        let status = Arc::new(Status::new(parts, topology, context.supervisor.clone()));
        let operator_token = match config.operator_token.take() {
            Some(token) => token,
            None => storage.secrets.token(OPERATOR_TOKEN).await?,
        };
        let router = routes::router(&config, &context, &status, &operator_token);

        // Nothing below can fail, so a failed start prints only its error and orders no certificate.
        let (parts, supervisor) = (&status.parts, &context.supervisor);
        if let Some(matches) = &parts.matches {
            matches.add_bundles().await;
        }
        let banner = banner(&config, &context, &identity, parts, http.port(), &storage.location);
        let role = config.role.to_possible_value().expect("every role has a name");
        let reported = status.clone();
        let figures = Box::new(move || reported.figures());
        status.topology.nodes().report(role.get_name(), figures, supervisor);
        let https = https.zip(identity.certificate.clone()).zip(parts.relay.as_ref());
        let https = https.map(|((listener, certificate), relay)| {
            Https::new(listener, certificate, relay.handoff(), routes::probes(&status))
        });
        let handler = Handler::new(
            router,
            HandlerConfig {
                trusted_proxies: config.trusted_proxy,
                rate_limits: context.rate_limits,
                upload_path: routes::UPLOAD_PATH,
            },
        );
        let edge = Edge::start(http, https, &handler, supervisor);
        if let Some(relay) = &parts.relay {
            relay.follow_public_address(supervisor);
        }
        identity.keep_fresh(supervisor);
        Ok(Self { context, status, handler, edge, banner, _data_lock: data_lock })
    }

    /// A few lines that tell the operator where the server can be reached.
    pub fn banner(&self) -> &str {
        &self.banner
    }

    /// All routes, to call without a socket. They answer as if the requests came from `peer`.
    pub fn router(&self, peer: SocketAddr) -> Router {
        self.handler.in_process(peer)
    }

    /// The owner of the server's long-lived tasks.
    pub fn supervisor(&self) -> &Supervisor {
        &self.context.supervisor
    }

    /// Has the users, the permissions and the JWT keys read again.
    pub fn reload(&self) {
        self.context.reloads.request();
    }

    /// Refuses new rooms, matches and allocations, and returns once the running matches have ended.
    pub async fn drain(&self) {
        self.status.parts.drain(&self.status.topology).await;
    }

    /// Serves until `stop` returns or a task fails, and then shuts down. A failed task is an error.
    pub async fn run_until(self, stop: impl AsyncFnOnce(&Self)) -> Result<()> {
        let supervisor = self.supervisor();
        let serve = async {
            tokio::select! {
                () = stop(&self) => {}
                failure = supervisor.failed() => tracing::error!("stopping, since {failure}"),
            }
            self.edge.stop().await;
        };
        tokio::select! {
            () = serve => {}
            // Without the shutdown, which would write to what has become another server's database.
            error = self.status.topology.evicted() => return Err(error),
        }
        let shutdown = async {
            self.status.parts.shutdown().await;
            self.status.topology.close(&self.context).await;
            tracing::info!("stopped");
        };
        let give_up = async {
            supervisor.failed().await;
            sleep(SHUTDOWN_TIMEOUT_AFTER_FAILURE).await;
        };
        tokio::select! {
            () = shutdown => {}
            () = give_up => tracing::warn!("the shutdown is taking too long, and is cut short"),
        }
        supervisor.failure().map_or(Ok(()), |failure| Err(failure.into()))
    }
}

/// It never gives out the data folder, or a file that a setting names.
fn open_web_root(config: &Config, data: &DataDir) -> Result<Option<Arc<WebRoot>>> {
    let private = [&config.private_files[..], &[data.path().to_owned()]].concat();
    let folder = config.hosting.web_root.clone().filter(|_| config.role == Role::All);
    folder.map(|folder| WebRoot::open(folder, &private).map(Arc::new)).transpose()
}
