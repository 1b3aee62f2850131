//! When a certificate is good.

use std::time::{Duration, SystemTime};

use rustls::pki_types::CertificateDer;
use x509_parser::time::ASN1Time;

/// The period in which a certificate is valid.
#[derive(Clone, Copy)]
pub struct Validity {
    start: SystemTime,
    /// When the certificate expires.
    pub end: SystemTime,
}

impl Validity {
    /// Absent if the certificate cannot be parsed.
    pub fn of(certificate: &CertificateDer) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let time = |time: ASN1Time| {
            SystemTime::UNIX_EPOCH + Duration::from_secs(time.timestamp().max(0).unsigned_abs())
        };
        let validity = parsed.validity();
        Some(Self { start: time(validity.not_before), end: time(validity.not_after) })
    }

    /// The length of the period.
    pub fn lifetime(self) -> Duration {
        self.end.duration_since(self.start).unwrap_or_default()
    }

    /// When to renew. It depends on the lifetime, since authorities keep shortening that.
    pub(super) fn renewal(self) -> SystemTime {
        self.end - self.lifetime() / 3
    }
}

/// A certificate's time, for a person. None lies before 1970 or after 9999.
pub fn date(time: SystemTime) -> String {
    let text = humantime::format_rfc3339_seconds(time).to_string();
    format!("{} {} UTC", &text[..10], &text[11..16])
}
