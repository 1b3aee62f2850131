//! The host name in `turns:` URLs.

use std::sync::Arc;
use std::time::Duration;

use tickseal_edge::tls::Certificate;
use tokio::time::sleep;

/// How often to look whether the first certificate has come.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Chooses the host of `turns:` URLs, which the certificate must be valid for.
#[derive(Clone)]
pub(super) struct TlsHost {
    pub(super) turn_host: Option<String>,
    pub(super) certificate: Option<Arc<Certificate>>,
}

impl TlsHost {
    /// With `--turn-host`, that or none, since the certificate's other names may lead to a CDN.
    /// Without it, the first of `preferred` that the certificate has, or else any that it has.
    pub(super) fn choose(&self, preferred: &[&str]) -> Option<String> {
        let certificate = self.certificate.as_ref()?;
        match &self.turn_host {
            Some(host) => certificate.name(&[host]).filter(|name| name == host),
            None => certificate.name(preferred),
        }
    }

    /// As [`Self::choose`], but without `--turn-host` it settles for `fallback` while the
    /// certificate is missing or has no names.
    pub(super) fn choose_or(&self, preferred: &[&str], fallback: &str) -> Option<String> {
        let may_guess = self.turn_host.is_none() && self.certificate.is_some();
        self.choose(preferred).or_else(|| may_guess.then(|| fallback.to_owned()))
    }

    /// Waits for a certificate, and warns if it is not valid for `--turn-host`.
    pub(super) async fn check(self) {
        let (Some(host), Some(certificate)) = (&self.turn_host, &self.certificate) else { return };
        while certificate.why_missing().is_some() {
            sleep(POLL_INTERVAL).await;
        }
        if self.choose(&[]).is_none() {
            tracing::warn!(
                "the certificate is not valid for {host}, so players are offered no TURN over TLS: \
                 give --turn-host a name that is also in --domain, or in the certificate of --tls-cert"
            );
        }
    }
}
