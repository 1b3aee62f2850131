//! The lines that tell the operator where a server that has started can be reached.

use std::net::SocketAddr;

use tickseal_edge::https_authority;
use tickseal_edge::tls::Identity;

use crate::config::{Config, Role};
use crate::context::Context;
use crate::parts::{Parts, cores};

pub(crate) fn banner(
    config: &Config,
    context: &Context,
    identity: &Identity,
    parts: &Parts,
    http_port: u16,
    data_location: &str,
) -> String {
    let ip = context.advertised_ip();
    let (s, site) = match identity.https_port {
        Some(port) => ("s", https_authority(&identity.host(ip), port)),
        None => ("", SocketAddr::new(ip, http_port).to_string()),
    };
    let local = SocketAddr::new(context.listen, http_port);
    let health = ("Health", format!("http://{local}/health-check"));
    let relay = ("Relay", parts.relay.iter().map(|relay| &*relay.urls).collect());
    let (activity, mut rows) = match config.role {
        Role::All => {
            let home = if config.hosting.web_root.is_some() { "Game" } else { "Demo" };
            let rows = vec![
                (home, format!("http{s}://{site}/")),
                ("ICE", format!("http{s}://{site}/v1/ice")),
                ("Signaling", format!("ws{s}://{site}/deepstream")),
                relay,
                ("Admin", format!("http{s}://{site}/admin")),
            ];
            ("running".to_owned(), rows)
        }
        Role::Relay => ("relaying".to_owned(), vec![health, relay]),
        Role::Verifier => (format!("verifying replays, {} at a time", cores()), vec![health]),
    };
    rows.push(("Data", data_location.to_owned()));
    let rows: String = rows.iter().map(|(label, value)| format!("\n  {label:11}{value}")).collect();
    format!("tickseal {} is {activity}. Ctrl+C stops it.{rows}", env!("CARGO_PKG_VERSION"))
}
