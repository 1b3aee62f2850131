//! What a server runs on. It is decided here, once, and each part is handed its side of it.
//!
//! | Topology | Settings | Data and secrets | Other nodes |
//! |---|---|---|---|
//! | `Sqlite` | none | the data folder | none |
//! | `Postgres` | `--database-url` | PostgreSQL | none, but verifiers may share the queue |
//! | `Cluster` | both URLs | PostgreSQL | through Redis |
//! | `RelayNode` | `--role relay --redis-url` | secrets in the data folder, no database | through Redis |

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use tickseal_cluster::Cluster;
use tickseal_live::{Live, RunsOn};
use tickseal_replays::Keys;
use tickseal_rooms::RoomStorage;
use tickseal_store::{ClusterStore, Store};

use crate::config::relay::RelayConfig;
use crate::config::{Config, Role};
use crate::context::Context;
use crate::data::DataDir;
use crate::data::secrets::{DatabaseSecrets, FolderSecrets, Secrets, TURN_SECRET};
use crate::monitor::nodes::{NodeList, SingleNode};
use crate::relay::{
    Account, Budget, RelayBackend, RelayDirectory, RelayService, RemoteBudget, SingleRelay,
    answer_traffic_reports, today,
};

/// A node of a cluster drains for at least this long, so that a load balancer notices in time.
const MIN_DRAIN: Duration = Duration::from_secs(3);

/// The database and the secrets. They are opened before the [`Topology`], so that a server whose
/// certificate is unusable fails before it joins a cluster or takes the database's lock.
pub(crate) struct Storage {
    /// Absent on a relay node.
    store: Option<Store>,
    /// Where tokens and certificates are kept.
    pub(crate) secrets: Arc<dyn Secrets>,
    /// The data folder or the database, for the operator to read.
    pub(crate) location: String,
}

impl Storage {
    pub(crate) async fn open(config: &Config, data: &DataDir) -> Result<Self> {
        let store = match (config.role, &config.database_url) {
            (Role::Relay, _) => {
                check_relay_node(config)?;
                None
            }
            (Role::Verifier, None) => {
                bail!("--role verifier needs --database-url: the queue is in PostgreSQL")
            }
            (Role::All, None) => Some(data.use_sqlite().await?),
            (_, Some(url)) => {
                let store = data.use_postgres(url).await?;
                let secrets =
                    Arc::new(DatabaseSecrets { store: store.clone(), data: data.clone() });
                return Ok(Self { store: Some(store), secrets, location: url.to_string() });
            }
        };
        let secrets = Arc::new(FolderSecrets(data.clone()));
        Ok(Self { store, secrets, location: data.path().display().to_string() })
    }
}

pub(crate) struct Topology {
    kind: Kind,
    secrets: Arc<dyn Secrets>,
}

enum Kind {
    Sqlite(Store),
    Postgres(Store),
    /// `tables` are those that only a cluster has: leases, rooms and traffic reports.
    Cluster {
        store: Store,
        tables: ClusterStore,
        cluster: Cluster,
    },
    RelayNode(Cluster),
}

impl Topology {
    /// Joins the cluster if the settings name one, and refuses combinations that cannot work.
    pub(crate) async fn open(
        storage: &Storage,
        config: &Config,
        context: &Context,
    ) -> Result<Self> {
        let cluster = join_cluster(config, context).await?;
        let kind = match (storage.store.clone(), &config.database_url) {
            (None, _) => Kind::RelayNode(cluster.context(
                "--role relay needs --redis-url: that is how the other nodes learn of it",
            )?),
            (Some(_), None) if cluster.is_some() => {
                bail!(
                    "--redis-url needs --database-url: the nodes of a cluster share their records"
                )
            }
            (Some(store), None) => Kind::Sqlite(store),
            (Some(store), Some(url)) => {
                // A verifier takes no lock and has no hub, so it can run beside a single server or
                // a cluster.
                if config.role == Role::All {
                    ensure!(
                        store.lock_as_server(cluster.is_none(), &context.supervisor).await?,
                        "another server is running on {url}: stop it, or give each the same \
                         --redis-url"
                    );
                    ensure!(
                        cluster.is_none() || config.hub.memory_records.is_empty(),
                        "--memory-records does not work with --redis-url, since nodes share \
                         records through the database: give those records a --record-lifetime"
                    );
                }
                match cluster.zip(store.cluster()) {
                    Some((cluster, tables)) => Kind::Cluster { store, tables, cluster },
                    None => Kind::Postgres(store),
                }
            }
        };
        Ok(Self { kind, secrets: storage.secrets.clone() })
    }

    pub(crate) fn store(&self) -> Result<&Store> {
        match &self.kind {
            Kind::Sqlite(store) | Kind::Postgres(store) | Kind::Cluster { store, .. } => Ok(store),
            Kind::RelayNode(_) => bail!("a relay node has no database"),
        }
    }

    fn cluster(&self) -> Option<&Cluster> {
        match &self.kind {
            Kind::Sqlite(_) | Kind::Postgres(_) => None,
            Kind::Cluster { cluster, .. } | Kind::RelayNode(cluster) => Some(cluster),
        }
    }

    pub(crate) async fn keys(&self, data: &DataDir) -> Result<Arc<Keys>> {
        if let Kind::Sqlite(store) = &self.kind {
            return data.sqlite_keys(store).await;
        }
        let keys = Keys::open(self.store()?.clone(), rand::random()).await;
        keys.context("cannot read the signing keys")
    }

