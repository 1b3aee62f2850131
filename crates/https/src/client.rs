//! The HTTP/1 client, and the TLS settings under it.

use std::error::Error;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};

/// The `User-Agent` of outgoing requests. Many firewalls refuse a request without one.
pub const USER_AGENT: &str = concat!("tickseal/", env!("CARGO_PKG_VERSION"));
/// Connections to one host that are kept for later requests.
const MAX_IDLE_CONNECTIONS: usize = 16;

type BoxError = Box<dyn Error + Send + Sync>;

/// This machine has nothing to check a server's certificate against.
#[derive(Debug, thiserror::Error)]
#[error("no root certificates were found: install ca-certificates, or check SSL_CERT_FILE")]
pub struct NoRootCertificates;

/// Sends requests whose bodies are `B`, and keeps connections open for further ones.
pub struct Client<B = Full<Bytes>>(legacy::Client<HttpsConnector<HttpConnector>, B>);

impl<B: Body<Data: Send, Error: Into<BoxError>> + Send + Unpin + 'static> Client<B> {
    /// A client that refuses all but `https` URLs.
    pub fn https() -> Result<Self, NoRootCertificates> {
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls_config()?);
        Ok(Self::new(connector.https_only().enable_http1().build()))
    }

    /// A client for `http` URLs. It needs no root certificates, and so trusts no `https` server.
    pub fn http() -> Self {
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(trusting(RootCertStore::empty()));
        Self::new(connector.https_or_http().enable_http1().build())
    }

    fn new(connector: HttpsConnector<HttpConnector>) -> Self {
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        Self(builder.pool_max_idle_per_host(MAX_IDLE_CONNECTIONS).build(connector))
    }

    /// Sends the request, with [`USER_AGENT`] unless it names another.
    pub fn send(&self, mut request: Request<B>) -> ResponseFuture {
        let user_agent = HeaderValue::from_static(USER_AGENT);
        request.headers_mut().entry(header::USER_AGENT).or_insert(user_agent);
        self.0.request(request)
    }
}

/// Reads a response to its end, or fails if its body has more than `max_bytes`.
pub async fn read_body(
    response: Response<Incoming>,
    max_bytes: usize,
) -> Result<Response<Bytes>, BoxError> {
    let (head, body) = response.into_parts();
    Ok(Response::from_parts(head, Limited::new(body, max_bytes).collect().await?.to_bytes()))
}

/// The TLS settings of [`Client::https`], for a caller that makes its own connections.
pub fn tls_config() -> Result<ClientConfig, NoRootCertificates> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() { Err(NoRootCertificates) } else { Ok(trusting(roots)) }
}

fn trusting(roots: RootCertStore) -> ClientConfig {
    #[expect(deprecated, reason = "the other provider, aws-lc, adds minutes to a build")]
    let provider = rustls::crypto::ring::default_provider();
    ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .with_root_certificates(roots)
        .with_no_client_auth()
}
