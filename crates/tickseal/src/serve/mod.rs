//! `tickseal serve`: starts every part, and stops them in order.

mod client_address;
mod context;
mod data_dir;
mod error;
mod http;
mod web;

use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use axum::http::HeaderValue;
use axum::http::header::X_CONTENT_TYPE_OPTIONS;
use ipnet::IpNet;
use tower_http::set_header::SetResponseHeaderLayer;

pub(crate) use self::context::Context;
use self::data_dir::DataDir;
pub(crate) use self::error::ApiError;
use crate::{hub, matches, relay};

#[derive(clap::Args)]
#[command(after_help = "Every flag is also a variable, such as TICKSEAL_HTTP_PORT, and a key in \
                        the file given by --config, such as http-port.")]
pub(crate) struct Args {
    /// A TOML file of settings. Flags and variables outrank it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The address to listen on [default: 127.0.0.1, or every interface with --public-ip]
    #[arg(long, value_name = "IP")]
    listen: Option<IpAddr>,

    /// The address at which players reach this server
    #[arg(long, value_name = "IP")]
    public_ip: Option<IpAddr>,

    /// The TCP port of the demo, the hub and the API. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 8080)]
    http_port: u16,

    /// The folder for the database and the secrets
    #[arg(long, value_name = "DIR", default_value = "tickseal-data")]
    data_dir: PathBuf,

    /// A site whose pages may use this server, such as https://game.example, or * for all
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', value_parser = context::parse_origin)]
    allow_origin: Vec<String>,

    /// A proxy whose X-Forwarded-For header is believed, as an address or a range
    #[arg(long, value_name = "CIDR", value_delimiter = ',', value_parser = parse_range)]
    trusted_proxy: Vec<IpNet>,

    /// Lift rates, quotas and counts, for load tests. Sizes and the peer filter stay
    #[arg(long)]
    no_rate_limits: bool,

    #[command(flatten, next_help_heading = "Relay")]
    relay: relay::Args,

    #[command(flatten, next_help_heading = "Hub")]
    hub: hub::Args,

    #[command(flatten, next_help_heading = "Rooms, matches and replays")]
    matches: matches::Args,
}

/// A range in CIDR notation, or one address.
pub(crate) fn parse_range(text: &str) -> Result<IpNet, &'static str> {
    let single = || text.parse::<IpAddr>().map(IpNet::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| "expected an address, or a range such as 10.0.0.0/8")
}

pub(crate) fn run(args: Args) -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    // Every connection and every allocation takes a file descriptor.
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("cannot raise the limit on open files: {error}");
    }
    let runtime = tokio::runtime::Runtime::new().context("cannot start threads")?;
    let served = runtime.block_on(serve(args));
    // A replay that is being verified is simply verified again at the next start.
    runtime.shutdown_background();
    served
}

async fn serve(args: Args) -> Result<()> {
    let stop = stop_signal().context("cannot listen for signals")?;
    let listen = args.listen.unwrap_or(match args.public_ip {
        None => Ipv4Addr::LOCALHOST.into(),
        Some(IpAddr::V4(_)) => Ipv4Addr::UNSPECIFIED.into(),
        Some(IpAddr::V6(_)) => std::net::Ipv6Addr::UNSPECIFIED.into(),
    });
    let listener = http::bind(SocketAddr::new(listen, args.http_port))?;
    let data = DataDir::open(args.data_dir)?;
    let context = Context {
        listen,
        public_ip: args.public_ip,
        store: data.database().await?,
        data,
        rate_limits: !args.no_rate_limits,
        allowed_origins: args.allow_origin,
    };

    let relay = relay::start(args.relay, &context).await?;
    let hub = hub::start(args.hub, &context).await?;
    let matches = matches::start(args.matches, &context, hub.hub()).await?;
    let nosniff = HeaderValue::from_static("nosniff");
    let router = (web::router().merge(matches.router()).merge(hub.router()))
        .merge(hub.guard_ice(relay.router()))
        .layer(SetResponseHeaderLayer::overriding(X_CONTENT_TYPE_OPTIONS, nosniff));

    let site = SocketAddr::new(context.advertised_ip(), listener.local_addr()?.port());
    let banner = format!(
        "tickseal {} is running. Ctrl+C stops it.\n  \
         Demo       http://{site}/\n  \
         ICE        http://{site}/v1/ice\n  \
         Signaling  ws://{site}/deepstream\n  \
         Relay      {}\n  \
         Data       {}",
        env!("CARGO_PKG_VERSION"),
        relay.url(),
        context.data.path().display(),
    );
    // A closed standard output is no reason not to serve.
    writeln!(std::io::stdout(), "{banner}").ok();

    http::serve(listener, router, args.trusted_proxy, stop).await;
    matches.shutdown().await;
    hub.shutdown().await;
    relay.shutdown().await;
    context.store.close().await;
    tracing::info!("stopped");
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
