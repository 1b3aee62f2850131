//! The checks of the relay. What works on one transport tells why another does not.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;

use futures_util::future::join_all;
use tickseal_matches::random;
use tickseal_relay::probe::Request;
use tickseal_relay::{Credentials, is_public};
use tokio::time::Instant;

use super::ice::{Endpoint, Ice, Transport};
use super::site::look_up;
use super::turn::{Client, Trouble, udp_to};
use super::{Finding, Report, certificate};

/// About what a browser's largest packets have.
const PAYLOAD_BYTES: usize = 1200;

/// An endpoint at the address that its name led to.
#[derive(Clone, Copy)]
struct Target<'a> {
    endpoint: &'a Endpoint,
    ip: IpAddr,
    login: &'a Credentials,
}

struct Allocation {
    client: Client,
    mapped: SocketAddr,
    relayed: SocketAddr,
}

/// `site` holds the addresses of the web server.
pub(super) async fn examine(ice: &Ice, site: &[IpAddr], report: &mut Report) {
    let mut targets = Vec::new();
    for endpoint in &ice.endpoints {
        match look_up(&endpoint.host).await.ok().and_then(|found| found.first().copied()) {
            Some(ip) => targets.push(Target { endpoint, ip, login: &ice.login }),
            None => {
                let message = format!("/v1/ice names {}, which does not resolve", endpoint.host);
                let mend = "correct --domain; behind a proxy, give --public-ip";
                report.add(name(endpoint), Finding::failed(message, mend));
            }
        }
    }
    // A cluster lists several relays, and each has its own faults.
    let mut relays: Vec<Vec<Target>> = Vec::new();
    for target in targets {
        match relays.iter_mut().find(|relay| relay[0].ip == target.ip) {
            Some(relay) => relay.push(target),
            None => relays.push(vec![target]),
        }
    }
    let is_only = relays.iter().filter(|relay| relay.iter().any(Target::is_udp)).count() <= 1;
    for relay in &relays {
        if examine_one(relay, site, is_only, report).await.is_break() {
            break;
        }
    }
}

/// `targets` have one address. It breaks where the other addresses would only repeat a fault.
async fn examine_one(
    targets: &[Target<'_>],
    site: &[IpAddr],
    is_only: bool,
    report: &mut Report,
) -> ControlFlow<()> {
    let first = targets[0];
    let (mapped, outcomes) =
        tokio::join!(first.bind(), join_all(targets.iter().map(|t| t.relay())));
    let is_reached = |outcome: &Result<_, _>| !matches!(outcome, Err(Trouble::Network(_)));
    let has_other_way = outcomes.iter().any(is_reached);

    // Silence at one address and an answer at the site's is no matter of firewalls.
    if is_only && !has_other_way && !site.contains(&first.ip) {
        let at_site = targets.iter().map(|&target| Target { ip: site[0], ..target }.bind());
        if join_all(at_site).await.iter().any(Result::is_ok) {
            report.add("public-address", wrong_address(first.ip, site[0]));
            return ControlFlow::Break(());
        }
    }
    report.add(
        "stun",
        match mapped {
            Ok(mapped) => Finding::ok(format!("the server sees this machine as {mapped}")),
            Err(trouble) => explain(first, &trouble, has_other_way),
        },
    );
    let mut working = None;
    for (&target, outcome) in targets.iter().zip(outcomes) {
        working = working.or(outcome.is_ok().then_some(target));
        let finding = outcome.unwrap_or_else(|trouble| explain(target, &trouble, has_other_way));
        report.add(name(target.endpoint), finding);
    }
    if let Some(target) = working
        && let Ok(mut allocation) = target.allocate().await
    {
        check_relayed_address(target, &mut allocation, site, report).await;
        allocation.release().await;
    }
    ControlFlow::Continue(())
}

impl Target<'_> {
    fn is_udp(&self) -> bool {
        self.endpoint.transport == Transport::Udp
    }

    async fn open(self) -> io::Result<Client> {
        Client::open(self.endpoint, self.ip, self.login).await
    }

    async fn bind(self) -> Result<SocketAddr, Trouble> {
        let [mapped, _] = self.open().await?.ask(Request::Binding).await?;
        mapped.ok_or_else(malformed)
    }

    async fn allocate(self) -> Result<Allocation, Trouble> {
        let mut client = self.open().await?;
        match client.ask(Request::Allocate).await? {
            [Some(mapped), Some(relayed)] => Ok(Allocation { client, mapped, relayed }),
            _ => Err(malformed()),
        }
    }

    /// Sends data each way between two allocations, as two relayed players would.
    async fn relay(self) -> Result<Finding, Trouble> {
        let mut a = self.allocate().await?;
        let mut b = match self.allocate().await {
            Ok(b) => b,
            Err(trouble) => {
                a.release().await;
                return Err(trouble);
            }
        };
        let exchange = async {
            a.client.ask(Request::Permit(b.relayed)).await?;
            b.client.ask(Request::Permit(a.relayed)).await?;
            let (payload, start) = (random::<PAYLOAD_BYTES>(), Instant::now());
            let there =
                b.client.expect(&payload, async || a.client.send(b.relayed, &payload).await);
            let mut outcome = there.await;
            if outcome.is_ok() {
                let send = async || b.client.send(a.relayed, &payload).await;
                outcome = a.client.expect(&payload, send).await;
            }
            let (Endpoint { host, port, .. }, ms) = (self.endpoint, start.elapsed().as_millis());
            Ok(match outcome {
                Ok(()) => {
                    Finding::ok(format!("data went there and back by {host}:{port} in {ms} ms"))
                }
                Err(error) => Finding::failed(
                    format!(
                        "{host}:{port} grants allocations, but {PAYLOAD_BYTES} bytes do not get through ({error})"
                    ),
                    "check the path's MTU, and that --allocation-rate is not tiny",
                ),
            })
        };
        let finding = exchange.await;
        tokio::join!(a.release(), b.release());
        finding
    }
}

