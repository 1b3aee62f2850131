//! The relay's settings, its start-up, and the chores that go on beside it.

mod budget;
mod chores;
mod ice;
mod listing;
mod monitor;
mod public_address;
mod remote_budget;
mod report;
mod turn_host;

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, ensure};
use axum::Router;
use bytesize::ByteSize;
use tickseal_cluster::Cluster;
use tickseal_relay::{Config, Credentials, Entrance, IpNet, Quotas, Relay, StartError, Tls};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::budget::{Budget, today};
use self::chores::Account;
pub(crate) use self::listing::Listing;
use self::listing::{Member, mark};
pub(crate) use self::monitor::Monitor;
use self::public_address::PublicAddress;
use self::remote_budget::RemoteBudget;
use self::turn_host::TlsHost;
use crate::serve::{Context, Secrets, advertised_ip, parse_range};
use crate::tls::{Identity, url_host};

#[derive(clap::Args)]
#[group(id = "relay")]
pub(crate) struct Args {
    /// The name or address that players are given for the relay, where the site's own leads to a
    /// CDN [default: --domain, else --public-ip]
    #[arg(long, value_name = "HOST", value_parser = turn_host::parse)]
    turn_host: Option<String>,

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

    /// In a cluster, where this relay is. /v1/ice?region=NAME prefers the relays of that name
    #[arg(long, value_name = "NAME", value_parser = parse_region)]
    region: Option<String>,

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

fn parse_region(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let fits = is_plain && (1..=32).contains(&text.len());
    fits.then(|| text.to_owned())
        .ok_or("expected up to 32 letters, digits, - and _, such as eu-west")
}

impl Args {
    pub(crate) fn has_host(&self) -> bool {
        self.turn_host.is_some()
    }

    /// A relay without a database has no other way to the secret of `/v1/ice`.
    pub(crate) fn require_secret(&self) -> Result<()> {
        ensure!(
            !self.turn_secret.is_empty(),
            "--role relay needs --turn-secret: give that of the other nodes, which is turn-secret \
             in their data folders unless they were given one"
        );
        Ok(())
    }
}

/// Where a relay runs.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) listen: IpAddr,
    pub(crate) public_ip: Option<IpAddr>,
    pub(crate) rate_limits: bool,
    pub(crate) cluster: Option<&'a Cluster>,
}

pub(crate) struct Running {
    router: Router,
    url: String,
    pub(crate) monitor: Monitor,
    pub(crate) entrance: Entrance,
    address: PublicAddress,
    tls_host: TlsHost,
    /// Set in a cluster.
    member: Option<Arc<Member>>,
    stop: CancellationToken,
    chores: JoinHandle<()>,
}

/// Starts the relay of a server that has a database, with `/v1/ice`.
pub(crate) async fn start(
    mut args: Args,
    context: &Context,
    identity: &Identity,
) -> Result<Running> {
    if args.turn_secret.is_empty() {
        args.turn_secret.push(context.secrets.token(Secrets::TURN_SECRET).await?);
    }
    let &Context { listen, public_ip, rate_limits, ref store, .. } = context;
    let site = Site { listen, public_ip, rate_limits, cluster: context.cluster.as_ref() };
    let monthly = if rate_limits { args.monthly_traffic.get() } else { u64::MAX };
    let budget = Budget::open(store.clone(), monthly, today()).await;
    let budget = budget.context("cannot read this month's relay traffic from the database")?;
    site.cluster.inspect(|cluster| remote_budget::keep(cluster, store.clone(), monthly));

    let secret = args.turn_secret[0].clone();
    let (mut running, own) = launch(args, site, identity, Account::Own(budget)).await?;
    running.router = ice::router(context, running.tls_host.clone(), secret, own);
    running.monitor.traffic = Some((store.clone(), rate_limits.then_some(monthly)));
    Ok(running)
}

/// Starts a relay without a database, which needs a secret and a cluster.
pub(crate) async fn start_alone(
    args: Args,
    site: Site<'_>,
    identity: &Identity,
) -> Result<Running> {
    let budget = RemoteBudget::new(site.cluster.context("a relay needs a cluster")?);
    Ok(launch(args, site, identity, Account::Remote(budget)).await?.0)
}

