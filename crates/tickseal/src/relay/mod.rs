//! The relay's settings, its start-up, and the chores that go on beside it.

mod budget;
mod ice;
mod monitor;
mod public_address;
mod report;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, ensure};
use axum::Router;
use bytesize::ByteSize;
use tickseal_relay::{Config, Credentials, Entrance, IpNet, Quotas, Relay, StartError, Tls};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::budget::{Budget, today};
pub(crate) use self::monitor::Monitor;
use self::public_address::PublicAddress;
use self::report::Report;
use crate::serve::{Context, Secrets, parse_range};
use crate::tls::{Identity, url_host};

/// How often traffic is recorded.
const CHORES_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[group(id = "relay")]
pub(crate) struct Args {
    /// The UDP and TCP port of STUN and TURN. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 3478)]
    turn_port: u16,

    /// A port for TURN over TLS alone. 0 picks a free one [default: 5349 with a certificate but no
    /// HTTPS]
    #[arg(long, value_name = "PORT")]
    turn_tls_port: Option<u16>,

    /// The UDP ports of relayed addresses
    #[arg(long, value_name = "A-B", default_value = "49152-65535", value_parser = parse_ports)]
    relay_ports: RangeInclusive<u16>,

    /// A secret that credentials are made from. All are accepted, and /v1/ice uses the first
    /// [default: turn-secret in the data folder]
    // Secrets and passwords may hold commas, so a variable has one on each line.
    #[arg(long, value_name = "SECRET", value_delimiter = '\n')]
    turn_secret: Vec<String>,

    /// A login that never expires, for clients with a static ICE configuration
    #[arg(long, value_name = "NAME:PASSWORD", value_delimiter = '\n')]
    turn_user: Vec<String>,

    /// A range that may be relayed to, although it is private or this server's own
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    allow_peer: Vec<IpNet>,

    /// The most allocations in all
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.total)]
    max_allocations: usize,

    /// The most allocations of one user
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.per_user)]
    max_allocations_per_user: usize,

    /// The most allocations from one IPv4 address or IPv6 /64
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.per_source)]
    max_allocations_per_address: usize,

    /// What one allocation may send in a second, and what it may receive, such as 2MB
    #[arg(long, value_name = "BYTES", default_value_t = Quotas::DEFAULT.bytes_per_second, value_parser = parse_bytes)]
    allocation_rate: NonZero<u64>,

    /// What the relay may send in a calendar month before it refuses new allocations
    #[arg(long, value_name = "BYTES", default_value = "500GB", value_parser = parse_bytes)]
    monthly_traffic: NonZero<u64>,
}

fn parse_ports(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let ports = text.split_once('-').and_then(|(a, b)| Some(a.parse().ok()?..=b.parse().ok()?));
    ports.ok_or("expected two ports, such as 49152-65535")
}

/// Refuses zero, which means "no limit" to coturn and would mean "nothing" here.
fn parse_bytes(text: &str) -> Result<NonZero<u64>, &'static str> {
    let bytes = text.parse().ok().and_then(|size: ByteSize| NonZero::new(size.as_u64()));
    bytes.ok_or("expected a size above zero, such as 500kB or 2TB")
}

/// Not left to clap, whose message would show the password.
fn parse_user(text: &str) -> Result<Credentials> {
    let (name, password) = text.split_once(':').unwrap_or_default();
    ensure!(!name.is_empty() && !password.is_empty(), "--turn-user needs NAME:PASSWORD");
    Ok(Credentials { username: name.into(), password: password.into() })
}

pub(crate) struct Running {
    router: Router,
    url: String,
    pub(crate) monitor: Monitor,
    pub(crate) entrance: Entrance,
    address: PublicAddress,
    stop: CancellationToken,
    chores: JoinHandle<()>,
}

