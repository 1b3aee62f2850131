//! Keeps a certificate from an ACME authority in storage, and orders the next one in time.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;
use tickseal_tasks::Supervisor;
use tokio::time::sleep;

use super::renewal_info::RenewalInfo;
use super::storage::{ACCOUNT_KEY, AcmeStorage, CERTIFICATE, OrderLease, follow_challenges};
use super::{Certificate, Validity, date, order, provider};

/// Seconds between failed orders. Let's Encrypt allows five failures at once, and five an hour.
const RETRIES: [u64; 7] = [5, 30, 120, 300, 900, 900, 1800];
const LAST_RETRY: u64 = 3600;
/// Timers stand still while a machine is suspended, so the clock is read again this often.
const MAX_SLEEP: Duration = Duration::from_secs(600);
/// Between two attempts to take the lease, while an order is due.
const LEASE_RETRY: Duration = Duration::from_secs(1);
/// An authority that wants every certificate renewed at once gets two orders in this time.
const ORDER_PAIR_INTERVAL: Duration = Duration::from_secs(3600);

pub(super) struct Acme {
    names: Vec<String>,
    directory: String,
    storage: Arc<dyn AcmeStorage>,
    certificate: Arc<Certificate>,
    /// When to order by the certificate's own dates, unless that is at once.
    renewal: Option<SystemTime>,
    /// When the authority wants the certificate renewed, which outranks its dates.
    renewal_info: Option<RenewalInfo>,
    /// When the last two certificates were issued to this process, the earlier first.
    issued: [SystemTime; 2],
    /// The stored certificates, as they were when they were last looked at.
    seen: Vec<String>,
}

impl Acme {
    pub(super) async fn load(
        names: Vec<String>,
        directory: String,
        storage: Arc<dyn AcmeStorage>,
        certificate: Arc<Certificate>,
    ) -> Self {
        let mut acme = Self {
            names,
            directory,
            storage,
            certificate,
            renewal: None,
            renewal_info: None,
            issued: [SystemTime::UNIX_EPOCH; 2],
            seen: vec![],
        };
        if let Err(error) = acme.adopt().await {
            tracing::warn!("{error:#}");
        }
        acme
    }

