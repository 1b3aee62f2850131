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
use tickseal_store::{ClusterStore, DatabaseUrl, Store};

use crate::config::relay::RelayConfig;
use crate::config::{Config, Role};
use crate::context::Context;
use crate::data::DataDir;
use crate::data::secrets::{DatabaseSecrets, FolderSecrets, Secrets, TURN_SECRET};
use crate::monitor::nodes::{NodeList, SingleNode};
use crate::readiness::Condition;
use crate::relay::{
    Account, Budget, RelayBackend, RelayDirectory, RelayService, RemoteBudget, SingleRelay,
    answer_traffic_reports, today,
};

/// A node of a cluster drains for at least this long, so that a load balancer notices in time.
const MIN_DRAIN: Duration = Duration::from_secs(3);

pub(crate) struct Topology {
    kind: Kind,
    data: DataDir,
    /// The data folder or the database, for the operator to read.
    pub(crate) data_location: String,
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
    /// Connects to what the settings name, and refuses combinations that cannot work.
    pub(crate) async fn open(config: &Config, context: &Context) -> Result<Self> {
        let data = context.data.clone();
        let database_url = config.database_url.as_ref().filter(|_| config.role != Role::Relay);
        let kind = match (config.role, database_url) {
            (Role::Relay, _) => {
                check_relay_node(config)?;
                let needs_url =
                    "--role relay needs --redis-url: that is how the other nodes learn of it";
                Kind::RelayNode(join_cluster(config, context).await?.context(needs_url)?)
            }
            (Role::Verifier, None) => {
                bail!("--role verifier needs --database-url: the queue is in PostgreSQL")
            }
            (Role::All, None) => {
                let store = data.use_sqlite().await?;
                ensure!(
                    join_cluster(config, context).await?.is_none(),
                    "--redis-url needs --database-url: the nodes of a cluster share their records"
                );
                Kind::Sqlite(store)
            }
            (_, Some(url)) => open_postgres(url, config, context).await?,
        };
        let data_location =
            database_url.map_or_else(|| data.path().display().to_string(), ToString::to_string);
        Ok(Self { kind, data, data_location })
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

    /// Where tokens and certificates are kept.
    pub(crate) fn secrets(&self) -> Arc<dyn Secrets> {
        let data = self.data.clone();
        match &self.kind {
            Kind::Sqlite(_) | Kind::RelayNode(_) => Arc::new(FolderSecrets(data)),
            Kind::Postgres(store) | Kind::Cluster { store, .. } => {
                Arc::new(DatabaseSecrets { store: store.clone(), data })
            }
        }
    }

    pub(crate) async fn keys(&self) -> Result<Arc<Keys>> {
        if let Kind::Sqlite(store) = &self.kind {
            return self.data.sqlite_keys(store).await;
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
            secrets.push(self.secrets().token(TURN_SECRET).await?);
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
    pub(crate) fn nodes(&self) -> Arc<dyn NodeList> {
        match self.cluster() {
            Some(cluster) => Arc::new(cluster.clone()),
            None => Arc::new(SingleNode),
        }
    }

    /// The outages during which this node is not ready. `live` is absent on a verifier.
    pub(crate) fn outages(&self, live: Option<Arc<Live>>) -> Vec<Condition> {
        const NO_POSTGRES: &str = "without PostgreSQL";
        let redis = |cluster: Cluster| Condition::new("without Redis", move || !cluster.is_up());
        match (&self.kind, live) {
            (Kind::Sqlite(_), _) => Vec::new(),
            (Kind::RelayNode(cluster), _) => vec![redis(cluster.clone())],
            // A node of a cluster can start matches for as long as it has its lease.
            (Kind::Cluster { cluster, .. }, Some(live)) => {
                vec![Condition::new(NO_POSTGRES, move || !live.has_lease()), redis(cluster.clone())]
            }
            (Kind::Postgres(store) | Kind::Cluster { store, .. }, _) => {
                let store = store.clone();
                vec![Condition::new(NO_POSTGRES, move || store.is_unreachable())]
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

async fn open_postgres(url: &DatabaseUrl, config: &Config, context: &Context) -> Result<Kind> {
    let store = context.data.use_postgres(url).await?;
    let cluster = join_cluster(config, context).await?;
    // A verifier takes no lock and has no hub, so it can run beside a single server or a cluster.
    if config.role == Role::All {
        ensure!(
            store.lock_as_server(cluster.is_none(), &context.supervisor).await?,
            "another server is running on {url}: stop it, or give each the same --redis-url"
        );
        ensure!(
            cluster.is_none() || config.hub.memory_records.is_empty(),
            "--memory-records does not work with --redis-url, since nodes share records through \
             the database: give those records a --record-lifetime"
        );
    }
    Ok(match cluster.zip(store.cluster()) {
        Some((cluster, tables)) => Kind::Cluster { store, tables, cluster },
        None => Kind::Postgres(store),
    })
}

async fn join_cluster(config: &Config, context: &Context) -> Result<Option<Cluster>> {
    let Some(url) = &config.cluster.redis_url else { return Ok(None) };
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
