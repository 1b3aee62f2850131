//! `--role verifier`: a node that only works off the verification queue, on all of its cores.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use axum::Router;
use axum::routing::get;
use tickseal_games::Games;
use tickseal_replays::Verifier;

use super::listener::Listener;
use super::stop::Signals;
use super::{Args, DataDir, Readiness, Secrets, http, operator};
use crate::monitor;

/// It takes no notice of the settings of other parts, so that all nodes can have one file of them.
pub(super) async fn serve(args: Args, signals: Signals, data: &DataDir) -> Result<()> {
    let needs_url = "--role verifier needs --database-url: the queue is in PostgreSQL";
    let url = args.database_url.as_ref().context(needs_url)?;
    let listen = args.listen_address();
    let http =
        Listener::bind(SocketAddr::new(listen, args.http_port.unwrap_or(8080)), "--http-port")?;
    let store = data.database_of_server(Some(url)).await?;
    let operator = operator::layer(args.operator_token, &Secrets::new(data, Some(&store))).await?;
    let cluster = args.cluster.connect().await?;
    if let Some(cluster) = &cluster {
        monitor::nodes::report(cluster, "verifier", || serde_json::json!({}));
    }

    let workers = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let games = Arc::new(Games::stored(store.clone(), &data.module_cache()?));
    let keys = data.keys(&store).await?;
    let verifier = Verifier::start(store.clone(), games, keys, false, workers);
    let router = Router::new()
        .route("/health-check", get(async || ()))
        .merge(Readiness::of_verifier(store.clone()).router())
        .merge(monitor::verifier_router(verifier))
        .layer(operator);
    args.log.announce(&format!(
        "tickseal {} is verifying replays, {workers} at a time. Ctrl+C stops it.\n  \
         Health     http://{}/health-check\n  \
         Data       {url}",
        env!("CARGO_PKG_VERSION"),
        SocketAddr::new(listen, http.port),
    ));

    // There is nothing to drain: what it leaves unfinished goes to another node.
    let stop = signals.wait(args.drain_timeout, async {});
    let (trusted_proxies, rate_limits) = (args.trusted_proxy, !args.no_rate_limits);
    http::serve(http::Ports { http, https: None, trusted_proxies, rate_limits }, router, stop)
        .await;
    if let Some(cluster) = &cluster {
        cluster.leave().await;
    }
    store.close().await;
    tracing::info!("stopped");
    Ok(())
}
