//! Accepts HTTP connections.
//!
//! It drives hyper itself, rather than through `axum::serve`, so that the hub can take the bare
//! socket back after an upgrade.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use axum::extract::ConnectInfo;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use ipnet::IpNet;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::client_address;

/// Room for thousands of clients that reconnect at once. The kernel may allow less.
const BACKLOG: u32 = 8192;
/// For a request's head, and for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// The most that is buffered for a connection, and so the longest head.
const MAX_BUFFER_BYTES: usize = 64 * 1024;
/// How long requests get to finish once the server is told to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(3);
/// How long to wait when the system has no descriptor for a new connection.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_secs(1);

pub(super) fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let two servers share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|error: io::Error| {
        let (ip, port) = (address.ip(), address.port());
        match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "TCP port {port} is in use: stop the program that has it, or choose another with --http-port"
            ),
            ErrorKind::PermissionDenied => {
                anyhow!("TCP port {port} needs privileges: choose one from 1024 up with --http-port")
            }
            ErrorKind::AddrNotAvailable => anyhow!(
                "{ip} is not an address of this machine: change --listen, or behind NAT use --public-ip"
            ),
            _ => anyhow!("cannot listen on TCP {address}: {error}"),
        }
    })
}

/// Serves until `stop`. Each request carries its client's address as `ConnectInfo<SocketAddr>`.
pub(super) async fn serve(
    listener: TcpListener,
    router: Router,
    proxies: Vec<IpNet>,
    stop: impl Future<Output = ()>,
) {
    let (connections, stopping) = (TaskTracker::new(), CancellationToken::new());
    let proxies: Arc<[IpNet]> = proxies.into();
    let accept = async {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let (router, proxies) = (router.clone(), proxies.clone());
                    connections.spawn(converse(stream, peer, router, proxies, stopping.clone()));
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    };
    tokio::select! {
        () = accept => {}
        () = stop => {}
    }
    drop(listener);
    stopping.cancel();
    connections.close();
    tokio::time::timeout(STOP_TIMEOUT, connections.wait()).await.ok();
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    proxies: Arc<[IpNet]>,
    stopping: CancellationToken,
) {
    stream.set_nodelay(true).ok();
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        let client = client_address::resolve(peer.ip(), request.headers(), &proxies);
        request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, peer.port())));
        router.clone().oneshot(request)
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
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
