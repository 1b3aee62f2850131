//! When a certificate is good.

use std::time::{Duration, SystemTime};

use rustls::pki_types::CertificateDer;
use x509_parser::time::ASN1Time;

#[derive(Clone, Copy)]
pub(crate) struct Validity {
    start: SystemTime,
    pub(crate) end: SystemTime,
}

impl Validity {
    pub(crate) fn of(certificate: &CertificateDer) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let time = |time: ASN1Time| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(time.timestamp().max(0).unsigned_abs())
        };
        let validity = parsed.validity();
        Some(Self { start: time(validity.not_before), end: time(validity.not_after) })
    }

    pub(crate) fn lifetime(self) -> Duration {
        self.end.duration_since(self.start).unwrap_or_default()
    }

    /// A share of the lifetime rather than a number of days, since lifetimes keep getting shorter.
    pub(super) fn renewal(self) -> SystemTime {
        self.end - self.lifetime() / 3
    }
}

/// A certificate's time, for a person. None lies before 1970 or after 9999.
pub(crate) fn date(time: SystemTime) -> String {
    let text = humantime::format_rfc3339_seconds(time).to_string();
    format!("{} {} UTC", &text[..10], &text[11..16])
}
