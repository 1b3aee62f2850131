//! What a failed check of the relay means, and how to fix it.

use std::io::ErrorKind;
use std::net::IpAddr;

use tickseal_relay::is_public;

use super::ice::{Endpoint, Transport};
use super::target::Target;
use super::turn::TurnError;
use super::{CHECK_FROM_OUTSIDE, Finding, certificate};

const BYPASS_CDN: &str = "give --turn-host a name that leads straight to the server, such as a \
                          \"DNS only\" record at Cloudflare";

/// What the other checks of the same address say about a port that gives no answer.
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    /// This machine is behind the server's own NAT, which need not loop packets back.
    BehindSameNat,
    OtherPortAnswers,
    NoPortAnswers,
}

/// The host in `/v1/ice` is silent, and the relay answers at `actual`.
pub(super) fn wrong_host(target: Target, actual: IpAddr) -> Finding {
    let fix = match target.is_named() {
        true => format!("make the DNS record of {} say {actual}", target.endpoint.host),
        false => format!(
            "correct --turn-host if it is set, or else start the server with --public-ip {actual}"
        ),
    };
    wrong_address(target.ip, actual, fix)
}

/// The relay answers at `actual`, but its allocations are said to be at `given`.
pub(super) fn wrong_relayed_address(given: IpAddr, actual: IpAddr) -> Finding {
    wrong_address(given, actual, format!("start the server with --public-ip {actual}"))
}

fn wrong_address(given: IpAddr, actual: IpAddr, fix: String) -> Finding {
    let seen = format!("players are sent to {given}, but the relay answers at {actual}");
    if is_public(given) && !is_public(actual) {
        let message = format!(
            "{seen}: either the address is wrong, or a NAT keeps it from being reached from inside"
        );
        return Finding::warning(message, CHECK_FROM_OUTSIDE);
    }
    let fix = if is_public(actual) { fix } else { "correct --public-ip or --turn-host".into() };
    Finding::failed(format!("the public address is wrong: {seen}"), fix)
}

pub(super) fn explain(target: Target, failure: &TurnError, evidence: Evidence) -> Finding {
    let Endpoint { transport, host, port } = target.endpoint;
    let error = match failure {
        TurnError::Network(error) => error,
        TurnError::Refused(code) => return refusal(*code),
    };
    if let Some(finding) = certificate::refusal(error, host) {
        return finding;
    }
    let protocol = if *transport == Transport::Udp { "UDP" } else { "TCP" };
    let seen = format!("{protocol} port {port} of {host}{}", target.family_note());
    let open = format!(
        "open {protocol} {port} on the server and in the provider's firewall, and publish it if \
         there is a container"
    );
    if matches!(error.kind(), ErrorKind::InvalidData | ErrorKind::UnexpectedEof) {
        let message =
            format!("{seen} does not speak TURN: a proxy or CDN has taken the connection");
        return Finding::failed(message, BYPASS_CDN);
    }
    let ip = target.ip;
    match evidence {
        Evidence::BehindSameNat => Finding::warning(
            format!(
                "{seen} cannot be judged from here ({error}): this machine is the server or shares its NAT, which may not loop back what is sent to {ip}"
            ),
            CHECK_FROM_OUTSIDE,
        ),
        Evidence::NoPortAnswers => Finding::failed(
            format!(
                "{seen} gives no answer ({error}), nor does any other port of the relay: a firewall blocks them, or {ip} is not the server's public address"
            ),
            format!("{open}; behind a proxy or CDN, {BYPASS_CDN}"),
        ),
        Evidence::OtherPortAnswers => Finding::failed(
            format!(
                "{seen} is blocked ({error}), though the relay answers on another: a firewall there or on this network stops it"
            ),
            open,
        ),
    }
}

fn refusal(code: u16) -> Finding {
    let (cause, fix) = match code {
        401 => (
            "the relay refuses the credentials of /v1/ice: it is another server's",
            "check --turn-host and --public-ip, and stop any other TURN server on the port",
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
    Finding::failed(format!("{cause} (error {code})"), fix)
}
