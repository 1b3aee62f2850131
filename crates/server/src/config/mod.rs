//! `tickseal serve`: starts every part, and stops them in order.

mod client_address;
mod cluster;
mod context;
pub(crate) mod data_dir;
pub(crate) mod embedded;
mod error;
mod http;
mod https;
mod listener;
mod log;
mod open_files;
mod operator;
mod origins;
mod readiness;
mod relay_only;
mod reload;
mod sdk;
mod secrets;
mod stop;
mod verifier;
mod visitors;
mod web;
mod web_root;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::http::HeaderValue;
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use ipnet::IpNet;
use tickseal_store::DatabaseUrl;
use tower_http::set_header::SetResponseHeaderLayer;

pub(crate) use self::context::{Context, advertised_ip};
pub(crate) use self::data_dir::{DATABASE, DataDir};
pub(crate) use self::error::ApiError;
use self::https::Https;
use self::listener::Listener;
pub(crate) use self::operator::Operator;
pub(crate) use self::readiness::Readiness;
pub(crate) use self::reload::Reloads;
pub(crate) use self::secrets::Secrets;
use crate::settings::Settings;
use crate::{hub, matches, monitor, relay, tls};

#[derive(clap::Args)]
#[command(after_help = "Every flag is also a variable, such as TICKSEAL_HTTP_PORT, and a key in \
                        the file given by --config, such as http-port.")]
pub(crate) struct Args {
    /// A TOML file of settings. Flags and variables outrank it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The address to listen on [default: 127.0.0.1, or every interface with --public-ip or
    /// --domain]
    #[arg(long, value_name = "IP")]
    listen: Option<IpAddr>,

    /// The address at which players reach this server [default: the domain's, else the interface's]
    #[arg(long, value_name = "IP")]
    public_ip: Option<IpAddr>,

    /// The TCP port of the demo, the hub and the API. With HTTPS it only redirects. 0 picks a
    /// free one [default: 8080, or 80 with --domain]
    #[arg(long, value_name = "PORT")]
    http_port: Option<u16>,

    /// The folder for the database and the secrets
    #[arg(long, value_name = "DIR", default_value = data_dir::DEFAULT_PATH)]
    data_dir: PathBuf,

    /// A PostgreSQL database to use instead, which several servers can share, as
    /// postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, value_name = "SECRET_URL")]
    database_url: Option<DatabaseUrl>,

    /// What this node does. A relay only relays, and a verifier only works off the queue in
    /// PostgreSQL
    #[arg(long, value_name = "ROLE", default_value = "all")]
    role: Role,

    /// A site whose pages may use this server, such as https://game.example or
    /// https://*.itch.zone, or * for all
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', value_parser = origins::Pattern::parse)]
    allow_origin: Vec<origins::Pattern>,

    /// A proxy whose X-Forwarded-For header is believed, as an address or a range
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    trusted_proxy: Vec<IpNet>,

    /// Lift rates, quotas and counts, for load tests. Sizes and the peer filter stay
    #[arg(long)]
    no_rate_limits: bool,

    /// Opens /admin, /metrics and the operator's other routes
    /// [default: operator-token in the data folder]
    #[arg(long, value_name = "TOKEN", value_parser = operator::parse_token)]
    operator_token: Option<String>,

    /// How long matches may go on after SIGTERM. 0s stops at once, as Ctrl+C does
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = humantime::parse_duration)]
    drain_timeout: Duration,

    #[command(flatten)]
    log: log::Args,

    #[command(flatten, next_help_heading = "Cluster")]
    cluster: cluster::Args,

    #[command(flatten, next_help_heading = "HTTPS")]
    tls: tls::Args,

    #[command(flatten, next_help_heading = "Hosting")]
    web: web::Args,

    #[command(flatten, next_help_heading = "Relay")]
    relay: relay::Args,

    #[command(flatten, next_help_heading = "Hub")]
    hub: hub::Args,

    #[command(flatten, next_help_heading = "Rooms, matches and replays")]
    matches: matches::Args,

    #[arg(skip)]
    pub(crate) settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Role {
    All,
    Relay,
    Verifier,
}

impl Args {
    fn listen_address(&self) -> IpAddr {
        self.listen.unwrap_or(match self.public_ip {
            None if self.tls.domain().is_some() => Ipv4Addr::UNSPECIFIED.into(),
            None => Ipv4Addr::LOCALHOST.into(),
            Some(IpAddr::V4(_)) => Ipv4Addr::UNSPECIFIED.into(),
            Some(IpAddr::V6(_)) => std::net::Ipv6Addr::UNSPECIFIED.into(),
        })
    }
}

/// A range in CIDR notation, or one address.
pub(crate) fn parse_range(text: &str) -> Result<IpNet, &'static str> {
    let single = || text.parse::<IpAddr>().map(IpNet::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "expected an address, or a range such as 10.0.0.0/8")
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let log = args.log;
    log.start();
    args.settings.warnings().for_each(|warning| tracing::warn!("{warning}"));
    open_files::raise_limit();
    listener::claim_low_ports();
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let served = runtime.block_on(serve(args));
    // A replay that is being verified is simply verified again at the next start.
    runtime.shutdown_background();
    match served {
        Err(error) if log.is_json() => {
            tracing::error!("{error:#}");
            Ok(ExitCode::FAILURE)
        }
        served => served.map(|()| ExitCode::SUCCESS),
    }
}

