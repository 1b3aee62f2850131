//! The HTTPS port, which also takes the certificate authority's challenge and one other protocol,
//! and the plain port's redirects to it.

use std::sync::Arc;

use axum::http::header::{CACHE_CONTROL, HOST};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Router};
use rustls::ServerConnection;
use tickseal_stream::Stream;
use tokio::io::AsyncBufReadExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use crate::listener::Listener;
use crate::refusal::Reason;
use crate::tls::{ACME_PROTOCOL, Certificate};

/// A protocol other than HTTP that shares the HTTPS port.
pub struct Handoff {
    /// The protocol's name in ALPN.
    pub alpn: &'static [u8],
    /// Whether a connection whose first decrypted byte is this one speaks the protocol.
    pub matches: fn(u8) -> bool,
    /// Takes over a non-blocking socket, with what has been decrypted so far.
    pub take: Box<dyn Fn(std::net::TcpStream, ServerConnection) + Send + Sync>,
}

/// The HTTPS port.
pub struct Https {
    pub(crate) listener: Listener,
    pub(crate) acceptor: Arc<Acceptor>,
    /// The routes of the plain port.
    pub(crate) redirects: Router,
}

pub(crate) struct Acceptor {
    tls: TlsAcceptor,
    handoff: Handoff,
}

impl Https {
    /// The plain port answers `plain_routes` itself, and redirects every other path to this port.
    pub fn new(
        listener: Listener,
        certificate: Arc<Certificate>,
        handoff: Handoff,
        plain_routes: Router,
    ) -> Self {
        let mut config = certificate.server_config();
        // A client that offers protocols is refused unless one of them is here.
        let protocols = [b"http/1.1", b"http/1.0", handoff.alpn, ACME_PROTOCOL];
        config.alpn_protocols = protocols.map(Vec::from).into();
        let acceptor = Arc::new(Acceptor { tls: Arc::new(config).into(), handoff });
        let port = listener.port();
        let redirects = plain_routes.fallback(async move |uri: Uri, headers: HeaderMap| {
            redirect(&certificate, port, &uri, &headers)
        });
        Self { listener, acceptor, redirects }
    }
}

impl Acceptor {
    /// Makes the handshake, and gives the connection if it speaks HTTP.
    ///
    /// The first byte decides, not ALPN: Chromium offers none for TURN, and many HTTP clients offer
    /// none either.
    pub(crate) async fn accept(&self, socket: TcpStream) -> Option<Stream> {
        let mut stream = self.tls.accept(socket).await.ok()?;
        if stream.get_ref().1.alpn_protocol() == Some(ACME_PROTOCOL) {
            return None;
        }
        let first = *stream.fill_buf().await.ok()?.first()?;
        let (socket, tls) = stream.into_inner();
        if (self.handoff.matches)(first) {
            (self.handoff.take)(socket.into_std().ok()?, tls);
            return None;
        }
        Some(Stream::secure(socket, tls))
    }
}

/// Redirects only to names in the certificate, whatever the request claims.
fn redirect(certificate: &Certificate, port: u16, uri: &Uri, headers: &HeaderMap) -> Response {
    if let Some(why) = certificate.why_missing() {
        let text = format!("This server has no certificate yet: {why}.\n");
        let reason = Extension(Reason("no_certificate"));
        return (StatusCode::SERVICE_UNAVAILABLE, reason, [(CACHE_CONTROL, "no-store")], text)
            .into_response();
    }
    let asked = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = certificate.name(asked.as_ref().map(Authority::host).as_slice()) else {
        let text = "This server's certificate is not for that name.\n";
        return (StatusCode::MISDIRECTED_REQUEST, Extension(Reason("wrong_host")), text)
            .into_response();
    };
    let path = uri.path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
    let site = https_authority(&host, port);
    Redirect::permanent(&format!("https://{site}{}", path.unwrap_or("/"))).into_response()
}

/// The host and port as they follow `https://` in a URL.
pub fn https_authority(host: &str, port: u16) -> String {
    if port == 443 { host.to_owned() } else { format!("{host}:{port}") }
}