    /// Takes the best of the stored certificates, unless the one at hand is as good. One from
    /// another authority, or for other names, serves until there is a new one.
    async fn adopt(&mut self) -> Result<()> {
        let stored = self.storage.variants(CERTIFICATE).await?;
        let seen = std::mem::replace(&mut self.seen, stored.clone());
        for text in stored.iter().filter(|text| !seen.contains(text)) {
            let (certified, validity) = match parse(text) {
                Ok(parsed) => parsed,
                Err(error) => {
                    let place = self.storage.describe(CERTIFICATE);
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
                self.schedule(is_right.then(|| validity.renewal()));
            }
        }
        Ok(())
    }

    /// Call it for each new certificate. `None` is for one that must be replaced at once.
    fn schedule(&mut self, renewal: Option<SystemTime>) {
        let current = renewal.and(self.certificate.current());
        self.renewal_info = current.and_then(|current| RenewalInfo::new(current.cert.first()?));
        self.renewal = renewal;
    }

    pub(super) fn start(self, supervisor: &Supervisor) {
        let challenges = follow_challenges(self.storage.clone(), self.certificate.clone());
        supervisor.spawn("acme challenges", challenges);
        supervisor.spawn("acme renewal", self.keep_renewing());
    }

    async fn keep_renewing(mut self) {
        let mut names = self.names.clone();
        names.sort();
        let names = names.join(",");
        let lease = OrderLease::new(self.storage.clone(), &names);
        let longest_sleep = self.storage.poll_interval().min(MAX_SLEEP);
        let mut unsaved: Option<String> = None;
        loop {
            // Nobody may ask about a certificate that has expired (RFC 9773 §4.3).
            if let Some(info) = &mut self.renewal_info
                && self.certificate.validity().is_some_and(|valid| valid.end > SystemTime::now())
            {
                info.refresh(&self.directory).await;
            }
            if let Some((text, validity)) = self.order_if_due(&lease).await {
                // A clock that is far ahead must not make it order again and again.
                let earliest = SystemTime::now() + validity.lifetime() / 3;
                self.schedule(Some(validity.renewal().max(earliest)));
                self.issued = [self.issued[1], SystemTime::now()];
                if let Err(error) = self.storage.replace(CERTIFICATE, &names, &text).await {
                    tracing::warn!("{error:#}; a restart would need a new order");
                    unsaved = Some(text);
                } else {
                    unsaved = None;
                }
                continue;
            }
            if let Some(text) = &unsaved {
                match self.storage.replace(CERTIFICATE, &names, text).await {
                    Ok(()) => unsaved = None,
                    Err(error) => self.storage.log_error(&error, "store the certificate"),
                }
            }
            let next_request = self.renewal_info.as_ref().and_then(|info| until(info.next_request));
            let pause = self.time_left().unwrap_or(LEASE_RETRY).min(longest_sleep);
            sleep(next_request.map_or(pause, |next| next.min(pause))).await;
        }
    }

    fn time_left(&self) -> Option<Duration> {
        let by_dates = self.renewal?;
        let suggested = self.renewal_info.as_ref().and_then(|info| info.renewal);
        let Some((suggested, validity)) = suggested.zip(self.certificate.validity()) else {
            return until(by_dates);
        };
        let earliest = (self.issued[0] + ORDER_PAIR_INTERVAL).min(by_dates);
        // Whatever the authority says, a failed order needs time to be tried again.
        let latest = (validity.end - validity.lifetime() / 10).max(by_dates);
        until(suggested.clamp(earliest, latest))
    }

    async fn order_if_due(&mut self, lease: &OrderLease) -> Option<(String, Validity)> {
        // The lease comes first, since its last holder may have only just stored a certificate.
        let has_lease = self.time_left().is_none() && lease.take().await;
        let adopted = self.adopt().await;
        if let Err(error) = &adopted {
            self.storage.log_error(error, "read the stored certificates");
        }
        if adopted.is_err() || !has_lease {
            let waiting = "another node is ordering one, and its log says how that goes";
            *self.certificate.failure.write() = Some(waiting.into());
            return None;
        }
        *self.certificate.failure.write() = None;
        if self.time_left().is_some() {
            return None;
        }
        tokio::select! {
            issued = self.order_until_issued() => Some(issued),
            () = lease.lost() => None,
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
            *self.certificate.failure.write() = Some(order::without_token(error));
            sleep(delay).await;
        }
    }

    async fn order(&self) -> Result<(String, Validity)> {
        let account = self.account_key().await?;
        // Only an authority that has answered about the old certificate knows of replacing it.
        let replaces = self.renewal_info.as_ref().filter(|info| info.renewal.is_some());
        let replaces = replaces.map(|info| info.id.clone());
        let pem = order::place(
            &self.directory,
            account,
            &self.names,
            replaces,
            &self.certificate,
            &*self.storage,
        )
        .await?;
        let text = format!("{}\n{pem}", self.origin());
        let (certified, validity) =
            parse(&text).context("the authority's certificate is unusable")?;
        self.certificate.replace(certified);
        Ok((text, validity))
    }

    /// The first line of a stored certificate. With it, a change of `--acme-directory` is noticed.
    fn origin(&self) -> String {
        format!("# From {}", self.directory)
    }

    async fn account_key(&self) -> Result<PrivatePkcs8KeyDer<'static>> {
        let first = order::new_key()?.serialize_pem();
        let text = self.storage.get_or(ACCOUNT_KEY, &first).await?;
        PrivatePkcs8KeyDer::from_pem_slice(text.as_bytes()).ok().with_context(|| {
            let place = self.storage.describe(ACCOUNT_KEY);
            format!("{place} holds no key: delete it to get a new one")
        })
    }
}

fn until(time: SystemTime) -> Option<Duration> {
    time.duration_since(SystemTime::now()).ok()
}

fn parse(text: &str) -> Result<(CertifiedKey, Validity)> {
    let chain = CertificateDer::pem_slice_iter(text.as_bytes()).map_while(Result::ok);
    let key = PrivateKeyDer::from_pem_slice(text.as_bytes()).ok().context("it has no key")?;
    let certified = CertifiedKey::from_der(chain.collect(), key, &provider())?;
    let validity = Validity::of(certified.end_entity_cert()?).context("it has no dates")?;
    Ok((certified, validity))
}
