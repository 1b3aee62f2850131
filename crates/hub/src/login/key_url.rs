//! Follows the URL at which an identity provider publishes its keys, as it rotates them.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{CACHE_CONTROL, LOCATION};
use bytes::Bytes;
use jsonwebtoken::DecodingKey;
use tickseal_https::{Endpoint, read_body};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use super::keys::{self, Source};
use crate::config_error::ConfigError;
use crate::reloadable::Reloadable;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY_BYTES: usize = 1024 * 1024;
/// Anyone can send a token with an unknown signature, so those cause at most one fetch in this time.
const MIN_INTERVAL: Duration = Duration::from_secs(5);
/// How long a key that the provider has withdrawn may still be accepted.
const MAX_INTERVAL: Duration = Duration::from_secs(300);

pub(super) struct KeyUrl {
    endpoint: Endpoint,
    keys: Reloadable<Vec<DecodingKey>>,
    /// Locked during a fetch, so that logins which arrive together share one.
    state: Mutex<State>,
}

struct State {
    /// What the keys were read from. An unchanged answer repeats no warning.
    body: Option<Bytes>,
    /// The time between scheduled fetches.
    interval: Duration,
    /// Until then, no login causes a fetch.
    cooldown_end: Instant,
}

impl KeyUrl {
    /// Fetches the keys for the first time, into `keys`.
    pub(super) async fn new(
        url: &str,
        keys: Reloadable<Vec<DecodingKey>>,
    ) -> Result<Arc<Self>, ConfigError> {
        let state = State { body: None, interval: MAX_INTERVAL, cooldown_end: Instant::now() };
        let endpoint = Endpoint::new(url).map_err(|error| ConfigError(error.to_string()))?;
        let this = Arc::new(Self { endpoint, keys, state: state.into() });
        this.fetch(&mut *this.state.lock().await).await?;
        Ok(this)
    }

    pub(super) async fn keep_refreshing(self: Arc<Self>) {
        loop {
            let interval = self.state.lock().await.interval;
            sleep(interval).await;
            self.refresh().await;
        }
    }

    pub(super) async fn refresh(&self) {
        self.fetch_or_warn(&mut *self.state.lock().await).await;
    }

    /// For a token that no known key has signed.
    pub(super) async fn refresh_unless_recent(&self) {
        let mut state = self.state.lock().await;
        if Instant::now() >= state.cooldown_end {
            // Before as well as after, since a client that disconnects cancels the fetch.
            state.cooldown_end = Instant::now() + MIN_INTERVAL;
            self.fetch_or_warn(&mut state).await;
            state.cooldown_end = Instant::now() + MIN_INTERVAL;
        }
    }

    async fn fetch_or_warn(&self, state: &mut State) {
        if let Err(error) = self.fetch(state).await {
            tracing::warn!("keeping the old JWT keys, since their URL failed: {error}");
        }
    }

    async fn fetch(&self, state: &mut State) -> Result<(), ConfigError> {
        let late = |_| format!("no answer within {} s", FETCH_TIMEOUT.as_secs());
        let answer = timeout(FETCH_TIMEOUT, self.download()).await.map_err(late).flatten();
        let (headers, body) = answer.map_err(ConfigError)?;
        if state.body.as_ref() != Some(&body) {
            let keys = keys::parse(&String::from_utf8_lossy(&body), Source::Url)?;
            tracing::info!(count = keys.len(), "fetched the JWT keys");
            self.keys.set(keys.into());
            state.body = Some(body);
        }
        state.interval =
            max_age(&headers).unwrap_or(MAX_INTERVAL).clamp(MIN_INTERVAL, MAX_INTERVAL);
        Ok(())
    }

    async fn download(&self) -> Result<(HeaderMap, Bytes), String> {
        let response = self.endpoint.get().await.map_err(|error| format!("no answer: {error}"))?;
        if !response.status().is_success() {
            return Err(match response.headers().get(LOCATION) {
                Some(location) => format!("it redirects to {location:?}; give that URL"),
                None => format!("it answered {}", response.status()),
            });
        }
        let response = read_body(response, MAX_BODY_BYTES).await;
        let (head, body) =
            response.map_err(|error| format!("cannot read the answer: {error}"))?.into_parts();
        Ok((head.headers, body))
    }
}

fn max_age(headers: &HeaderMap) -> Option<Duration> {
    let mut directives = headers.get(CACHE_CONTROL)?.to_str().ok()?.split(',');
    let seconds = directives.find_map(|directive| directive.trim().strip_prefix("max-age="))?;
    seconds.parse().ok().map(Duration::from_secs)
}
