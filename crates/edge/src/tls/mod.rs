//! The server's name and certificate: their settings, and where the certificate comes from.

mod acme;
mod certificate;
mod files;
mod order;
mod renewal_info;
mod storage;
mod validity;

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use axum::http::Uri;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::DnsName;
use tickseal_tasks::Supervisor;

pub(crate) use self::certificate::ACME_PROTOCOL;
pub use self::certificate::Certificate;
pub use self::storage::{ACCOUNT_KEY, AcmeStorage, CERTIFICATE, Challenge};
pub use self::validity::{Validity, date};

const LETS_ENCRYPT: &str = "https://acme-v02.api.letsencrypt.org/directory";

/// The settings of HTTPS and its certificate.
#[derive(Clone, Default, clap::Args)]
pub struct TlsConfig {
    /// Serve HTTPS under this name. Without --tls-cert it orders a certificate, and so agrees to
    /// the terms of the authority
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = parse_domain)]
    domain: Vec<String>,

    /// The TCP port that HTTPS and TURN over TLS share. 0 picks a free one [default: 443 with
    /// --domain]
    #[arg(long, value_name = "PORT")]
    https_port: Option<u16>,

    /// The ACME directory of the authority that certificates are ordered from
    #[arg(long, value_name = "URL", default_value = LETS_ENCRYPT, value_parser = parse_directory)]
    acme_directory: String,

    /// A PEM file with your own certificate and its chain. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,

    /// A PEM file with that certificate's private key
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

fn parse_domain(text: &str) -> Result<String, &'static str> {
    let name = text.trim().trim_end_matches('.').to_lowercase();
    if name.parse::<IpAddr>().is_ok() {
        Err("expected a name; an address goes in --public-ip")
    } else if !name.is_ascii() {
        Err("expected the name in its ASCII form, which starts with xn--")
    } else if DnsName::try_from(name.as_str()).is_err() {
        Err("expected a name such as game.example, without https://, a port or a *")
    } else {
        Ok(name)
    }
}

fn parse_directory(text: &str) -> Result<String, &'static str> {
    let is_https = text.parse().is_ok_and(|url: Uri| url.scheme_str() == Some("https"));
    is_https.then(|| text.to_owned()).ok_or("expected an https:// URL")
}

impl TlsConfig {
    /// The name that players are given.
    pub fn domain(&self) -> Option<&str> {
        self.domain.first().map(String::as_str)
    }

    /// Absent if there is no HTTPS. A certificate alone serves only the relay.
    pub fn https_port(&self) -> Option<u16> {
        self.https_port.or(self.domain().map(|_| 443))
    }
}

/// The server's name and certificate.
pub struct Identity {
    /// The name that players are given.
    pub domain: Option<String>,
    /// Absent if the server has no TLS.
    pub certificate: Option<Arc<Certificate>>,
    /// The HTTPS port that was bound.
    pub https_port: Option<u16>,
    /// Where new certificates come from.
    source: Option<Source>,
}

enum Source {
    Files(files::Files),
    Acme(acme::Acme),
}

impl Identity {
    /// Loads the certificate from its files or from `storage`, and orders none yet.
    pub async fn load(
        config: TlsConfig,
        https_port: Option<u16>,
        storage: Arc<dyn AcmeStorage>,
    ) -> Result<Self> {
        let domain = config.domain().map(str::to_owned);
        let certificate = Arc::new(Certificate::default());
        let source = match (config.tls_cert, config.tls_key) {
            (Some(chain), Some(key)) => {
                let files = files::Files::load(chain, key, config.domain, certificate.clone())?;
                Some(Source::Files(files))
            }
            (None, None) if domain.is_some() => {
                let (names, directory) = (config.domain, config.acme_directory);
                let acme = acme::Acme::load(names, directory, storage, certificate.clone());
                Some(Source::Acme(acme.await))
            }
            (None, None) if https_port.is_some() => {
                bail!(
                    "--https-port needs a certificate: give --domain, or --tls-cert and --tls-key"
                )
            }
            (None, None) => None,
            _ => bail!("--tls-cert and --tls-key go together: give both"),
        };
        let certificate = source.is_some().then_some(certificate);
        Ok(Self { domain, certificate, https_port, source })
    }

    /// The host of a URL that TLS will work with, for a server that is otherwise known as `ip`.
    pub fn host(&self, ip: IpAddr) -> String {
        let certified = || self.certificate.as_ref()?.name(&[&url_host(ip)]);
        self.domain.clone().or_else(certified).unwrap_or_else(|| url_host(ip))
    }

    /// Starts to watch the files, or to order certificates. Call it once nothing can fail the start,
    /// so that a server in a restart loop does not use up the authority's rate limits.
    pub fn keep_fresh(self, supervisor: &Supervisor) {
        match self.source {
            Some(Source::Files(files)) => supervisor.spawn("certificate files", files.watch()),
            Some(Source::Acme(acme)) => acme.start(supervisor),
            None => {}
        }
    }
}

/// An address as URLs have it.
pub fn url_host(ip: IpAddr) -> String {
    if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() }
}

#[allow(deprecated, reason = "it lacks post-quantum key exchange, but is small to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_is_a_bare_name() {
        assert_eq!(parse_domain(" Game.Example. ").unwrap(), "game.example");
        let wrong =
            ["", "https://a.example", "a.example:443", "*.example", "192.0.2.1", "ä.example"];
        for text in wrong {
            assert!(parse_domain(text).is_err(), "{text}");
        }
    }
}