impl Allocation {
    /// So that a monitor uses up no quota.
    async fn release(mut self) {
        self.client.ask(Request::Release).await.ok();
    }
}

/// Two allocations reach each other in memory, whatever address they were told. Anyone else needs
/// it to be the right one, and its port to be open.
async fn check_relayed_address(
    target: Target<'_>,
    Allocation { client, mapped, relayed }: &mut Allocation,
    site: &[IpAddr],
    report: &mut Report,
) {
    let ip = relayed.ip();
    let is_right = ip == target.ip
        || site.contains(&ip)
        || ((is_public(ip) || !is_public(target.ip))
            && Target { ip, ..target }.bind().await.is_ok());
    if !is_right {
        return report.add("public-address", wrong_address(ip, target.ip));
    }
    report.add("public-address", Finding::ok(format!("players are relayed at {ip}")));

    if mapped.ip() == ip && !ip.is_loopback() {
        let message = "this is the server's own address, so its firewall has not been tried";
        let mend = "run this on another machine, or open /check in a browser";
        return report.add("relay-ports", Finding::warning(message, mend));
    }
    // The relay takes no peer on a private network, and then this cannot be tried from here.
    if !is_public(mapped.ip()) || client.ask(Request::Permit(*mapped)).await.is_err() {
        return;
    }
    let knock = async {
        let (socket, payload) = (udp_to(*relayed).await?, random::<32>());
        client.expect(&payload, async || socket.send(&payload).await.map(drop)).await
    };
    let port = relayed.port();
    report.add("relay-ports", match knock.await {
        Ok(()) => Finding::ok(format!("UDP port {port} can be reached from outside")),
        Err(_) => Finding::warning(
            format!("UDP port {port} cannot be reached from here. Matches work, but where one player needs the relay, both use it"),
            "to spare them that, open the UDP range of --relay-ports, by default 49152-65535",
        ),
    });
}

fn name(endpoint: &Endpoint) -> &'static str {
    match endpoint.transport {
        Transport::Udp => "relay-udp",
        Transport::Tcp => "relay-tcp",
        Transport::Tls => "relay-tls",
    }
}

fn malformed() -> Trouble {
    Trouble::Network(ErrorKind::InvalidData.into())
}

fn wrong_address(given: IpAddr, actual: IpAddr) -> Finding {
    let mend = match is_public(actual) {
        true => format!("start the server with --public-ip {actual}"),
        false => {
            "correct --public-ip. If that is right, check from outside the server's network".into()
        }
    };
    Finding::failed(
        format!(
            "the public address is wrong: players are sent to {given}, but the relay answers at {actual}"
        ),
        mend,
    )
}

fn explain(target: Target, trouble: &Trouble, has_other_way: bool) -> Finding {
    let Endpoint { transport, host, port } = target.endpoint;
    let error = match trouble {
        Trouble::Network(error) => error,
        Trouble::Refused(code) => return refusal(*code),
    };
    if let Some(finding) = certificate::refusal(error, host) {
        return finding;
    }
    let protocol = if *transport == Transport::Udp { "UDP" } else { "TCP" };
    let seen = format!("{protocol} port {port} of {host}");
    let open = format!(
        "open {protocol} {port} on the server and in the provider's firewall, and publish it if \
         there is a container"
    );
    match error.kind() {
        ErrorKind::InvalidData | ErrorKind::UnexpectedEof => Finding::failed(
            format!("{seen} does not speak TURN: a proxy or CDN has taken the connection"),
            "let the name point straight at tickseal, or run it behind the proxy without --domain",
        ),
        _ if !has_other_way => Finding::failed(
            format!(
                "{seen} gives no answer ({error}), nor does any other port of the relay: a firewall blocks them, or {} is not the server's public address",
                target.ip
            ),
            format!("{open}; behind a proxy or CDN, give the server's own address as --public-ip"),
        ),
        _ => Finding::failed(
            format!(
                "{seen} is blocked ({error}), though the relay answers on another: a firewall there or on this network stops it"
            ),
            open,
        ),
    }
}

fn refusal(code: u16) -> Finding {
    let (cause, mend) = match code {
        401 => (
            "the relay refuses the credentials of /v1/ice: it is another server's",
            "check --public-ip, and stop any other TURN server on the port",
        ),
        486 => (
            "a quota or the monthly traffic is used up",
            "the server's log names the flag to raise; behind a proxy, set --trusted-proxy",
        ),
        508 => (
            "the server is stopping, or has no relay port or file descriptor left",
            "widen --relay-ports, or raise the limit on open files",
        ),
        _ => ("the relay refuses", "read the server's log"),
    };
    Finding::failed(format!("{cause} (error {code})"), mend)
}
