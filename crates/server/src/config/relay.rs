//! The settings of the relay.

use std::net::IpAddr;
use std::num::NonZero;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use ipnet::IpNet;
use rustls::pki_types::DnsName;
use tickseal_edge::tls::url_host;
use tickseal_relay::{Credentials, Quotas};

use super::parse_range;

#[derive(Clone, clap::Args)]
pub(crate) struct RelayConfig {
    /// The name or address that players are given for the relay, where the site's own leads to a
    /// CDN [default: --domain, else --public-ip]
    #[arg(long, value_name = "HOST", value_parser = parse_host)]
    pub(crate) turn_host: Option<String>,

    /// The UDP and TCP port of STUN and TURN. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 3478)]
    pub(crate) turn_port: u16,

    /// A port for TURN over TLS alone. 0 picks a free one [default: 5349 with a certificate but no
    /// HTTPS]
    #[arg(long, value_name = "PORT")]
    pub(crate) turn_tls_port: Option<u16>,

    /// The UDP ports of relayed addresses
    #[arg(long, value_name = "A-B", default_value = "49152-65535", value_parser = parse_ports)]
    pub(crate) relay_ports: RangeInclusive<u16>,

    /// A secret that credentials are made from. All are accepted, and /v1/ice uses the first
    /// [default: turn-secret in the data folder]
    // Secrets and passwords may hold commas, so a variable has one on each line.
    #[arg(long, value_name = "SECRET", value_delimiter = '\n')]
    pub(crate) turn_secret: Vec<String>,

    /// A login that never expires, for clients with a static ICE configuration
    #[arg(long, value_name = "NAME:PASSWORD", value_delimiter = '\n')]
    pub(crate) turn_user: Vec<String>,

    /// A range that may be relayed to, although it is private or this server's own
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    pub(crate) allow_peer: Vec<IpNet>,

    /// In a cluster, where this relay is. /v1/ice?region=NAME prefers the relays of that name
    #[arg(long, value_name = "NAME", value_parser = parse_region)]
    pub(crate) region: Option<String>,

    /// The most allocations in all
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.total)]
    pub(crate) max_allocations: usize,

    /// The most allocations of one user
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.per_user)]
    pub(crate) max_allocations_per_user: usize,

    /// The most allocations from one IPv4 address or IPv6 /64
    #[arg(long, value_name = "N", default_value_t = Quotas::DEFAULT.per_source)]
    pub(crate) max_allocations_per_address: usize,

    /// What one allocation may send in a second, and what it may receive, such as 2MB
    #[arg(long, value_name = "BYTES", default_value_t = Quotas::DEFAULT.bytes_per_second, value_parser = parse_bytes)]
    pub(crate) allocation_rate: NonZero<u64>,

    /// What the relay may send in a calendar month before it refuses new allocations
    #[arg(long, value_name = "BYTES", default_value = "500GB", value_parser = parse_bytes)]
    pub(crate) monthly_traffic: NonZero<u64>,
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
pub(crate) fn parse_user(text: &str) -> Result<Credentials> {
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

/// Gives a name or an address as URLs have it.
fn parse_host(text: &str) -> Result<String, &'static str> {
    let host = text.trim().trim_end_matches('.').to_lowercase();
    if let Ok(ip) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(url_host(ip))
    } else if DnsName::try_from(host.as_str()).is_ok() {
        Ok(host)
    } else {
        Err(
            "expected an address, or an ASCII name such as turn.game.example, without a scheme or a port",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_a_bare_name_or_address() {
        assert_eq!(parse_host(" Turn.Example.\n").unwrap(), "turn.example");
        assert_eq!(parse_host("192.0.2.1").unwrap(), "192.0.2.1");
        assert_eq!(parse_host("2001:DB8::1").unwrap(), "[2001:db8::1]");
        assert_eq!(parse_host("[2001:db8::1]").unwrap(), "[2001:db8::1]");
        for wrong in ["", "turn:a.example", "a.example:3478", "192.0.2.1:3478", "*.example"] {
            assert!(parse_host(wrong).is_err(), "{wrong}");
        }
    }
}
