//! Connections and requests to the server under examination.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::header::{AUTHORIZATION, HOST, USER_AGENT};
use axum::http::{HeaderValue, Request, Response, Uri};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tickseal_https::{read_body, tls_config};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::TIMEOUT;

const MAX_BODY_BYTES: usize = 256 * 1024;
/// How much of an answer is quoted.
const MAX_QUOTED_CHARS: usize = 500;

/// A server's address, as players know it.
#[derive(Clone)]
pub struct Url {
    pub(super) is_https: bool,
    /// An IPv6 address is in brackets.
    pub(super) host: String,
    pub(super) port: u16,
    /// Where a proxy has put the server's routes. It ends with a slash.
    pub(super) base: String,
}

impl Url {
    /// Takes what an address bar shows, even with a room's link in it.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let expected = "expected a URL such as https://game.example";
        let text = if text.contains("://") { text.into() } else { format!("https://{text}") };
        let uri: Uri = text.trim().parse().map_err(|_| expected)?;
        let is_https = match uri.scheme_str() {
            Some("https") => true,
            Some("http") => false,
            _ => return Err(expected),
        };
        let host = uri.host().filter(|host| !host.is_empty()).ok_or(expected)?;
        let port = match uri.authority().and_then(|all| all.as_str().strip_prefix(host)) {
            Some("") if is_https => 443,
            Some("") => 80,
            Some(_) => uri.port_u16().ok_or(expected)?,
            None => return Err(expected),
        };
        let base = format!("{}/", uri.path().trim_end_matches("/check").trim_end_matches('/'));
        Ok(Self { is_https, host: host.to_lowercase(), port, base })
    }

    pub(super) fn authority(&self) -> String {
        match (self.is_https, self.port) {
            (true, 443) | (false, 80) => self.host.clone(),
            (_, port) => format!("{}:{port}", self.host),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.is_https { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority(), self.base.trim_end_matches('/'))
    }
}

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) struct Site {
    pub(super) url: Url,
    /// One that is known to accept connections.
    pub(super) address: SocketAddr,
}

impl Site {
    pub(super) async fn open(&self) -> io::Result<Box<dyn Duplex>> {
        let socket = connect(self.address).await?;
        Ok(match self.url.is_https {
            true => Box::new(handshake(socket, &self.url.host).await?),
            false => Box::new(socket),
        })
    }

    /// On a connection of its own to `address`, where a pooling client would look the name up again.
    pub(super) async fn get(
        &self,
        route: &str,
        authorization: Option<HeaderValue>,
    ) -> io::Result<Response<Bytes>> {
        let request = Request::get(format!("{}{route}", self.url.base));
        let request = request.header(USER_AGENT, tickseal_https::USER_AGENT);
        let request = request.header(HOST, self.url.authority()).body(Empty::<Bytes>::new());
        let mut request = request.map_err(io::Error::other)?;
        request.headers_mut().extend(authorization.map(|value| (AUTHORIZATION, value)));
        let stream = TokioIo::new(self.open().await?);
        let exchange = async {
            let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
            tokio::spawn(connection);
            read_body(sender.send_request(request).await?, MAX_BODY_BYTES).await
        };
        with_timeout(async { exchange.await.map_err(io::Error::other) }).await
    }

    /// Where HTTPS on its usual port has its plain counterpart.
    pub(super) fn port_80(&self) -> Option<Self> {
        (self.url.is_https && self.url.port == 443).then(|| Self {
            url: Url { is_https: false, port: 80, ..self.url.clone() },
            address: SocketAddr::new(self.address.ip(), 80),
        })
    }
}

pub(super) async fn with_timeout<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into()))
}

/// IPv4 comes first, as it is what browsers are relayed on.
pub(super) async fn look_up(host: &str) -> io::Result<Vec<IpAddr>> {
    let found = with_timeout(tokio::net::lookup_host((host.trim_matches(['[', ']']), 0))).await?;
    let mut addresses: Vec<_> = found.map(|address| address.ip()).collect();
    addresses.sort_unstable();
    addresses.dedup();
    Ok(addresses)
}

pub(super) async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = with_timeout(TcpStream::connect(address)).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// Offers no ALPN, like Chromium's TURN client.
pub(super) async fn handshake(socket: TcpStream, host: &str) -> io::Result<TlsStream<TcpStream>> {
    let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
    let connector = TlsConnector::from(Arc::new(tls_config().map_err(io::Error::other)?));
    with_timeout(connector.connect(name.map_err(io::Error::other)?, socket)).await
}

/// The start of a body, unless it is a whole page.
pub(super) fn quote(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    match text.trim() {
        text if text.is_empty() || text.starts_with('<') => String::new(),
        text => format!(": {}", text.chars().take(MAX_QUOTED_CHARS).collect::<String>()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_taken_as_people_paste_it() {
        let parsed = |text| Url::parse(text).map(|url| url.to_string());
        assert_eq!(parsed("Game.Example").unwrap(), "https://game.example");
        assert_eq!(parsed("https://game.example:443/?room=X").unwrap(), "https://game.example");
        assert_eq!(parsed("http://[::1]:8080/check").unwrap(), "http://[::1]:8080");
        assert_eq!(parsed("https://game.example/play/").unwrap(), "https://game.example/play");
        for wrong in ["", "ftp://a.example", "https://a:b@a.example", "a.example:99999", "a b"] {
            assert!(parsed(wrong).is_err(), "{wrong}");
        }
    }
}
