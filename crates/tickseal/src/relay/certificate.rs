//! The operator's certificate files, picked up again when they change.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use parking_lot::{Mutex, RwLock};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use webpki::EndEntityCert;

#[derive(Debug)]
pub(super) struct Certificate {
    chain: PathBuf,
    key: PathBuf,
    provider: Arc<CryptoProvider>,
    current: RwLock<Arc<CertifiedKey>>,
    /// What was last wrong with the files, so that it is logged once.
    fault: Mutex<Option<String>>,
}

impl Certificate {
    pub(super) fn load(chain: PathBuf, key: PathBuf) -> Result<Arc<Self>> {
        #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is small to build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let current = RwLock::new(Arc::new(read(&chain, &key, &provider)?));
        Ok(Arc::new(Self { chain, key, provider, current, fault: Mutex::default() }))
    }

    pub(super) fn server_config(self: &Arc<Self>) -> Result<Arc<ServerConfig>> {
        let builder = ServerConfig::builder_with_provider(self.provider.clone());
        let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
        Ok(Arc::new(builder.with_cert_resolver(self.clone())))
    }

    /// Reads the files again. Should they be half written or unsound, the old certificate stays.
    pub(super) fn refresh(&self) {
        let is_current = |chain: &Vec<_>| *chain == self.current.read().cert;
        let outcome = read_chain(&self.chain).and_then(|chain| {
            if !is_current(&chain) {
                *self.current.write() = Arc::new(read(&self.chain, &self.key, &self.provider)?);
                tracing::info!("now using the new certificate in {}", self.chain.display());
            }
            Ok(())
        });
        let (fault, mut last) = (outcome.err().map(|error| error.to_string()), self.fault.lock());
        if let Some(fault) = fault.as_ref().filter(|_| fault != *last) {
            tracing::warn!("keeping the old certificate: {fault}");
        }
        *last = fault;
    }

    /// A name that a browser will accept this certificate for: the first of `preferred` that is
    /// one, or else one from the certificate.
    pub(super) fn name(&self, preferred: &[&str]) -> Option<String> {
        let current = self.current.read();
        let certificate = EndEntityCert::try_from(current.end_entity_cert().ok()?).ok()?;
        let is_valid = |host: &&str| {
            ServerName::try_from(host.trim_matches(['[', ']']))
                .is_ok_and(|name| certificate.verify_is_valid_for_subject_name(&name).is_ok())
        };
        let mut names = preferred.iter().copied().chain(certificate.valid_dns_names());
        names.find(is_valid).map(str::to_owned)
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

fn read(chain: &Path, key: &Path, provider: &CryptoProvider) -> Result<CertifiedKey> {
    let certificates = read_chain(chain)?;
    // The parser's own message may quote the file.
    let private = PrivateKeyDer::from_pem_slice(&read_file(key)?)
        .map_err(|_| anyhow!("{} holds no unencrypted PEM key: check --tls-key", key.display()))?;
    CertifiedKey::from_der(certificates, private, provider).map_err(|error| {
        anyhow!("{} is not a usable key for {}: {error}", key.display(), chain.display())
    })
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_file(path)?).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    chain.ok_or_else(|| anyhow!("{} holds no PEM certificate: check --tls-cert", path.display()))
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| anyhow!("cannot read {}: {error}", path.display()))
}
