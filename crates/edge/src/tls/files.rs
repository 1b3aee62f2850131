//! The operator's certificate files, picked up again when they change.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::{Certificate, date, provider};

const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Files {
    chain: PathBuf,
    key: PathBuf,
    /// What the certificate should be valid for.
    names: Vec<String>,
    certificate: Arc<Certificate>,
}

impl Files {
    pub(super) fn load(
        chain: PathBuf,
        key: PathBuf,
        names: Vec<String>,
        certificate: Arc<Certificate>,
    ) -> Result<Self> {
        certificate.replace(read(&chain, &key)?);
        Ok(Self { chain, key, names, certificate })
    }

    /// Picks up new files for ever, and logs each fault once.
    pub(super) async fn watch(self) {
        let (this, mut last) = (Arc::new(self), None);
        loop {
            let files = this.clone();
            let look = move || match files.refresh() {
                Ok(()) => files.flaw(),
                Err(fault) => Some(format!("keeping the old certificate: {fault}")),
            };
            let fault = tokio::task::spawn_blocking(look).await.unwrap_or_default();
            if let Some(fault) = fault.as_ref().filter(|_| fault != last) {
                tracing::warn!("{fault}");
            }
            last = fault;
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }

    /// If the files are half written or invalid, the old certificate stays.
    fn refresh(&self) -> Result<()> {
        let chain = read_chain(&self.chain)?;
        if self.certificate.current().is_none_or(|current| current.cert != chain) {
            self.certificate.replace(read(&self.chain, &self.key)?);
            tracing::info!("now using the new certificate in {}", self.chain.display());
        }
        Ok(())
    }

    /// Why browsers will refuse the certificate.
    fn flaw(&self) -> Option<String> {
        let (path, end) = (self.chain.display(), self.certificate.validity()?.end);
        if end < SystemTime::now() {
            return Some(format!("the certificate in {path} expired on {}: renew it", date(end)));
        }
        let name = self.names.iter().find(|name| !self.certificate.covers(name))?;
        Some(format!("the certificate in {path} is not valid for {name}: check --domain"))
    }
}

fn read(chain: &Path, key: &Path) -> Result<CertifiedKey> {
    let certificates = read_chain(chain)?;
    // The parser's own message may quote the file.
    let private = PrivateKeyDer::from_pem_slice(&read_file(key)?)
        .map_err(|_| anyhow!("{} holds no unencrypted PEM key: check --tls-key", key.display()))?;
    CertifiedKey::from_der(certificates, private, &provider()).map_err(|error| {
        anyhow!("{} is not a usable key for {}: {error}", key.display(), chain.display())
    })
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_file(path)?).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    chain.ok_or_else(|| anyhow!("{} holds no PEM certificate: check --tls-cert", path.display()))
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(|error| {
        let advice = match error.kind() {
            ErrorKind::PermissionDenied => {
                "; let a group of the server's user read it and enter the folders above it. For \
                 certbot's files, see \"With certbot\" in docs/reference/https.md"
            }
            _ => "",
        };
        anyhow!("cannot read {}: {error}{advice}", path.display())
    })?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}
