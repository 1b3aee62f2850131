//! The relay's settings and start-up.

mod ice;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow};
use axum::Router;
use tickseal_relay::{Config, IpNet, Relay, StartError};

use crate::serve::{Context, parse_range};

#[derive(clap::Args)]
#[group(id = "relay")]
pub(crate) struct Args {
    /// The port of STUN and TURN. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 3478)]
    turn_port: u16,

    /// The UDP ports of relayed addresses
    #[arg(long, value_name = "A-B", default_value = "49152-65535", value_parser = parse_ports)]
    relay_ports: RangeInclusive<u16>,

    /// The secret that credentials are made from [default: turn-secret in the data folder]
    #[arg(long, value_name = "SECRET")]
    turn_secret: Option<String>,

    /// A range that may be relayed to, although it is private or this server's own
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    allow_peer: Vec<IpNet>,
}

fn parse_ports(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let ports = text.split_once('-').and_then(|(a, b)| Some(a.parse().ok()?..=b.parse().ok()?));
    ports.ok_or("expected two ports, such as 49152-65535")
}

pub(crate) struct Running {
    relay: Relay,
    router: Router,
    url: String,
}

pub(crate) async fn start(args: Args, context: &Context) -> Result<Running> {
    let secret = args.turn_secret.map_or_else(|| context.data.secret("turn-secret"), Ok)?;
    let mut config = Config::new(SocketAddr::new(context.listen, args.turn_port), &secret);
    config.public_ip = context.public_ip;
    config.relay_ports = args.relay_ports;
    config.allowed_peers = args.allow_peer;
    config.rate_limits = context.rate_limits;
    let relay = Relay::start(config).map_err(|error| match error {
        StartError::Bind { transport, address, source } if source.kind() == ErrorKind::AddrInUse => anyhow!(
            "{transport} port {} is in use: stop the program that has it, or choose another with --turn-port",
            address.port()
        ),
        error => anyhow!("{error}"),
    })?;
    let port = relay.local_addr().port();
    let url = format!("turn:{}", SocketAddr::new(context.advertised_ip(), port));
    Ok(Running { relay, router: ice::router(context, secret, port), url })
}

impl Running {
    pub(crate) fn router(&self) -> Router {
        self.router.clone()
    }

    /// For the operator to read.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) async fn shutdown(self) {
        drop(self.relay);
    }
}
