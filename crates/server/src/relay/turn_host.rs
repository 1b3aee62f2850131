//! `--turn-host`, a host of the relay's own, and the name that `turns:` URLs get.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::DnsName;
use tokio::time::sleep;

use crate::tls::{Certificate, url_host};

/// How often to look whether the first certificate has come.
const POLL: Duration = Duration::from_secs(1);

/// Gives a name or an address as URLs have it.
pub(super) fn parse(text: &str) -> Result<String, &'static str> {
    let host = text.trim().trim_end_matches('.').to_lowercase();
    if let Ok(ip) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(url_host(ip))
    } else if DnsName::try_from(host.as_str()).is_ok() {
        Ok(host)
    } else {
        Err(
            "expected an address, or an ASCII name such as turn.game.example, without a scheme or a port",
        )
    }
}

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
        while certificate.absence().is_some() {
            sleep(POLL).await;
        }
        if self.choose(&[]).is_none() {
            tracing::warn!(
                "the certificate is not valid for {host}, so players are offered no TURN over TLS: \
                 give --turn-host a name that is also in --domain, or in the certificate of --tls-cert"
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_a_bare_name_or_address() {
        assert_eq!(parse(" Turn.Example.\n").unwrap(), "turn.example");
        assert_eq!(parse("192.0.2.1").unwrap(), "192.0.2.1");
        assert_eq!(parse("2001:DB8::1").unwrap(), "[2001:db8::1]");
        assert_eq!(parse("[2001:db8::1]").unwrap(), "[2001:db8::1]");
        for wrong in ["", "turn:a.example", "a.example:3478", "192.0.2.1:3478", "*.example"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
