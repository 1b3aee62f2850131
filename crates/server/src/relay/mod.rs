//! Runs the relay, with its traffic budget, its public address and its entry among the other relays.

mod accounting;
mod budget;
mod directory;
mod listing;
mod public_address;
mod remote_budget;
mod stats_log;
mod turn_host;

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use tickseal_edge::Handoff;
use tickseal_edge::tls::{Identity, url_host};
use tickseal_relay::{
    AllocationSummary, Config, Credentials, Quotas, Relay, StartError, Stats, Tls, TlsHandoff,
};
use tickseal_tasks::Supervisor;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::accounting::Account;
use self::budget::TrafficHistory;
pub(crate) use self::budget::{Budget, Month, today};
use self::directory::Publisher;
pub(crate) use self::directory::{RelayDirectory, SingleRelay};
pub(crate) use self::listing::Listing;
use self::listing::fingerprint;
use self::public_address::PublicAddress;
pub(crate) use self::remote_budget::{RemoteBudget, answer_traffic_reports};
use self::turn_host::TlsHost;
use crate::config::relay::{RelayConfig, parse_user};
use crate::context::Context;

/// A browser checks a link that it uses at least every six seconds (RFC 7675 §5.1).
const IDLE_AFTER: Duration = Duration::from_secs(7);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The relay's side of the topology.
pub(crate) struct RelayBackend {
    /// The secrets that credentials may be made from. There is at least one.
    pub(crate) secrets: Vec<String>,
    pub(crate) account: Account,
    pub(crate) directory: Box<dyn RelayDirectory>,
}

pub(crate) struct RelayService {
    /// The accounting task owns the relay. Once that has stopped, the figures here are empty.
    relay: Weak<Relay>,
    /// The secret that this node makes credentials from.
    secret: String,
    /// The relay's URLs, for the operator to read.
    pub(crate) urls: String,
    handoff: TlsHandoff,
    address: PublicAddress,
    publisher: Arc<Publisher>,
    history: Option<TrafficHistory>,
    stop: CancellationToken,
    accounting: TaskTracker,
}

impl RelayService {
    pub(crate) async fn start(
        config: RelayConfig,
        context: &Context,
        identity: &Identity,
        RelayBackend { secrets, account, directory }: RelayBackend,
    ) -> Result<Self> {
        let tls_port = config.turn_tls_port.or(identity.https_port.is_none().then_some(5349));
        let tls = identity.certificate.as_ref().zip(tls_port);
        let name = config.turn_host.clone().or_else(|| identity.domain.clone());
        let address = PublicAddress::find(context, name.clone()).await;
        let settings = Config {
            listen: SocketAddr::new(context.listen, config.turn_port),
            tls: tls.map(|(certificate, port)| Tls {
                port,
                config: certificate.server_config().into(),
            }),
            public_ip: address.ip,
            relay_ports: config.relay_ports.clone(),
            secrets: secrets.clone(),
            users: config.turn_user.iter().map(|text| parse_user(text)).collect::<Result<_>>()?,
            allowed_peers: config.allow_peer,
            quotas: Quotas {
                per_user: config.max_allocations_per_user,
                per_source: config.max_allocations_per_address,
                total: config.max_allocations,
                bytes_per_second: config.allocation_rate,
            },
            rate_limits: context.rate_limits,
            threads: None,
        };
        let relay = Arc::new(Relay::start(settings, &context.supervisor).map_err(explain)?);
        relay.set_traffic_limit(account.limit());

        let port = relay.local_addr().port();
        let tls_ports: Vec<_> = identity.https_port.into_iter().chain(relay.tls_port()).collect();
        let advertised = context.advertised_ip();
        let mut urls = format!("turn:{}:{port}", name.unwrap_or_else(|| url_host(advertised)));
        for port in &tls_ports {
            let host = config.turn_host.clone().unwrap_or_else(|| identity.host(advertised));
            urls += &format!(" and turns:{host}:{port}");
        }
        let default_host =
            directory.default_host(identity.domain.clone(), context.public_ip.map(url_host));
        let listing = Listing {
            host: config.turn_host.clone().or(default_host),
            port,
            tls_host: None,
            tls_ports,
            region: config.region,
            ip: address.ip,
            relay_ports: config.relay_ports,
            fingerprints: secrets.iter().map(|secret| fingerprint(secret)).collect(),
            is_draining: false,
        };
        let publisher = Arc::new(Publisher {
            directory,
            relay: Arc::downgrade(&relay),
            listing,
            domain: identity.domain.clone(),
            tls_host: TlsHost {
                turn_host: config.turn_host,
                certificate: identity.certificate.clone(),
            },
        });
        publisher.publish();
        context.supervisor.spawn("relay listing", publisher.clone().keep_publishing());

        let service = Self {
            relay: Arc::downgrade(&relay),
            secret: secrets[0].clone(),
            urls,
            handoff: relay.handoff(),
            address,
            publisher,
            history: account.history(context.rate_limits),
            stop: CancellationToken::new(),
            accounting: TaskTracker::new(),
        };
        let accounting = accounting::run(relay, account, context.rate_limits, service.stop.clone());
        let accounting = service.accounting.track_future(accounting);
        context.supervisor.spawn_until("relay accounting", &service.stop, accounting);
        Ok(service)
    }