    /// The other hubs that records, events and RPCs are shared with.
    pub(crate) fn hub_cluster(&self) -> Option<Cluster> {
        self.cluster().cloned()
    }

    /// Where rooms are kept.
    pub(crate) fn room_storage(&self) -> RoomStorage {
        match &self.kind {
            Kind::Cluster { tables, cluster, .. } => {
                RoomStorage::Cluster(cluster.clone(), Arc::new(tables.clone()))
            }
            Kind::Sqlite(_) | Kind::Postgres(_) | Kind::RelayNode(_) => RoomStorage::Memory,
        }
    }

    /// Where live matches run.
    pub(crate) fn matches_run_on(&self) -> RunsOn {
        match &self.kind {
            Kind::Cluster { tables, cluster, .. } => {
                RunsOn::Cluster(cluster.clone(), tables.clone())
            }
            Kind::Sqlite(_) | Kind::Postgres(_) | Kind::RelayNode(_) => RunsOn::SingleServer,
        }
    }

    /// Where the relay gets its secret, counts its traffic and finds other relays.
    pub(crate) async fn relay(
        &self,
        config: &RelayConfig,
        context: &Context,
    ) -> Result<RelayBackend> {
        let mut secrets = config.turn_secret.clone();
        if secrets.is_empty() {
            secrets.push(self.secrets.token(TURN_SECRET).await?);
        }
        let monthly = if context.rate_limits { config.monthly_traffic.get() } else { u64::MAX };
        let budget = async |store: &Store| {
            let budget = Budget::open(store.clone(), monthly, today()).await;
            budget.context("cannot read this month's relay traffic from the database")
        };
        let (account, directory): (_, Box<dyn RelayDirectory>) = match &self.kind {
            Kind::Sqlite(store) | Kind::Postgres(store) => {
                (Account::Local(budget(store).await?), Box::new(SingleRelay))
            }
            Kind::Cluster { store, tables, cluster } => {
                let account = Account::Shared(budget(store).await?);
                answer_traffic_reports(
                    cluster,
                    store.clone(),
                    tables.clone(),
                    monthly,
                    &context.supervisor,
                );
                (account, Box::new(cluster.clone()))
            }
            Kind::RelayNode(cluster) => {
                (Account::Remote(RemoteBudget::new(cluster)), Box::new(cluster.clone()))
            }
        };
        Ok(RelayBackend { secrets, account, directory })
    }

    /// Where the node reports its figures, and finds those of the others.
    pub(crate) fn nodes(&self) -> &dyn NodeList {
        match self.cluster() {
            Some(cluster) => cluster,
            None => &SingleNode,
        }
    }

    /// The service that this node cannot work without and has lost, if there is one. It costs no
    /// query. `live` is absent on a verifier.
    pub(crate) fn lost_service(&self, live: Option<&Live>) -> Option<&'static str> {
        let redis = |cluster: &Cluster| (!cluster.is_up()).then_some("Redis");
        match (&self.kind, live) {
            (Kind::Sqlite(_), _) => None,
            (Kind::RelayNode(cluster), _) => redis(cluster),
            // A node of a cluster can start matches for as long as it has its lease.
            (Kind::Cluster { .. }, Some(live)) if !live.has_lease() => Some("PostgreSQL"),
            (Kind::Cluster { cluster, .. }, Some(_)) => redis(cluster),
            (Kind::Postgres(store) | Kind::Cluster { store, .. }, _) => {
                store.is_unreachable().then_some("PostgreSQL")
            }
        }
    }

    /// While the node drains, waits until those who can use another node do so. The relay of a
    /// cluster also serves players whose matches run on other nodes.
    pub(crate) async fn clients_moved(&self, relay: &RelayService) {
        match self.kind {
            Kind::Sqlite(_) | Kind::Postgres(_) => {}
            Kind::Cluster { .. } => _ = tokio::join!(tokio::time::sleep(MIN_DRAIN), relay.idle()),
            Kind::RelayNode(_) => relay.idle().await,
        }
    }

    /// Returns if another server has taken over the database.
    pub(crate) async fn evicted(&self) -> anyhow::Error {
        match self.store() {
            Ok(store) => store.evicted().await,
            Err(_) => pending().await,
        }
        anyhow!(
            "stopping, since this server lost its lock on the database and another server took \
             it: run only one, or give each the same --redis-url"
        )
    }

    /// Leaves the cluster, stops the remaining tasks, and closes the database.
    pub(crate) async fn close(&self, context: &Context) {
        if let Some(cluster) = self.cluster() {
            cluster.leave().await;
        }
        context.supervisor.stop();
        if let Ok(store) = self.store() {
            store.close().await;
        }
    }
}

async fn join_cluster(config: &Config, context: &Context) -> Result<Option<Cluster>> {
    let Some(url) = &config.redis_url else { return Ok(None) };
    let cluster = Cluster::connect(url.trim(), &context.supervisor).await.context("--redis-url")?;
    tracing::info!(node = %cluster.id(), "joined the cluster");
    Ok(Some(cluster))
}

/// A relay node has no `/v1/ice` to learn its host from, and no database to read the secret from.
fn check_relay_node(Config { tls, public_ip, relay, .. }: &Config) -> Result<()> {
    ensure!(
        tls.domain().is_some() || public_ip.is_some() || relay.turn_host.is_some(),
        "--role relay needs --public-ip or --domain, or else --turn-host: that is where /v1/ice sends players"
    );
    ensure!(
        !relay.turn_secret.is_empty(),
        "--role relay needs --turn-secret: give that of the other nodes, which is turn-secret in \
         their data folders unless they were given one"
    );
    Ok(())
}
