//! Serves HTTP connections, plain or over TLS.
//!
//! It drives hyper itself, rather than through `axum::serve`, so that a WebSocket route can take
//! the stream back after an upgrade.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tickseal_limits::refusals;
use tickseal_stream::Stream;
use tickseal_tasks::Supervisor;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, debug_span};

use crate::connection_limit::{ConnectionLimit, ConnectionSlot};
use crate::handler::Handler;
use crate::https::{Acceptor, Https};
use crate::listener::Listener;
use crate::refusal::PART;

/// For a TLS handshake and the first byte after it.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// For a request's head, and for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// The most that is buffered for a connection, and so the longest head.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
/// How long requests get to finish once the server is told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// Accepts and serves connections until it is stopped.
pub struct Edge(Arc<Connections>);

/// The connections of both ports.
struct Connections {
    limit: ConnectionLimit,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Edge {
    /// Serves `handler` on `https` if there is one, and otherwise on `http`.
    pub fn start(
        http: Listener,
        https: Option<Https>,
        handler: &Handler,
        supervisor: &Supervisor,
    ) -> Self {
        let connections = Arc::new(Connections {
            limit: ConnectionLimit::new(handler.config.rate_limits),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        let listen = |name, listener, tls, handler| {
            let accept = connections.clone().accept(listener, tls, handler);
            let accept = connections.stopping.clone().run_until_cancelled_owned(accept);
            supervisor.spawn_until(name, &connections.stopping, async { _ = accept.await });
        };
        match https {
            Some(Https { listener, acceptor, redirects }) => {
                tracing::info!("TCP port {} redirects to HTTPS", http.port());
                listen("https listener", listener, Some(acceptor), handler.clone());
                listen("http listener", http, None, handler.with_routes(redirects));
            }
            None => listen("http listener", http, None, handler.clone()),
        }
        Self(connections)
    }

    /// Closes the ports, and gives the requests that are under way a moment to finish.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.tasks.close();
        timeout(STOP_TIMEOUT, self.0.tasks.wait()).await.ok();
    }
}

impl Connections {
    async fn accept(
        self: Arc<Self>,
        listener: Listener,
        tls: Option<Arc<Acceptor>>,
        handler: Handler,
    ) {
        loop {
            let (socket, peer) = listener.accept().await;
            let span = debug_span!("connection", %peer);
            let is_proxy = handler.is_trusted_proxy(peer.ip());
            let Some(slot) = self.limit.admit((!is_proxy).then_some(peer.ip())).await else {
                span.in_scope(|| refusals::record(PART, "address_connection_limit"));
                continue;
            };
            let (this, tls, handler) = (self.clone(), tls.clone(), handler.clone());
            let connection = async move {
                let served = async {
                    let stream = this.handshake(socket, tls).await?;
                    this.serve(stream, peer, &handler, &slot).await;
                    Some(())
                };
                if slot.evicted.run_until_cancelled(served).await.is_none() {
                    refusals::record(PART, "connection_evicted");
                }
            };
            self.tasks.spawn(connection.instrument(span));
        }
    }

    async fn handshake(&self, socket: TcpStream, tls: Option<Arc<Acceptor>>) -> Option<Stream> {
        let Some(tls) = tls else { return Some(socket.into()) };
        // Boxed, so that a plain connection sets no memory aside for it.
        let accepted = Box::pin(timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)));
        self.stopping.run_until_cancelled(accepted).await?.ok()?
    }

    async fn serve(
        &self,
        stream: Stream,
        peer: SocketAddr,
        handler: &Handler,
        slot: &ConnectionSlot,
    ) {
        let service = hyper::service::service_fn(|request: Request<Incoming>| {
            slot.note_request();
            let answer = handler.answer(peer, request.map(Body::new));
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