    /// Logs the public address, and from then on keeps it in step with the relay's name. Warns if
    /// the certificate lacks that name.
    pub(crate) fn follow_public_address(&self, supervisor: &Supervisor) {
        self.address.log();
        let (address, relay) = (self.address.clone(), self.relay.clone());
        let tls_host = self.publisher.tls_host.clone();
        supervisor.spawn("relay address", async {
            tokio::join!(address.follow(relay), tls_host.check());
        });
    }

    /// Lets TURN over TLS share the HTTPS port.
    pub(crate) fn handoff(&self) -> Handoff {
        let handoff = self.handoff.clone();
        let take = Box::new(move |socket, tls| handoff.admit(socket, tls));
        Handoff { alpn: b"stun.turn", matches: TlsHandoff::is_for_relay, take }
    }

    /// The relays that a client should use. `asked` is the host that its request named.
    pub(crate) fn relays_for(
        &self,
        client: IpAddr,
        region: Option<&str>,
        asked: Option<&str>,
    ) -> Vec<Listing> {
        let Publisher { directory, listing: own, tls_host, .. } = &*self.publisher;
        let relays = listing::choose(directory.relays(), &own.fingerprints[0], region, client);
        if !relays.is_empty() {
            return relays;
        }
        // No relay is listed, or all are draining. This one at least answers STUN.
        let host = own.host.as_deref().or(asked);
        let tls_host =
            host.and_then(|host| tls_host.choose_or(&[host, asked.unwrap_or(host)], host));
        vec![Listing { tls_host, ..own.clone() }]
    }

    pub(crate) fn credentials_for(&self, client: IpAddr, expiry: SystemTime) -> Credentials {
        Credentials::mint_for_address(&self.secret, client, expiry)
    }

    /// Whether another relay takes the credentials that this node makes.
    pub(crate) fn is_trusted_by(&self, other: &Listing) -> bool {
        other.accepts(&self.publisher.listing.fingerprints[0])
    }

    pub(crate) fn stats(&self) -> Stats {
        self.relay.upgrade().map(|relay| relay.stats()).unwrap_or_default()
    }

    pub(crate) fn allocations(&self, limit: usize) -> Vec<AllocationSummary> {
        self.relay.upgrade().map(|relay| relay.allocations(limit)).unwrap_or_default()
    }

    /// This month's traffic, unless this node cannot read it.
    pub(crate) async fn month(&self) -> Option<Month> {
        self.history.as_ref()?.this_month().await
    }

    pub(crate) fn is_draining(&self) -> bool {
        self.relay.upgrade().is_none_or(|relay| relay.is_draining())
    }

    /// Refuses new allocations from now on, and has `/v1/ice` leave this relay out.
    pub(crate) fn drain(&self) {
        self.relay.upgrade().inspect(|relay| relay.drain());
        self.publisher.publish();
    }

    /// Waits until no traffic passes. Unused allocations last for minutes, and are not waited for.
    pub(crate) async fn idle(&self) {
        let (mut sent, mut since) = (self.stats().bytes_sent(), Instant::now());
        while self.stats().allocations > 0 && since.elapsed() < IDLE_AFTER {
            sleep(IDLE_POLL_INTERVAL).await;
            let now_sent = self.stats().bytes_sent();
            if now_sent != sent {
                (sent, since) = (now_sent, Instant::now());
            }
        }
    }

    /// Stops the relay, and records its last traffic.
    pub(crate) async fn shutdown(&self) {
        self.stop.cancel();
        self.accounting.close();
        self.accounting.wait().await;
    }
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
