//! `--role relay`: a node that only relays. It has no database, and can stand far from one.

use std::net::SocketAddr;

use anyhow::{Context as _, Result, ensure};
use axum::Router;
use axum::routing::get;

use super::https::Https;
use super::listener::Listener;
use super::readiness::Readiness;
use super::stop::Signals;
use super::{Args, DataDir, Secrets, http, operator};
use crate::{monitor, relay, tls};

/// It takes no notice of the settings of other parts, so that all nodes can have one file of them.
pub(super) async fn serve(args: Args, signals: Signals, data: &DataDir) -> Result<()> {
    let has_domain = args.tls.domain().is_some();
    ensure!(
        has_domain || args.public_ip.is_some() || args.relay.has_host(),
        "--role relay needs --public-ip or --domain, or else --turn-host: that is where /v1/ice sends players"
    );
    let listen = args.listen_address();
    let bind = |port, flag| Listener::bind(SocketAddr::new(listen, port), flag);
    let http = bind(args.http_port.unwrap_or(if has_domain { 80 } else { 8080 }), "--http-port")?;
    let https = args.tls.https_port().map(|port| bind(port, "--https-port")).transpose()?;
    let secrets = Secrets::new(data, None);
    let identity = tls::Identity::load(args.tls, https.as_ref().map(|l| l.port), &secrets).await?;
    let operator = operator::layer(args.operator_token, &secrets).await?;
    args.relay.require_secret()?;
    let needs_url = "--role relay needs --redis-url: that is how the other nodes learn of it";
    let cluster = args.cluster.connect().await?.context(needs_url)?;

    let (public_ip, rate_limits) = (args.public_ip, !args.no_rate_limits);
    let site = relay::Site { listen, public_ip, rate_limits, cluster: Some(&cluster) };
    let relay = relay::start_alone(args.relay, site, &identity).await?;
    let readiness = Readiness::of_relay(relay.monitor.clone(), cluster.clone());
    monitor::nodes::report_relay(&cluster, readiness.clone(), relay.monitor.clone());
    let router = Router::new()
        .route("/health-check", get(async || ()))
        .merge(readiness.router())
        .merge(monitor::relay_router(relay.monitor.clone()))
        .layer(operator);
    args.log.announce(&format!(
        "tickseal {} is relaying. Ctrl+C stops it.\n  \
         Health     http://{}/health-check\n  \
         Relay      {}\n  \
         Data       {}",
        env!("CARGO_PKG_VERSION"),
        SocketAddr::new(listen, http.port),
        relay.url(),
        data.path().display(),
    ));
    let https = https.zip(identity.certificate.clone()).map(|(listener, certificate)| {
        Https::new(listener, certificate, relay.entrance.clone(), readiness.router())
    });
    relay.follow_public_address();
    identity.keep_fresh();

    let stop = signals.wait(args.drain_timeout, async {
        relay.drain();
        relay.fallen_silent().await;
    });
    let trusted_proxies = args.trusted_proxy;
    http::serve(http::Ports { http, https, trusted_proxies, rate_limits }, router, stop).await;
    relay.shutdown().await;
    cluster.leave().await;
    tracing::info!("stopped");
    Ok(())
}
