//! TLS to other servers. It trusts the system's root certificates, or those in `SSL_CERT_FILE`.

use std::error::Error;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hyper::body::Body;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, RootCertStore};

use super::provider;

pub(super) const USER_AGENT: &str = concat!("tickseal/", env!("CARGO_PKG_VERSION"));

pub(super) type HttpsClient<B> = Client<HttpsConnector<HttpConnector>, B>;

/// The configuration of a TLS client.
pub fn config() -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(
        !roots.is_empty(),
        "no root certificates were found: install ca-certificates, or check SSL_CERT_FILE"
    );
    let builder = ClientConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    Ok(Arc::new(builder.with_no_client_auth()))
}

/// A client for `https` URLs alone.
pub(super) fn https<B>() -> Result<HttpsClient<B>>
where
    B: Body<Data: Send, Error: Into<Box<dyn Error + Send + Sync>>> + Send,
{
    let connector = HttpsConnectorBuilder::new().with_tls_config(Arc::unwrap_or_clone(config()?));
    Ok(Client::builder(TokioExecutor::new()).build(connector.https_only().enable_http1().build()))
}