pub(crate) async fn start(args: Args, context: &Context, identity: &Identity) -> Result<Running> {
    let mut secrets = args.turn_secret;
    if secrets.is_empty() {
        secrets.push(context.secrets.token(Secrets::TURN_SECRET).await?);
    }
    let secret = secrets[0].clone();
    let tls_port = args.turn_tls_port.or(identity.https_port.is_none().then_some(5349));
    let tls = identity.certificate.as_ref().zip(tls_port);
    let address = PublicAddress::find(context, identity.domain.clone()).await;
    let config = Config {
        listen: SocketAddr::new(context.listen, args.turn_port),
        tls: tls
            .map(|(certificate, port)| Tls { port, config: certificate.server_config().into() }),
        public_ip: address.ip,
        relay_ports: args.relay_ports,
        secrets,
        users: args.turn_user.iter().map(|text| parse_user(text)).collect::<Result<_>>()?,
        allowed_peers: args.allow_peer,
        quotas: Quotas {
            per_user: args.max_allocations_per_user,
            per_source: args.max_allocations_per_address,
            total: args.max_allocations,
            bytes_per_second: args.allocation_rate,
        },
        rate_limits: context.rate_limits,
        threads: None,
    };
    let monthly = if context.rate_limits { args.monthly_traffic.get() } else { u64::MAX };
    let budget = Budget::open(context.store.clone(), monthly, today()).await;
    let budget = budget.context("cannot read this month's relay traffic from the database")?;
    let relay = Arc::new(Relay::start(config).map_err(explain)?);
    relay.set_traffic_limit(budget.limit());

    let port = relay.local_addr().port();
    let tls_ports: Vec<_> = identity.https_port.into_iter().chain(relay.tls_port()).collect();
    let host = identity.domain.clone().unwrap_or_else(|| url_host(context.advertised_ip()));
    let mut url = format!("turn:{host}:{port}");
    for port in &tls_ports {
        url += &format!(" and turns:{}:{port}", identity.host(context.advertised_ip()));
    }
    let router = ice::router(context, identity, secret, port, tls_ports);
    let entrance = relay.entrance();
    let monitor = Monitor {
        relay: Arc::downgrade(&relay),
        store: context.store.clone(),
        budget: context.rate_limits.then_some(monthly),
    };
    let stop = CancellationToken::new();
    let chores = tokio::spawn(do_chores(relay, budget, stop.clone()));
    Ok(Running { router, url, monitor, entrance, address, stop, chores })
}

fn explain(error: StartError) -> anyhow::Error {
    let StartError::Bind { transport, address, source } = &error else { return anyhow!("{error}") };
    let flag = if *transport == "TLS" { "--turn-tls-port" } else { "--turn-port" };
    let port = address.port();
    match source.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "{transport} port {port} is in use: stop the program that has it, or choose another with {flag}"
        ),
        ErrorKind::PermissionDenied => {
            anyhow!("{transport} port {port} needs privileges: choose one from 1024 up with {flag}")
        }
        _ => anyhow!("{error}"),
    }
}

/// Owns the relay, and so stops it on returning.
async fn do_chores(relay: Arc<Relay>, mut budget: Budget, stop: CancellationToken) {
    let mut report = Report::new(Instant::now());
    while stop.run_until_cancelled(tokio::time::sleep(CHORES_INTERVAL)).await.is_some() {
        let stats = relay.stats();
        report.log(&stats, Instant::now());
        budget.settle(stats.bytes_sent(), today()).await;
        relay.set_traffic_limit(budget.limit());
    }
    let stats = relay.stats();
    drop(relay);
    report.summarise(&stats);
    budget.settle(stats.bytes_sent(), today()).await;
}

impl Running {
    pub(crate) fn router(&self) -> Router {
        self.router.clone()
    }

    /// Logs the public address, and from then on keeps it in step with the domain.
    pub(crate) fn follow_public_address(&self) {
        self.address.clone().follow(self.monitor.relay.clone());
    }

    /// For the operator to read.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn shutdown(self) {
        self.stop.cancel();
        self.chores.await.ok();
    }
}