async fn launch(
    args: Args,
    site: Site<'_>,
    identity: &Identity,
    account: Account,
) -> Result<(Running, Listing)> {
    let marks: Vec<_> = args.turn_secret.iter().map(|secret| mark(secret)).collect();
    let tls_port = args.turn_tls_port.or(identity.https_port.is_none().then_some(5349));
    let tls = identity.certificate.as_ref().zip(tls_port);
    let name = args.turn_host.clone().or_else(|| identity.domain.clone());
    let address = PublicAddress::find(site, name.clone()).await;
    let config = Config {
        listen: SocketAddr::new(site.listen, args.turn_port),
        tls: tls
            .map(|(certificate, port)| Tls { port, config: certificate.server_config().into() }),
        public_ip: address.ip,
        relay_ports: args.relay_ports.clone(),
        secrets: args.turn_secret,
        users: args.turn_user.iter().map(|text| parse_user(text)).collect::<Result<_>>()?,
        allowed_peers: args.allow_peer,
        quotas: Quotas {
            per_user: args.max_allocations_per_user,
            per_source: args.max_allocations_per_address,
            total: args.max_allocations,
            bytes_per_second: args.allocation_rate,
        },
        rate_limits: site.rate_limits,
        threads: None,
    };
    let relay = Arc::new(Relay::start(config).map_err(explain)?);
    relay.set_traffic_limit(account.limit());

    let port = relay.local_addr().port();
    let tls_ports: Vec<_> = identity.https_port.into_iter().chain(relay.tls_port()).collect();
    let advertised = advertised_ip(site.listen, site.public_ip);
    let host = name.clone().unwrap_or_else(|| url_host(advertised));
    let mut url = format!("turn:{host}:{port}");
    for port in &tls_ports {
        let host = args.turn_host.clone().unwrap_or_else(|| identity.host(advertised));
        url += &format!(" and turns:{host}:{port}");
    }
    let ip = site.public_ip.map(url_host);
    // The nodes of a cluster may share a domain.
    let prefers_ip = site.cluster.is_some() && args.turn_host.is_none();
    let tls_host = TlsHost { turn_host: args.turn_host, certificate: identity.certificate.clone() };
    let listing = Listing {
        host: if prefers_ip { ip.or(name) } else { name.or(ip) },
        port,
        tls_host: None,
        tls_ports,
        region: args.region,
        ip: address.ip,
        relay_ports: args.relay_ports,
        marks,
        is_draining: false,
    };
    let member = site.cluster.map(|cluster| {
        let (cluster, relay, listing) = (cluster.clone(), Arc::downgrade(&relay), listing.clone());
        let (domain, tls_host) = (identity.domain.clone(), tls_host.clone());
        Arc::new(Member { cluster, relay, listing, domain, tls_host })
    });
    if let Some(member) = &member {
        member.update();
        tokio::spawn(member.clone().keep_updating());
    }
    let entrance = relay.entrance();
    let mark = listing.marks.first().cloned().unwrap_or_default();
    let monitor = Monitor { relay: Arc::downgrade(&relay), traffic: None, mark };
    let stop = CancellationToken::new();
    let chores = tokio::spawn(chores::run(relay, account, site.rate_limits, stop.clone()));
    let router = Router::new();
    Ok((
        Running { router, url, monitor, entrance, address, tls_host, member, stop, chores },
        listing,
    ))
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

impl Running {
    pub(crate) fn router(&self) -> Router {
        self.router.clone()
    }

    /// Logs the public address, and from then on keeps it in step with the relay's name. Warns if
    /// the certificate lacks that name.
    pub(crate) fn follow_public_address(&self) {
        self.address.clone().follow(self.monitor.relay.clone());
        tokio::spawn(self.tls_host.clone().check());
    }

    /// Refuses new allocations from now on, and has `/v1/ice` leave this relay out.
    pub(crate) fn drain(&self) {
        self.monitor.relay.upgrade().inspect(|relay| relay.drain());
        self.member.iter().for_each(|member| _ = member.update());
    }

    /// Waits until no player is using it.
    pub(crate) async fn fallen_silent(&self) {
        chores::await_silence(&self.monitor).await;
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
