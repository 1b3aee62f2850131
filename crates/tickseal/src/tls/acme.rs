//! Keeps a certificate from an ACME authority in the data folder, and orders the next in time.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;
use tempfile::NamedTempFile;
use tokio::time::sleep;

use super::{Certificate, Validity, date, order, provider};

const ACCOUNT_FILE: &str = "acme-account-key";
/// The directory's URL, the key and the chain: one file, so that they always belong together.
const CERTIFICATE_FILE: &str = "certificate.pem";

/// Seconds between failed orders. Let's Encrypt allows five failures at once, and five an hour.
const RETRIES: [u64; 7] = [5, 30, 120, 300, 900, 900, 1800];
const LAST_RETRY: u64 = 3600;
/// Timers stand still while a machine is suspended, so the clock is read again this often.
const MAX_SLEEP: Duration = Duration::from_secs(600);

pub(super) struct Acme {
    names: Vec<String>,
    directory: String,
    folder: PathBuf,
    certificate: Arc<Certificate>,
    /// When to order, unless that is at once.
    renewal: Option<SystemTime>,
}

impl Acme {
    /// A stored certificate serves until there is a new one, even if it is not the right one.
    pub(super) fn load(
        names: Vec<String>,
        directory: String,
        folder: &Path,
        certificate: Arc<Certificate>,
    ) -> Self {
        let mut acme = Self { names, directory, folder: folder.into(), certificate, renewal: None };
        let path = folder.join(CERTIFICATE_FILE);
        if path.exists() {
            let text = fs::read_to_string(&path).map_err(anyhow::Error::from);
            match text.and_then(|text| Ok((acme.install(&text)?, text))) {
                Ok((validity, text)) => {
                    let is_right = text.lines().next() == Some(&acme.origin())
                        && acme.names.iter().all(|name| acme.certificate.covers(name));
                    acme.renewal = is_right.then(|| validity.renewal());
                }
                Err(error) => tracing::warn!("{} is of no use: {error:#}", path.display()),
            }
        }
        acme
    }

    pub(super) async fn keep_renewing(mut self) {
        let mut unsaved = None;
        loop {
            let left = |renewal: SystemTime| renewal.duration_since(SystemTime::now()).ok();
            if let Some(left) = self.renewal.and_then(left) {
                sleep(left.min(MAX_SLEEP)).await;
            } else {
                let (text, validity) = self.order_until_issued().await;
                // A clock that is far ahead must not make it order again and again.
                let earliest = SystemTime::now() + validity.lifetime() / 3;
                self.renewal = Some(validity.renewal().max(earliest));
                unsaved = Some(text);
            }
            if let Some(text) = &unsaved {
                match self.save(CERTIFICATE_FILE, text) {
                    Ok(()) => unsaved = None,
                    Err(error) => tracing::warn!("{error:#}; a restart would need a new order"),
                }
            }
        }
    }

    async fn order_until_issued(&self) -> (String, Validity) {
        let names = self.names.join(", ");
        tracing::info!("ordering a certificate for {names} from {}", self.directory);
        let mut delays = RETRIES.into_iter();
        loop {
            let error = match self.order().await {
                Ok((text, validity)) => {
                    let end = date(validity.end);
                    tracing::info!("got a certificate for {names}, valid until {end}");
                    return (text, validity);
                }
                Err(error) => order::explain(&error),
            };
            let delay = Duration::from_secs(delays.next().unwrap_or(LAST_RETRY));
            let again = humantime::format_duration(delay);
            tracing::warn!("no certificate was issued for {names}: {error}. Next try in {again}");
            *self.certificate.failure.write() = Some(error);
            sleep(delay).await;
        }
    }

    async fn order(&self) -> Result<(String, Validity)> {
        let account = self.account_key()?;
        let pem = order::place(&self.directory, account, &self.names, &self.certificate).await?;
        let text = format!("{}\n{pem}", self.origin());
        let validity = self.install(&text).context("the authority's certificate is unusable")?;
        Ok((text, validity))
    }

    /// Lets a move from a staging directory to the real one replace the certificate.
    fn origin(&self) -> String {
        format!("# From {}", self.directory)
    }

    fn install(&self, text: &str) -> Result<Validity> {
        let chain = CertificateDer::pem_slice_iter(text.as_bytes()).map_while(Result::ok);
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().context("it has no key")?;
        let certified = CertifiedKey::from_der(chain.collect(), key, &provider())?;
        let validity = Validity::of(certified.end_entity_cert()?).context("it has no dates")?;
        self.certificate.replace(certified);
        Ok(validity)
    }

    fn account_key(&self) -> Result<PrivatePkcs8KeyDer<'static>> {
        let text = match fs::read_to_string(self.folder.join(ACCOUNT_FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let text = order::new_key()?.serialize_pem();
                self.save(ACCOUNT_FILE, &text)?;
                text
            }
            read => {
                read.with_context(|| format!("cannot read {ACCOUNT_FILE} in the data folder"))?
            }
        };
        PrivatePkcs8KeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| {
            format!("{ACCOUNT_FILE} in the data folder holds no key: delete it to get a new one")
        })
    }

    /// Replaces a file, whole or not at all. Only its owner can read it.
    fn save(&self, name: &str, text: &str) -> Result<()> {
        let write = || {
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(self.folder.join(name)).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| anyhow!("cannot write {name} to the data folder: {}", error.kind()))
    }
}
