//! Asks the authority when to renew (ARI, RFC 9773). That is how it warns of a revocation.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::Bytes;
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, Request};
use http_body_util::Empty;
use instant_acme::CertificateIdentifier;
use rand::random;
use rustls::pki_types::CertificateDer;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tickseal_https::{Client, read_body};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use x509_parser::extensions::ParsedExtension;

use super::date;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 64 * 1024;
/// Between two requests, unless `Retry-After` gives a time within the two limits (§4.3).
const DEFAULT_INTERVAL: Duration = Duration::from_secs(6 * 3600);
const MIN_INTERVAL: Duration = Duration::from_secs(60);
const MAX_INTERVAL: Duration = Duration::from_secs(24 * 3600);
const INTERVAL_AFTER_FAILURE: Duration = Duration::from_secs(3600);

/// What the authority has said about one certificate.
pub(super) struct RenewalInfo {
    pub(super) id: CertificateIdentifier<'static>,
    /// When to renew: a random time in `window`. Absent until the authority has given one.
    pub(super) renewal: Option<SystemTime>,
    window: Option<Range<SystemTime>>,
    pub(super) next_request: SystemTime,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Directory {
    renewal_info: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    suggested_window: Window,
    #[serde(rename = "explanationURL")]
    explanation_url: Option<String>,
}

#[derive(Deserialize)]
struct Window {
    start: String,
    end: String,
}

impl RenewalInfo {
    /// Absent for a certificate that does not name its issuer's key (§4.1).
    pub(super) fn new(certificate: &CertificateDer) -> Option<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        let issuer = parsed.iter_extensions().find_map(|each| match each.parsed_extension() {
            ParsedExtension::AuthorityKeyIdentifier(key) => key.key_identifier.as_ref(),
            _ => None,
        })?;
        let id = CertificateIdentifier::new(issuer.0.into(), parsed.raw_serial().into());
        Some(Self { id, renewal: None, window: None, next_request: SystemTime::UNIX_EPOCH })
    }

    /// Asks again, if it is time to. After a failure, the last answer stands.
    pub(super) async fn refresh(&mut self, directory: &str) {
        if SystemTime::now() >= self.next_request {
            let interval = self.request(directory).await.unwrap_or_else(|error| {
                tracing::warn!("cannot ask {directory} when to renew the certificate: {error:#}");
                INTERVAL_AFTER_FAILURE
            });
            self.next_request = SystemTime::now() + interval;
        }
    }

    /// Gives the time until the next request.
    async fn request(&mut self, directory: &str) -> Result<Duration> {
        let (Directory { renewal_info }, _) = get(directory).await?;
        let Some(url) = renewal_info else { return Ok(MAX_INTERVAL) };
        let url = format!("{}/{}", url.trim_end_matches('/'), self.id);
        let (Answer { suggested_window, explanation_url }, headers) = get(&url).await?;
        let window = parse_time(&suggested_window.start)?..parse_time(&suggested_window.end)?;
        ensure!(!window.is_empty(), "its window ends before it starts");
        if self.window.as_ref() != Some(&window) {
            // Random, so that the authority's clients do not all come at once (§4.2).
            let share = f64::from(u32::from_le_bytes(random())) / f64::from(u32::MAX);
            let renewal = window.start + window.end.duration_since(window.start)?.mul_f64(share);
            let reason = explanation_url.map(|url| format!(": see {url:?}")).unwrap_or_default();
            tracing::info!("the authority suggests renewing on {}{reason}", date(renewal));
            (self.renewal, self.window) = (Some(renewal), Some(window));
        }
        Ok(retry_after(&headers).unwrap_or(DEFAULT_INTERVAL).clamp(MIN_INTERVAL, MAX_INTERVAL))
    }
}

async fn get<T: DeserializeOwned>(url: &str) -> Result<(T, HeaderMap)> {
    let request = Request::get(url).body(Empty::<Bytes>::new())?;
    let exchange = async {
        let response = Client::https()?.send(request).await?;
        ensure!(response.status().is_success(), "it answers {}", response.status());
        let response =
            read_body(response, MAX_ANSWER_BYTES).await.map_err(|error| anyhow!(error))?;
        Ok((serde_json::from_slice(response.body())?, response.into_parts().0.headers))
    };
    tokio::time::timeout(REQUEST_TIMEOUT, exchange).await.context("it does not answer")?
}

/// Clamped to what [`date`] can show.
fn parse_time(text: &str) -> Result<SystemTime> {
    const END_OF_9999: i64 = 253_402_300_799;
    let seconds = OffsetDateTime::parse(text, &Rfc3339)?.unix_timestamp().clamp(0, END_OF_9999);
    Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs()))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
    }
}
