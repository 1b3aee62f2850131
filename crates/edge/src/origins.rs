//! `--allow-origin`: which sites' pages may use this server.

use std::collections::HashSet;
use std::net::Ipv6Addr;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router};
use parking_lot::Mutex;
use tokio::time::Instant;
use tower_http::cors::{AllowOrigin, CorsLayer};

use crate::refusal::Reason;

/// Within this time a refused origin is logged once, and only [`MAX_LOGGED`] of them are.
const LOG_PERIOD: Duration = Duration::from_secs(600);
const MAX_LOGGED: usize = 20;
/// Longer than any scheme, DNS name and port together.
const MAX_LOGGED_BYTES: usize = 300;

/// One value of `--allow-origin`.
#[derive(Clone, Debug, PartialEq)]
pub enum OriginPattern {
    /// `*`.
    Any,
    /// The origins of web pages.
    Site {
        /// Such as `https`.
        scheme: String,
        /// It may have a `*` in each label.
        host: String,
        /// A number, `*`, or empty for the scheme's default.
        port: String,
    },
    /// An origin that no browser sends, though another client may. It matches only itself.
    Literal {
        /// The origin as it was given.
        origin: String,
        /// Why no browser sends it.
        flaw: &'static str,
    },
}

impl OriginPattern {
    /// Normalises the origin as browsers do: in lowercase, with no slash and no default port.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const EXPECTED: &str =
            "expected an origin such as https://game.example or https://*.example, without a path";
        if text == "*" {
            return Ok(Self::Any);
        }
        if !text.trim().is_ascii() {
            return Err("expected the name in its ASCII form, which starts with xn--");
        }
        let uri: Uri = text.trim().to_lowercase().parse().map_err(|_| EXPECTED)?;
        let (Some(scheme), Some(authority), "/") = (uri.scheme_str(), uri.authority(), uri.path())
        else {
            return Err(EXPECTED);
        };
        let authority = authority.as_str().rsplit('@').next().unwrap_or_default();
        let literal = |flaw| Self::Literal { origin: format!("{scheme}://{authority}"), flaw };
        Ok(Self::site(scheme, authority).unwrap_or_else(literal))
    }

    /// Fails with the reason why no browser would send it.
    fn site(scheme: &str, authority: &str) -> Result<Self, &'static str> {
        const BAD_HOST: &str = "its host is no name, address or pattern such as *.example";
        // Other schemes stay open, since app shells have their own, such as capacitor://localhost.
        if ["ws", "wss", "file"].contains(&scheme) {
            return Err("the origin of a page starts with http:// or https://");
        }
        let (host, port) = split_port(authority);
        let is_web = matches!(scheme, "http" | "https");
        let host = match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(address) => format!("[{}]", address.parse::<Ipv6Addr>().map_err(|_| BAD_HOST)?),
            None if host.is_empty() || is_web && !is_host_pattern(host) => return Err(BAD_HOST),
            None => host.to_owned(),
        };
        let port = match (scheme, port) {
            (_, "") | ("http", "80") | ("https", "443") => String::new(),
            (_, "*") => port.to_owned(),
            _ => (port.parse::<NonZeroU16>().map(|port| port.to_string()))
                .map_err(|_| "a port is from 1 to 65535, or * for any")?,
        };
        Ok(Self::Site { scheme: scheme.to_owned(), host, port })
    }

    fn matches(&self, origin: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Literal { origin: wanted, .. } => origin == wanted,
            Self::Site { scheme, host, port } => {
                let Some((given_scheme, authority)) = origin.split_once("://") else {
                    return false;
                };
                let (given_host, given_port) = split_port(authority);
                given_scheme == scheme
                    && (port == "*" || given_port == port)
                    && host_matches(host, given_host)
            }
        }
    }
}

fn split_port(authority: &str) -> (&str, &str) {
    authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).unwrap_or((authority, ""))
}

fn is_host_pattern(host: &str) -> bool {
    host.strip_suffix('.')
        .unwrap_or(host)
        .split('.')
        .all(|label| is_name(&label.replacen('*', "x", 1)))
}

