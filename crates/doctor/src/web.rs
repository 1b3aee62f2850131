//! The checks of the name, the port, the first request and the clock.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::{Duration, SystemTime};

use axum::http::StatusCode;
use axum::http::header::{DATE, LOCATION};
use futures_util::future::join_all;
use tokio::net::TcpSocket;

use super::site::{self, Site, Url, quote};
use super::{CHECK_FROM_OUTSIDE, Finding, Step};

/// The `Date` header has whole seconds, and takes a moment to arrive.
const CLOCK_NOISE: Duration = Duration::from_secs(10);
/// Beyond this, tokens with a short life stop working.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(60);

pub(super) async fn resolve(url: &Url) -> Step<Vec<IpAddr>> {
    let host = &url.host;
    let addresses = site::look_up(host).await.map_err(|error| {
        Finding::failed(
            format!("{host} does not resolve ({error})"),
            "give the name an A or AAAA record with the server's address; a new one can take minutes to spread",
        )
    })?;
    let list: Vec<_> = addresses.iter().map(IpAddr::to_string).collect();
    let seen = format!("{host} is {}", list.join(" and "));
    let means_loopback = host.rsplit('.').next() == Some("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    let finding = if !means_loopback && addresses.iter().all(IpAddr::is_loopback) {
        Finding::warning(
            format!("{seen} here, so neither its records nor any firewall will be tried"),
            CHECK_FROM_OUTSIDE,
        )
    } else {
        Finding::ok(seen)
    };
    Ok((addresses, finding))
}

/// Tries every address, since a stale AAAA record affects only those players who have IPv6.
pub(super) async fn connect(url: &Url, addresses: &[IpAddr]) -> Step<SocketAddr> {
    let port = url.port;
    let attempt = async |&ip| (ip, site::connect(SocketAddr::new(ip, port)).await.err());
    let outcomes = join_all(addresses.iter().map(attempt)).await;
    let open = outcomes.iter().find(|(_, error)| error.is_none()).map(|&(ip, _)| ip);
    let mut failed = outcomes.iter().filter_map(|(ip, error)| Some((ip, error.as_ref()?)));
    let unreachable =
        failed.clone().find(|(ip, error)| !ip.is_loopback() && !lacks_family(ip, error));
    if let Some((ip, error)) = unreachable
        && let Some(local) = served_here(url).await
    {
        let message = format!(
            "this machine serves {}, but cannot reach it at {ip} ({error}): either its NAT does not loop back, or the firewall or the record is wrong",
            url.host
        );
        let address = open.map_or(local, |ip| SocketAddr::new(ip, port));
        return Ok((address, Finding::warning(message, CHECK_FROM_OUTSIDE)));
    }
    let Some(open) = open else {
        return Err(match failed.next().map(|(_, error)| error) {
            Some(error) if error.kind() == ErrorKind::ConnectionRefused => Finding::failed(
                format!("nothing listens on TCP port {port}: the server is not running there"),
                "start it and read its log; it listens beyond loopback only with --domain, \
                 --public-ip or --listen",
            ),
            _ => Finding::failed(
                format!(
                    "TCP port {port} gives no answer: a firewall drops it, or the address is not the server's"
                ),
                format!(
                    "open TCP {port} on the server and in the provider's firewall, and check the name's records"
                ),
            ),
        });
    };
    let finding = match unreachable {
        None => Finding::ok(format!("TCP port {port} of {open} is open")),
        Some((ip, error)) => Finding::failed(
            format!(
                "{open} answers on TCP port {port}, but {ip} does not ({error}): some players, and the certificate authority, will go there"
            ),
            format!("remove the name's record for {ip}, or open the port on that address"),
        ),
    };
    Ok((SocketAddr::new(open, port), finding))
}

/// The site's address on loopback, if the certificate there proves that this machine serves it.
async fn served_here(url: &Url) -> Option<SocketAddr> {
    let address = url.is_https.then(|| SocketAddr::from((Ipv4Addr::LOCALHOST, url.port)))?;
    Site { url: url.clone(), address }.open().await.ok().map(|_| address)
}

/// Whether `error` is about this machine's IPv4 or IPv6, and says nothing about the server.
fn lacks_family(ip: &IpAddr, error: &io::Error) -> bool {
    let socket = || if ip.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    matches!(error.kind(), ErrorKind::NetworkUnreachable | ErrorKind::AddrNotAvailable)
        || socket().is_err()
}

/// Gives the server's time.
pub(super) async fn health(site: &Site) -> Step<Option<SystemTime>> {
    let response = site.get("health-check", None).await.map_err(|error| {
        let fix = "check the URL's scheme and port, and the server's log";
        Finding::failed(format!("the port gives no HTTP answer ({error})"), fix)
    })?;
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let answer = format!("/health-check answers {}{}", response.status(), quote(response.body()));
    match response.status() {
        StatusCode::OK => {
            let date = header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
            Ok((date, Finding::ok("the server answers")))
        }
        status if status.is_redirection() => Err(Finding::failed(
            format!("the server redirects to {}", header(LOCATION).unwrap_or("nowhere")),
            "check that site instead",
        )),
        status if status.is_server_error() => Err(Finding::failed(
            format!("a proxy cannot reach tickseal: {answer}"),
            "start tickseal, and give the proxy its --http-port",
        )),
        _ => Err(Finding::failed(
            format!("another program has this port, or a proxy keeps routes back: {answer}"),
            "check the URL, and have the proxy pass every path on",
        )),
    }
}

pub(super) async fn redirect(site: &Site) -> Option<Finding> {
    let response = site.port_80()?.get("", None).await.ok();
    let location = response.as_ref().and_then(|response| response.headers().get(LOCATION));
    Some(if location.is_some_and(|location| location.as_bytes().starts_with(b"https://")) {
        Finding::ok("HTTP leads to HTTPS")
    } else {
        Finding::warning(
            "port 80 does not redirect, so a link without https:// may lead nowhere",
            "open TCP 80 in the firewall",
        )
    })
}

pub(super) fn clock(server: Option<SystemTime>) -> Finding {
    let Some(server) = server else {
        return Finding::warning("the answer has no Date header", "have the proxy pass it on");
    };
    let (skew, way) = match server.duration_since(SystemTime::now()) {
        Ok(ahead) => (ahead, "ahead of"),
        Err(behind) => (behind.duration(), "behind"),
    };
    let amount = humantime::format_duration(Duration::from_secs(skew.as_secs()));
    let message = format!(
        "the server's clock is {amount} {way} this machine's, so tokens and credentials made \
         elsewhere expire at the wrong time"
    );
    let fix = "run `timedatectl set-ntp true` on whichever is wrong";
    match skew {
        _ if skew <= CLOCK_NOISE => Finding::ok("the server's clock agrees with this machine's"),
        _ if skew <= MAX_CLOCK_SKEW => Finding::warning(message, fix),
        _ => Finding::failed(message, fix),
    }
}