async fn serve(args: Args) -> Result<()> {
    let signals = stop::Signals::listen().context("cannot listen for signals")?;
    let reloads =
        Reloads::listen(args.settings.files_read_once()).context("cannot listen for signals")?;
    let data = DataDir::open(args.data_dir.clone())?;
    let _lock = data.lock()?;
    match args.role {
        Role::All => {}
        Role::Relay => return relay_only::serve(args, signals, &data).await,
        Role::Verifier => return verifier::serve(args, signals, &data).await,
    }
    let has_domain = args.tls.domain().is_some();
    let listen = args.listen_address();
    let bind = |port, flag| Listener::bind(SocketAddr::new(listen, port), flag);
    let http = bind(args.http_port.unwrap_or(if has_domain { 80 } else { 8080 }), "--http-port")?;
    let https = args.tls.https_port().map(|port| bind(port, "--https-port")).transpose()?;
    let store = data.database_of_server(args.database_url.as_ref()).await?;
    let secrets = Secrets::new(&data, Some(&store));
    let identity = tls::Identity::load(args.tls, https.as_ref().map(|l| l.port), &secrets).await?;
    let context = Context {
        listen,
        public_ip: args.public_ip,
        secrets,
        store,
        cluster: args.cluster.connect().await?,
        data,
        rate_limits: !args.no_rate_limits,
        origins: origins::Origins::new(args.allow_origin),
        reloads,
    };

    if let Some(url) = &args.database_url {
        anyhow::ensure!(
            context.store.occupy(context.cluster.is_none()).await?,
            "another server is running on {url}: stop it, or give each the same --redis-url"
        );
    }

    let relay = relay::start(args.relay, &context, &identity).await?;
    let hub = hub::start(args.hub, &context).await?;
    let matches = matches::start(args.matches, &context, hub.hub()).await?;
    let nosniff = HeaderValue::from_static("nosniff");
    let routes = matches.router().merge(hub.router()).merge(hub.guard_ice(relay.router()));
    let readiness = Readiness::new(relay.monitor.clone(), matches.live.clone(), &context);
    let routes = routes.merge(sdk::router()).merge(readiness.router());
    let cluster = context.cluster.clone().map(|cluster| (cluster, readiness.clone()));
    let routes = routes.merge(monitor::router(&relay, hub.hub(), &matches, cluster));
    let private: Vec<_> = args.settings.files().chain([context.data.path().to_owned()]).collect();
    let title = args.web.title();
    let router = (args.web.around(routes, &private)?)
        .layer(operator::layer(args.operator_token, &context.secrets).await?)
        .layer(SetResponseHeaderLayer::overriding(X_CONTENT_TYPE_OPTIONS, nosniff));

    let host = identity.host(context.advertised_ip());
    let (s, site) = match &https {
        Some(https) => ("s", https::authority(&host, https.port)),
        None => ("", SocketAddr::new(context.advertised_ip(), http.port).to_string()),
    };
    let banner = format!(
        "tickseal {} is running. Ctrl+C stops it.\n  \
         {title}       http{s}://{site}/\n  \
         ICE        http{s}://{site}/v1/ice\n  \
         Signaling  ws{s}://{site}/deepstream\n  \
         Relay      {}\n  \
         Admin      http{s}://{site}/admin\n  \
         Data       {}",
        env!("CARGO_PKG_VERSION"),
        relay.url(),
        args.database_url.map_or(context.data.path().display().to_string(), |url| url.to_string()),
    );
    args.log.announce(&banner);
    let https = https.zip(identity.certificate.clone()).map(|(listener, certificate)| {
        tracing::info!("TCP port {} redirects to HTTPS", http.port);
        Https::new(listener, certificate, relay.entrance.clone(), readiness.router())
    });
    relay.follow_public_address();
    identity.keep_fresh();

    let stop = signals.wait(args.drain_timeout, async {
        relay.drain();
        matches.rooms.drain();
        if context.cluster.is_some() {
            // Its relay also serves players whose matches are on other nodes.
            tokio::join!(tokio::time::sleep(readiness::NOTICE), relay.fallen_silent());
        }
        matches.live.all_ended().await;
    });
    let (trusted_proxies, rate_limits) = (args.trusted_proxy, context.rate_limits);
    tokio::select! {
        () = http::serve(http::Ports { http, https, trusted_proxies, rate_limits }, router, stop) => {}
        // Without the usual shutdown, which would write to what is now the other's database.
        () = context.store.evicted() => anyhow::bail!(
            "stopping, since this server lost its lock on the database and another server took \
             it: run only one, or give each the same --redis-url"
        ),
    }
    matches.shutdown().await;
    hub.shutdown().await;
    relay.shutdown().await;
    if let Some(cluster) = &context.cluster {
        cluster.leave().await;
    }
    context.store.close().await;
    tracing::info!("stopped");
    Ok(())
}
