//! Keeps a certificate from an ACME authority among the server's secrets, and orders the next in
//! time.

use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;
use tokio::time::sleep;

use super::sharing::{self, Turn};
use super::{Certificate, Validity, date, order, provider};
use crate::serve::Secrets;

/// Seconds between failed orders. Let's Encrypt allows five failures at once, and five an hour.
const RETRIES: [u64; 7] = [5, 30, 120, 300, 900, 900, 1800];
const LAST_RETRY: u64 = 3600;
/// Timers stand still while a machine is suspended, so the clock is read again this often.
const MAX_SLEEP: Duration = Duration::from_secs(600);

pub(super) struct Acme {
    names: Vec<String>,
    directory: String,
    secrets: Secrets,
    certificate: Arc<Certificate>,
    /// When to order, unless that is at once.
    renewal: Option<SystemTime>,
    /// The stored certificates, as they were when they were last looked at.
    seen: Vec<String>,
}

impl Acme {
    pub(super) async fn load(
        names: Vec<String>,
        directory: String,
        secrets: Secrets,
        certificate: Arc<Certificate>,
    ) -> Self {
        let mut acme = Self { names, directory, secrets, certificate, renewal: None, seen: vec![] };
        if let Err(error) = acme.adopt().await {
            tracing::warn!("{error:#}");
        }
        acme
    }

    /// Takes the best of the stored certificates, unless the one at hand is as good. One that is
    /// not the right one serves until there is a new one.
    async fn adopt(&mut self) -> Result<()> {
        let stored = self.secrets.variants(Secrets::CERTIFICATE).await?;
        for text in stored.iter().filter(|text| !self.seen.contains(text)) {
            let (certified, validity) = match parse(text) {
                Ok(parsed) => parsed,
                Err(error) => {
                    let place = self.secrets.place(Secrets::CERTIFICATE);
                    tracing::warn!("{place} is of no use: {error:#}");
                    continue;
                }
            };
            let candidate = Certificate::default();
            candidate.replace(certified.clone());
            let is_right = text.lines().next() == Some(&self.origin())
                && self.names.iter().all(|name| candidate.covers(name));
            let rank = |certificate: &Certificate, is_right: bool| {
                let end = certificate.validity().map(|validity| validity.end);
                (is_right, certificate.covers(&self.names[0]), end)
            };
            if rank(&candidate, is_right) > rank(&self.certificate, self.renewal.is_some()) {
                self.certificate.replace(certified);
                self.renewal = is_right.then(|| validity.renewal());
            }
        }
        self.seen = stored;
        Ok(())
    }

    pub(super) async fn keep_renewing(mut self) {
        let mut names = self.names.clone();
        names.sort();
        let names = names.join(",");
        let turn = self.secrets.shared().map(|store| Turn::new(store.clone(), &names));
        if let Some(store) = self.secrets.shared().cloned() {
            let certificate = self.certificate.clone();
            tokio::spawn(async move { sharing::follow_proofs(&store, &certificate).await });
        }
        let longest_sleep = if turn.is_some() { sharing::POLL } else { MAX_SLEEP };
        let mut unsaved: Option<String> = None;
        loop {
            if let Some((text, validity)) = self.order_if_due(turn.as_ref()).await {
                // A clock that is far ahead must not make it order again and again.
                let earliest = SystemTime::now() + validity.lifetime() / 3;
                self.renewal = Some(validity.renewal().max(earliest));
                if let Err(error) = self.secrets.replace(Secrets::CERTIFICATE, &names, &text).await
                {
                    tracing::warn!("{error:#}; a restart would need a new order");
                    unsaved = Some(text);
                } else {
                    unsaved = None;
                }
            } else if let Some(text) = &unsaved
                && self.secrets.replace(Secrets::CERTIFICATE, &names, text).await.is_ok()
            {
                unsaved = None;
            }
            sleep(self.time_left().unwrap_or(sharing::POLL).min(longest_sleep)).await;
        }
    }

    fn time_left(&self) -> Option<Duration> {
        self.renewal?.duration_since(SystemTime::now()).ok()
    }

    async fn order_if_due(&mut self, turn: Option<&Turn>) -> Option<(String, Validity)> {
        if let Some(turn) = turn {
            // In this order, since the node that had the turn may have only just succeeded.
            let has_turn = self.time_left().is_none() && turn.take().await;
            if self.adopt().await.is_err() || !has_turn {
                let elsewhere = "another node is ordering one, and its log says how that goes";
                *self.certificate.failure.write() = Some(elsewhere.into());
                return None;
            }
            *self.certificate.failure.write() = None;
        }
        if self.time_left().is_some() {
            return None;
        }
        let lost = async {
            match turn {
                Some(turn) => turn.lost().await,
                None => pending().await,
            }
        };
        tokio::select! {
            issued = self.order_until_issued() => Some(issued),
            () = lost => None,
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
        let (account, shared) = (self.account_key().await?, self.secrets.shared());
        let pem =
            order::place(&self.directory, account, &self.names, &self.certificate, shared).await?;
        let text = format!("{}\n{pem}", self.origin());
        let (certified, validity) =
            parse(&text).context("the authority's certificate is unusable")?;
        self.certificate.replace(certified);
        Ok((text, validity))
    }

    /// Lets a move from a staging directory to the real one replace the certificate.
    fn origin(&self) -> String {
        format!("# From {}", self.directory)
    }

    async fn account_key(&self) -> Result<PrivatePkcs8KeyDer<'static>> {
        let first = order::new_key()?.serialize_pem();
        let text = self.secrets.get_or(Secrets::ACME_ACCOUNT, &first).await?;
        PrivatePkcs8KeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| {
            let place = self.secrets.place(Secrets::ACME_ACCOUNT);
            format!("{place} holds no key: delete it to get a new one")
        })
    }
}

fn parse(text: &str) -> Result<(CertifiedKey, Validity)> {
    let chain = CertificateDer::pem_slice_iter(text.as_bytes()).map_while(Result::ok);
    let key = PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().context("it has no key")?;
    let certified = CertifiedKey::from_der(chain.collect(), key, &provider())?;
    let validity = Validity::of(certified.end_entity_cert()?).context("it has no dates")?;
    Ok((certified, validity))
}
