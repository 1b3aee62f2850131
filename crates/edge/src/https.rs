//! The port that HTTPS shares with TURN over TLS and with the certificate authority's check, and
//! what plain HTTP does beside it.

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, HOST};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use tickseal_relay::Entrance;
use tickseal_stream::Stream;
use tokio::io::AsyncBufReadExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::listener::Listener;
use crate::tls::{ACME_PROTOCOL, Certificate};

/// A client that offers protocols is refused unless one of them is here.
const PROTOCOLS: [&[u8]; 4] = [b"http/1.1", b"http/1.0", b"stun.turn", ACME_PROTOCOL];

pub(super) struct Https {
    pub(super) listener: Listener,
    pub(super) gate: Arc<Gate>,
    /// The routes of the plain port.
    pub(super) redirects: Router,
}

pub(super) struct Gate {
    acceptor: TlsAcceptor,
    relay: Entrance,
}

impl Https {
    /// `checks` are answered on the plain port too.
    pub(super) fn new(
        listener: Listener,
        certificate: Arc<Certificate>,
        relay: Entrance,
        checks: Router,
    ) -> Self {
        let mut config = certificate.server_config();
        config.alpn_protocols = PROTOCOLS.map(Vec::from).into();
        let gate = Arc::new(Gate { acceptor: Arc::new(config).into(), relay });
        let port = listener.port;
        // A container's health check must pass while an order keeps failing: a restart won't help.
        let redirects = checks.route("/health-check", get(async || ())).fallback(
            async move |uri: Uri, headers: HeaderMap| redirect(&certificate, port, &uri, &headers),
        );
        Self { listener, gate, redirects }
    }
}

impl Gate {
    /// Makes the handshake, and gives the connection if it speaks HTTP.
    ///
    /// The first byte decides, not ALPN: Chromium offers none for TURN, and many HTTP clients offer
    /// none either.
    pub(super) async fn sort(&self, socket: TcpStream) -> Option<Stream> {
        let mut stream = self.acceptor.accept(socket).await.ok()?;
        if stream.get_ref().1.alpn_protocol() == Some(ACME_PROTOCOL) {
            return None;
        }
        let first = *stream.fill_buf().await.ok()?.first()?;
        let (socket, tls) = stream.into_inner();
        if Entrance::is_for_relay(first) {
            self.relay.admit(socket.into_std().ok()?, tls);
            return None;
        }
        Some(Stream::secure(socket, tls))
    }
}

/// Leads only to names in the certificate, whatever the request claims.
fn redirect(certificate: &Certificate, port: u16, uri: &Uri, headers: &HeaderMap) -> Response {
    if let Some(why) = certificate.absence() {
        let text = format!("This server has no certificate yet: {why}.\n");
        return (StatusCode::SERVICE_UNAVAILABLE, [(CACHE_CONTROL, "no-store")], text)
            .into_response();
    }
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = certificate.name(asked.as_ref().map(Authority::host).as_slice()) else {
        let text = "This server's certificate is not for that name.\n";
        return (StatusCode::MISDIRECTED_REQUEST, text).into_response();
    };
    let path = uri.path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
    let site = authority(&host, port);
    Redirect::permanent(&format!("https://{site}{}", path.unwrap_or("/"))).into_response()
}

/// What follows `https://`.
pub(super) fn authority(host: &str, port: u16) -> String {
    if port == 443 { host.to_owned() } else { format!("{host}:{port}") }
}
