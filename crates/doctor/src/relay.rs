//! The checks of the relay. What works on one transport tells why another does not.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;

use futures_util::future::join_all;
use rand::random;
use tickseal_relay::is_public;
use tickseal_relay::probe::Request;

use super::ice::{Endpoint, Ice, Transport};
use super::relay_faults::{Evidence, explain, wrong_host, wrong_relayed_address};
use super::site::look_up;
use super::target::{Allocation, Target};
use super::turn::{TurnError, udp_to};
use super::{CHECK_FROM_OUTSIDE, Finding, Report};

/// `site` holds the addresses of the web server.
pub(super) async fn examine(ice: &Ice, site: &[IpAddr], report: &mut Report) {
    // A cluster lists several relays, and a name has two families. Each has its own faults.
    let mut relays: Vec<Vec<Target>> = Vec::new();
    for endpoint in &ice.endpoints {
        let addresses = one_of_each_family(look_up(&endpoint.host).await.unwrap_or_default());
        if addresses.is_empty() {
            let message = format!("/v1/ice names {}, which does not resolve", endpoint.host);
            let fix = "give the name a DNS record, or give --turn-host one that has it";
            report.add(name(endpoint), Finding::failed(message, fix));
        }
        for ip in addresses {
            let target = Target { endpoint, ip, login: &ice.login };
            match relays.iter_mut().find(|relay| relay[0].ip == ip) {
                Some(relay) => relay.push(target),
                None => relays.push(vec![target]),
            }
        }
    }
    let udp = relays.iter().flatten().filter(|target| target.is_udp());
    let is_only = udp.map(|target| &target.endpoint.host).collect::<BTreeSet<_>>().len() <= 1;
    for relay in &relays {
        let Target { ip, endpoint, .. } = relay[0];
        if !has_route_to(ip, endpoint.port).await {
            let family = if ip.is_ipv4() { "IPv4" } else { "IPv6" };
            let message =
                format!("this machine has no route to {ip}, so the relay was not tried there");
            report.add(
                "relay-route",
                Finding::warning(message, format!("run this on a machine with {family}")),
            );
        } else if examine_one(relay, site, is_only, report).await.is_break() {
            break;
        }
    }
}

/// `addresses` are sorted by family. `localhost` is tried once, since no firewall is in its way.
fn one_of_each_family(mut addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    addresses.dedup_by(|a, b| a.is_ipv4() == b.is_ipv4() || (a.is_loopback() && b.is_loopback()));
    addresses
}

/// Connecting a UDP socket looks up the route and sends nothing.
async fn has_route_to(ip: IpAddr, port: u16) -> bool {
    udp_to(SocketAddr::new(ip, port)).await.is_ok()
}

/// Checks `targets`, which share one address. Breaks where the other addresses would only repeat a fault.
async fn examine_one(
    targets: &[Target<'_>],
    site: &[IpAddr],
    is_only: bool,
    report: &mut Report,
) -> ControlFlow<()> {
    let first = targets[0];
    let (mapped, outcomes) =
        tokio::join!(first.bind(), join_all(targets.iter().map(|t| t.relay())));
    let is_reached = |outcome: &Result<_, _>| !matches!(outcome, Err(TurnError::Network(_)));
    let has_other_way = outcomes.iter().any(is_reached);

    // If the relay is silent here but answers at the site's address, the published address is wrong.
    if is_only && !has_other_way && !site.contains(&first.ip) {
        let ip = *site.iter().find(|ip| ip.is_ipv4() == first.ip.is_ipv4()).unwrap_or(&site[0]);
        let at_site = targets.iter().map(|&target| Target { ip, ..target }.bind());
        if join_all(at_site).await.iter().any(Result::is_ok) {
            report.add("public-address", wrong_host(first, ip));
            return ControlFlow::Break(());
        }
    }
    let answering = targets.iter().zip(&outcomes).find(|(_, outcome)| is_reached(outcome));
    let has_silence = mapped.is_err() || !outcomes.iter().all(is_reached);
    let evidence = match answering.map(|(&target, _)| target) {
        answering if has_silence && is_behind_same_nat(first, answering).await => {
            Evidence::BehindSameNat
        }
        Some(_) => Evidence::OtherPortAnswers,
        None => Evidence::NoPortAnswers,
    };
    report.add(
        "stun",
        match mapped {
            Ok(mapped) => Finding::ok(format!("the server sees this machine as {mapped}")),
            Err(failure) => explain(first, &failure, evidence),
        },
    );
    let mut working = None;
    for (&target, outcome) in targets.iter().zip(outcomes) {
        working = working.or(outcome.is_ok().then_some(target));
        let finding = outcome.unwrap_or_else(|failure| explain(target, &failure, evidence));
        report.add(name(target.endpoint), finding);
    }
    if let Some(target) = working
        && let Ok(mut allocation) = target.allocate().await
    {
        check_relayed_address(target, &mut allocation, report).await;
        allocation.release().await;
    }
    ControlFlow::Continue(())
}

/// Whether the relay runs on this machine, or sees it come from the relay's own public address.
async fn is_behind_same_nat(target: Target<'_>, answering: Option<Target<'_>>) -> bool {
    if target.ip.is_loopback() {
        return false;
    }
    if let Some(answering) = answering
        && answering.bind().await.is_ok_and(|mapped| mapped.ip() == target.ip)
    {
        return true;
    }
    target.is_on_this_machine().await
}

/// Two allocations reach each other in memory, whatever address they were told. Anyone else needs
/// it to be the right one, and its port to be open.
async fn check_relayed_address(
    target: Target<'_>,
    Allocation { client, mapped, relayed }: &mut Allocation,
    report: &mut Report,
) {
    let ip = relayed.ip();
    // The site's addresses prove nothing here: they may be a CDN's.
    let is_known = ip == target.ip
        || look_up(&target.endpoint.host).await.is_ok_and(|found| found.contains(&ip));
    let is_plausible = is_public(ip) || !is_public(target.ip);
    if !is_known && is_plausible && !has_route_to(ip, relayed.port()).await {
        let message = format!("players are relayed at {ip}, to which this machine has no route");
        return report.add(
            "public-address",
            Finding::warning(message, "run this on a machine with both IPv4 and IPv6"),
        );
    }
    let is_right = is_known || (is_plausible && Target { ip, ..target }.bind().await.is_ok());
    if !is_right {
        return report.add("public-address", wrong_relayed_address(ip, target.ip));
    }
    report.add("public-address", Finding::ok(format!("players are relayed at {ip}")));

    if mapped.ip() == ip && !ip.is_loopback() {
        let message = "this is the server's own address, so its firewall has not been tried";
        return report.add("relay-ports", Finding::warning(message, CHECK_FROM_OUTSIDE));
    }
    // The relay takes no peer on a private network, and then this cannot be tried from here.
    if !is_public(mapped.ip()) || client.ask(Request::Permit(*mapped)).await.is_err() {
        return;
    }
    let probe = async {
        let (socket, payload) = (udp_to(*relayed).await?, random::<[u8; 32]>());
        client.expect(&payload, async || socket.send(&payload).await.map(drop)).await
    };
    let port = relayed.port();
    report.add("relay-ports", match probe.await {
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
