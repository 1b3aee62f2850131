//! Reads a server's public routes.

use bytes::Bytes;
use hyper::header::ACCEPT_ENCODING;
use hyper::{Request, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tickseal_https::{Client, read_body};
use tokio::time::{sleep, timeout};

use super::error::AuditError;
use crate::limits::{DOWNLOAD_TIMEOUT, DOWNLOAD_TRIES, MAX_DOWNLOAD_BYTES, RETRY_PAUSE};

pub(super) struct Site {
    /// Without a slash at its end.
    url: String,
    client: Client,
}

/// Text as one segment of a path.
pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Site {
    pub(super) fn new(url: &str) -> Result<Self, AuditError> {
        let client = match url.split_once("://") {
            Some(("http", _)) => Ok(Client::http()),
            Some(("https", _)) => Client::https().map_err(|error| error.to_string()),
            _ => Err(format!("{url} is not a URL such as https://game.example")),
        };
        let client = client.map_err(AuditError::Unreadable)?;
        Ok(Self { url: url.trim_end_matches('/').into(), client })
    }

    /// The body at a path under `/v1/`, or `None` for 404.
    pub(super) async fn get(&self, path: &str) -> Result<Option<Bytes>, AuditError> {
        self.get_encoded(path, "identity").await
    }

    /// The same, but the body may be gzipped.
    pub(super) async fn get_packed(&self, path: &str) -> Result<Option<Bytes>, AuditError> {
        self.get_encoded(path, "gzip").await
    }

    async fn get_encoded(&self, path: &str, encoding: &str) -> Result<Option<Bytes>, AuditError> {
        let mut tries = 1;
        loop {
            let answer = timeout(DOWNLOAD_TIMEOUT, self.request(path, encoding)).await;
            let answer = answer.unwrap_or_else(|_| Err("no answer came in time".into()));
            match answer.map_err(|cause| self.unreadable(path, &cause))? {
                (StatusCode::OK, body) => return Ok(Some(body)),
                (StatusCode::NOT_FOUND, _) => return Ok(None),
                (StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE, _)
                    if tries < DOWNLOAD_TRIES => {}
                (status, body) => {
                    let refusal: Value = serde_json::from_slice(&body).unwrap_or_default();
                    let reason = refusal["error"].as_str().unwrap_or_default().escape_debug();
                    return Err(self.unreadable(path, &format!("{status} {reason}")));
                }
            }
            tries += 1;
            sleep(RETRY_PAUSE).await;
        }
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T, AuditError> {
        let value = self.json_if_there(path).await?;
        value.ok_or_else(|| self.unreadable(path, "the server has no such thing"))
    }

    pub(super) async fn json_if_there<T: DeserializeOwned>(
        &self,
        path: &str,
    ) -> Result<Option<T>, AuditError> {
        let value = self.get(path).await?.map(|body| serde_json::from_slice(&body)).transpose();
        value.map_err(|error| self.unreadable(path, &error.to_string().escape_debug().to_string()))
    }

    async fn request(&self, path: &str, encoding: &str) -> Result<(StatusCode, Bytes), String> {
        let request = Request::get(format!("{}/v1/{path}", self.url));
        let request = request.header(ACCEPT_ENCODING, encoding).body(Default::default());
        let response = self.client.send(request.map_err(|error| error.to_string())?).await;
        let response = response.map_err(|error| root_cause(&error))?;
        let response = read_body(response, MAX_DOWNLOAD_BYTES).await;
        let response = response.map_err(|error| root_cause(&*error))?;
        Ok((response.status(), response.into_body()))
    }

    fn unreadable(&self, path: &str, cause: &str) -> AuditError {
        AuditError::Unreadable(format!("cannot read {}/v1/{path}: {cause}", self.url))
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
