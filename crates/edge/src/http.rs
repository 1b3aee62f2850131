//! Serves HTTP connections, plain or over TLS.
//!
//! It drives hyper itself, rather than through `axum::serve`, so that the hub and live matches can
//! take the stream back after an upgrade.

use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use ipnet::IpNet;
use tickseal_stream::Stream;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower_http::timeout::DeadlineBody;

use super::client_address;
use super::https::{Gate, Https};
use super::listener::Listener;
use super::visitors::{Visit, Visitors};
use crate::transfer::{Budget, bodies};

/// For a TLS handshake and the first byte after it.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// For a request's head, and for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// For a request's body. Routes that strangers can use allow less, and say so.
const BODY_TIMEOUT: Duration = Duration::from_secs(130);
/// The most that is buffered for a connection, and so the longest head.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
/// How long requests get to finish once the server is told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Ports {
    pub(super) http: Listener,
    /// With it, the plain port only redirects.
    pub(super) https: Option<Https>,
    pub(super) trusted_proxies: Vec<IpNet>,
    pub(super) rate_limits: bool,
}

struct Server {
    proxies: Vec<IpNet>,
    visitors: Visitors,
    bodies: Budget,
    connections: TaskTracker,
    stopping: CancellationToken,
}

/// Serves until `stop`. Each request carries its client's address as `ConnectInfo<SocketAddr>`.
pub(super) async fn serve(ports: Ports, router: Router, stop: impl Future<Output = ()>) {
    let Ports { http, https, trusted_proxies, rate_limits } = ports;
    let server = Arc::new(Server {
        proxies: trusted_proxies,
        visitors: Visitors::new(rate_limits),
        bodies: Budget::new(rate_limits.then_some(bodies::LIMITS)),
        connections: TaskTracker::new(),
        stopping: CancellationToken::new(),
    });
    let plain = https.as_ref().map_or(&router, |https| &https.redirects).clone();
    let secure = async {
        match https {
            Some(Https { listener, gate, .. }) => server.accept(listener, Some(gate), router).await,
            None => pending().await,
        }
    };
    tokio::select! {
        () = server.accept(http, None, plain) => {}
        () = secure => {}
        () = stop => {}
    }
    server.stopping.cancel();
    server.connections.close();
    timeout(STOP_TIMEOUT, server.connections.wait()).await.ok();
}

impl Server {
    async fn accept(self: &Arc<Self>, listener: Listener, gate: Option<Arc<Gate>>, router: Router) {
        loop {
            let (socket, peer) = listener.accept().await;
            let is_proxy = self.proxies.iter().any(|proxy| proxy.contains(&peer.ip()));
            let Some(visit) = self.visitors.admit((!is_proxy).then_some(peer.ip())).await else {
                continue;
            };
            let (server, gate, router) = (self.clone(), gate.clone(), router.clone());
            self.connections.spawn(async move {
                let served = async {
                    let stream = server.open(socket, gate).await?;
                    server.converse(stream, peer, router, &visit).await;
                    Some(())
                };
                visit.evicted.run_until_cancelled(served).await;
            });
        }
    }

    async fn open(&self, socket: TcpStream, gate: Option<Arc<Gate>>) -> Option<Stream> {
        let Some(gate) = gate else { return Some(socket.into()) };
        // Boxed, so that a plain connection sets no room aside for it.
        let sorted = Box::pin(timeout(HANDSHAKE_TIMEOUT, gate.sort(socket)));
        self.stopping.run_until_cancelled(sorted).await?.ok()?
    }

    async fn converse(&self, stream: Stream, peer: SocketAddr, router: Router, visit: &Visit) {
        let service = hyper::service::service_fn(|mut request: Request<Incoming>| {
            visit.note_request();
            let client = client_address::resolve(peer.ip(), request.headers(), &self.proxies);
            request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, peer.port())));
            let request = request.map(|body| Body::new(DeadlineBody::new(BODY_TIMEOUT, body)));
            let answer = bodies::answer(router.clone(), &self.bodies, client, request);
            async { Ok::<_, Infallible>(answer.await) }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEAD_TIMEOUT)
                .max_buf_size(MAX_BUFFER_BYTES)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades()
        );
        // An error here is the client's, and ends only its connection.
        if self.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            connection.await.ok();
        }
    }
}
