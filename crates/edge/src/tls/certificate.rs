//! The certificate that handshakes get. It can change while the server runs.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use rustls::ServerConfig;
use rustls::pki_types::ServerName;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use webpki::EndEntityCert;

use super::{Validity, provider};

/// The ALPN protocol that an authority offers when it validates a name (RFC 8737 §3).
pub(crate) const ACME_PROTOCOL: &[u8] = b"acme-tls/1";

/// The current certificate, if there is one yet.
#[derive(Debug, Default)]
pub struct Certificate {
    /// Absent until the first order succeeds.
    current: RwLock<Option<Arc<CertifiedKey>>>,
    /// Why the last order failed.
    pub(super) failure: RwLock<Option<String>>,
    /// For each name, the certificate that answers its challenge while an order is under way.
    pub(super) challenges: RwLock<HashMap<String, Arc<CertifiedKey>>>,
}

impl Certificate {
    /// A TLS configuration that always presents the current certificate.
    pub fn server_config(self: &Arc<Self>) -> ServerConfig {
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect("ring has every default version")
            .with_no_client_auth()
            .with_cert_resolver(self.clone())
    }

    pub(super) fn current(&self) -> Option<Arc<CertifiedKey>> {
        self.current.read().clone()
    }

    pub(super) fn replace(&self, new: CertifiedKey) {
        *self.current.write() = Some(Arc::new(new));
    }

    pub(super) fn validity(&self) -> Option<Validity> {
        Validity::of(self.current()?.end_entity_cert().ok()?)
    }

    /// Why there is no certificate, if there is none.
    pub fn why_missing(&self) -> Option<String> {
        let why = || self.failure.read().clone().unwrap_or("one has just been ordered".into());
        self.current().is_none().then(why)
    }

    /// A name that a browser will accept this certificate for: the first of `preferred` that is
    /// one, or else one from the certificate.
    pub fn name(&self, preferred: &[&str]) -> Option<String> {
        let current = self.current()?;
        let certificate = EndEntityCert::try_from(current.end_entity_cert().ok()?).ok()?;
        let is_valid = |host: &&str| {
            ServerName::try_from(host.trim_matches(['[', ']']))
                .is_ok_and(|name| certificate.verify_is_valid_for_subject_name(&name).is_ok())
        };
        let mut names = preferred.iter().copied().chain(certificate.valid_dns_names());
        names.find(is_valid).map(str::to_owned)
    }

    pub(super) fn covers(&self, name: &str) -> bool {
        self.name(&[name]).is_some_and(|found| found == name)
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().is_some_and(|offered| offered.eq([ACME_PROTOCOL])) {
            return self.challenges.read().get(hello.server_name()?).cloned();
        }
        self.current()
    }
}