fn is_name(label: &str) -> bool {
    !label.is_empty()
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// A `*` stays within its label, except that a first label of `*` alone stands for one or more.
fn host_matches(pattern: &str, host: &str) -> bool {
    let mut labels = host.rsplit('.');
    let ends_alike = pattern.rsplit('.').all(|wanted| {
        labels.next().is_some_and(|label| match wanted.split_once('*') {
            Some((start, end)) => {
                is_name(label) && label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
            }
            None => label == wanted,
        })
    });
    let takes_more = pattern.split('.').next() == Some("*");
    ends_alike && labels.all(|label| takes_more && is_name(label))
}

/// All values of `--allow-origin`. Clones share one log of refusals.
#[derive(Clone)]
pub struct Origins {
    patterns: Arc<[OriginPattern]>,
    log: Arc<Mutex<RefusalLog>>,
}

impl Origins {
    /// Warns of patterns that no page can match.
    pub fn new(patterns: Vec<OriginPattern>) -> Self {
        for pattern in &patterns {
            if let OriginPattern::Literal { origin, flaw } = pattern {
                tracing::warn!("--allow-origin {origin} matches no browser's page: {flaw}");
            }
        }
        Self { patterns: patterns.into(), log: Arc::default() }
    }

    /// Without `--allow-origin`, any site may open a WebSocket, as with a deepstream server.
    pub fn is_restricted(&self) -> bool {
        !self.patterns.is_empty() && !self.patterns.contains(&OriginPattern::Any)
    }

    /// Lets pages of the allowed origins read a route's answers.
    pub fn cors(&self) -> CorsLayer {
        let origins = self.clone();
        let allowed = match self.patterns.contains(&OriginPattern::Any) {
            true => AllowOrigin::any(),
            false => AllowOrigin::predicate(move |_, request| origins.allows(&request.headers)),
        };
        CorsLayer::new()
            .allow_origin(allowed)
            .allow_methods([Method::GET, Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE])
            .max_age(Duration::from_secs(3600))
    }

    /// Browsers do not apply CORS to WebSockets, so the server itself has to refuse other sites.
    pub fn refuse_others(&self, routes: Router) -> Router {
        match self.is_restricted() {
            true => routes.route_layer(from_fn_with_state(self.clone(), check)),
            false => routes,
        }
    }

    /// Only browsers send an `Origin`. The server's own pages are always allowed.
    fn allows(&self, headers: &HeaderMap) -> bool {
        let Some(header) = headers.get(ORIGIN) else { return true };
        let origin = header.to_str().unwrap_or_default();
        let is_own = (origin.split_once("://").zip(headers.get(HOST)))
            .is_some_and(|((_, site), host)| host == site);
        let is_allowed = is_own || self.patterns.iter().any(|pattern| pattern.matches(origin));
        if !is_allowed && let Some(line) = { self.log.lock().line_for(header) } {
            tracing::warn!("{line}");
        }
        is_allowed
    }
}

async fn check(State(origins): State<Origins>, request: Request, next: Next) -> Response {
    if origins.allows(request.headers()) {
        return next.run(request).await;
    }
    let reason = Extension(Reason("origin_not_allowed"));
    (StatusCode::FORBIDDEN, reason, "This site is not among the server's allowed origins.\n")
        .into_response()
}

/// The origins that were logged in the current period.
#[derive(Default)]
struct RefusalLog {
    period_end: Option<Instant>,
    logged: HashSet<String>,
}

impl RefusalLog {
    fn line_for(&mut self, origin: &HeaderValue) -> Option<String> {
        if self.period_end.is_none_or(|end| end <= Instant::now()) {
            *self = Self { period_end: Some(Instant::now() + LOG_PERIOD), logged: HashSet::new() };
        }
        let origin = origin.as_bytes()[..origin.len().min(MAX_LOGGED_BYTES)].escape_ascii();
        if self.logged.len() == MAX_LOGGED || !self.logged.insert(origin.to_string()) {
            return None;
        }
        let is_last = self.logged.len() == MAX_LOGGED;
        let rest = if is_last { "; no more are logged for up to 10 minutes" } else { "" };
        Some(format!(
            "refused the origin \"{origin}\": if it is yours, add it to --allow-origin{rest}"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_origins_as_browsers_send_them() {
        for (pattern, origin, expected) in [
            ("HTTPS://Game.Example:443/", "https://game.example", true),
            ("https://game.example", "https://www.game.example", false),
            ("http://[0:0::1]:5173", "http://[::1]:5173", true),
            ("http://[::1]", "http://[::1]", true),
            ("capacitor://localhost", "capacitor://localhost", true),
            ("https://*.itch.zone", "https://html-classic.itch.zone", true),
            ("https://*.itch.zone", "https://a.b.itch.zone", true),
            ("https://*.itch.zone", "https://itch.zone", false),
            ("https://*.itch.zone", "https://notitch.zone", false),
            ("https://*.itch.zone", "https://a.itch.zone.example", false),
            ("https://*.itch.zone", "https://other.example/.itch.zone", false),
            ("https://*.itch.zone", "https://a.itch.zone:8443", false),
            ("https://*.itch.zone", "http://a.itch.zone", false),
            ("https://*--game.netlify.app", "https://preview-7--game.netlify.app", true),
            ("https://game-*.example", "https://game-a.b.example", false),
            ("http://192.168.1.*:*", "http://192.168.1.20:5173", true),
            ("http://192.168.1.*:*", "http://192.168.1.other.example", false),
            ("http://localhost:*", "http://localhost", true),
            ("http://localhost:*", "null", false),
        ] {
            let matches = OriginPattern::parse(pattern).unwrap().matches(origin);
            assert_eq!(matches, expected, "{pattern} and {origin}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn refusals_are_logged_once_each_up_to_a_bound_and_again_later() {
        let mut log = RefusalLog::default();
        let mut count_lines = || {
            let origins = (0..1000).map(|n| HeaderValue::from(n / 2));
            origins.filter_map(|origin| log.line_for(&origin)).count()
        };
        assert_eq!((count_lines(), count_lines()), (MAX_LOGGED, 0));
        tokio::time::advance(LOG_PERIOD).await;
        assert_eq!(count_lines(), MAX_LOGGED);
    }
}
