//! The check of the site's certificate, and what failed handshakes mean.

use std::io;
use std::time::{Duration, SystemTime};

use axum::body::Bytes;
use axum::http::header::LOCATION;
use axum::http::{Response, StatusCode};
use rustls::CertificateError::{self, *};
use rustls::pki_types::UnixTime;
use tickseal_edge::tls::{Validity, date};

use super::site::{self, Site, quote};
use super::{Finding, Step};

const DAY: Duration = Duration::from_secs(86_400);
/// Renewal is due when a third of the lifetime is left. It is overdue at a quarter, or at this.
const SHORT_NOTICE: Duration = Duration::from_secs(21 * 86_400);
const RENEW: &str = "with --domain, the server's log says why renewal fails; with --tls-cert or \
                     a proxy, renew the files";
const REORDER: &str = "fix that, and restart the server to order again at once";

pub(super) async fn check(site: &Site) -> Step<()> {
    if !site.url.is_https {
        return plain(site).await;
    }
    tickseal_https::tls_config().map_err(|error| {
        Finding::failed("this machine cannot judge certificates", error.to_string())
    })?;
    let attempt =
        async { site::handshake(site::connect(site.address).await?, &site.url.host).await };
    let stream = match attempt.await {
        Ok(stream) => stream,
        Err(error) => return Err(no_handshake(site, &error).await),
    };
    let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
    let Some(validity) = chain.first().and_then(Validity::of) else {
        return Ok(((), Finding::ok("it is trusted")));
    };
    let left = validity.end.duration_since(SystemTime::now()).unwrap_or_default();
    let until = format!("until {}, in {} days", date(validity.end), left.as_secs() / DAY.as_secs());
    let finding = if left < SHORT_NOTICE.min(validity.lifetime() / 4) {
        Finding::warning(format!("it is valid only {until}: its renewal is overdue"), RENEW)
    } else {
        Finding::ok(format!("it is trusted, and valid {until}"))
    };
    Ok(((), finding))
}

async fn plain(site: &Site) -> Step<()> {
    let response = site.get("", None).await.ok();
    if let Some(why) = response.as_ref().and_then(why_no_certificate) {
        return Err(Finding::failed(format!("this port says{why}"), REORDER));
    }
    let location = response.as_ref().and_then(|response| response.headers().get(LOCATION));
    let location = location.and_then(|location| location.to_str().ok());
    if let Some(https) = location.filter(|location| location.starts_with("https://")) {
        let fix = format!("run `tickseal doctor {https}`");
        return Err(Finding::failed("this port only redirects to HTTPS", fix));
    }
    let finding = if site.address.ip().is_loopback() {
        Finding::ok("none is needed on loopback")
    } else {
        Finding::failed(
            "it is plain HTTP: logins can be read on the way, and HTTPS pages cannot use the server",
            "start it with --domain, or put a proxy with a certificate in front",
        )
    };
    Ok(((), finding))
}

async fn no_handshake(site: &Site, error: &io::Error) -> Finding {
    if let Some(finding) = refusal(error, &site.url.host) {
        return finding;
    }
    if let Some(plain) = site.port_80()
        && let Ok(response) = plain.get("", None).await
        && let Some(why) = why_no_certificate(&response)
    {
        return Finding::failed(format!("the TLS handshake fails, and port 80 says{why}"), REORDER);
    }
    Finding::failed(
        format!(
            "the TLS handshake fails ({error}): the server has no certificate yet, or the port is plain HTTP"
        ),
        "read the server's log, or check the URL with http://",
    )
}

/// A server that is still without a certificate tells why on its plain port.
fn why_no_certificate(response: &Response<Bytes>) -> Option<String> {
    let words = quote(response.body());
    (response.status() == StatusCode::SERVICE_UNAVAILABLE && words.contains("no certificate yet"))
        .then_some(words)
}

/// Why the certificate that `host` showed was refused, if that is what happened.
pub(super) fn refusal(error: &io::Error, host: &str) -> Option<Finding> {
    let rustls::Error::InvalidCertificate(fault) = error.get_ref()?.downcast_ref()? else {
        return None;
    };
    Some(explain(fault, host))
}

fn explain(fault: &CertificateError, host: &str) -> Finding {
    let when = |time: &UnixTime| date(SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_secs()));
    match fault {
        ExpiredContext { time, not_after } => Finding::failed(
            format!(
                "the certificate expired on {}, and here it is {}",
                when(not_after),
                when(time)
            ),
            RENEW,
        ),
        NotValidYetContext { time, not_before } => Finding::failed(
            format!(
                "the certificate starts on {}, and here it is {}",
                when(not_before),
                when(time)
            ),
            "set this machine's clock, or that of the certificate's issuer",
        ),
        NotValidForName | NotValidForNameContext { .. } => Finding::failed(
            format!("the certificate is not for {host}: {fault}"),
            format!("use a name that it has, or add {host} to --domain"),
        ),
        _ => Finding::failed(
            format!(
                "the certificate is not trusted ({fault}): it is self-signed, from a staging directory, or lacks its chain"
            ),
            "use the default --acme-directory, or give --tls-cert the full chain; for a private authority, set SSL_CERT_FILE here",
        ),
    }
}
