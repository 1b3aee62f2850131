//! A URL that the operator has named: a webhook, or an identity provider's keys.

use std::error::Error;

use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::http::request::Builder;
use hyper::{Request, Response, Uri};
use serde_json::Value;

use crate::client::{Client, NoRootCertificates};

/// A URL that speaks JSON, and a client for it.
pub struct Endpoint {
    url: Uri,
    client: Client,
}

/// Why a URL cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum EndpointError {
    /// It is malformed, has another scheme, or holds credentials.
    #[error("it must be an http:// or https:// URL without a user name")]
    Url,
    /// It is an `https` URL, which this machine cannot check.
    #[error(transparent)]
    Tls(#[from] NoRootCertificates),
}

/// A request got no response. The text is the root cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(String);

impl Endpoint {
    /// Checks the URL, and sends nothing.
    pub fn new(url: &str) -> Result<Self, EndpointError> {
        let url: Uri = url.parse().map_err(|_| EndpointError::Url)?;
        let has_plain_host = url.authority().is_some_and(|host| !host.as_str().contains('@'));
        let client = match url.scheme_str() {
            Some("http") if has_plain_host => Client::http(),
            Some("https") if has_plain_host => Client::https()?,
            _ => return Err(EndpointError::Url),
        };
        Ok(Self { url, client })
    }

    /// Sends `body`, with one more header if there is one.
    pub async fn post(
        &self,
        body: &Value,
        header: Option<(HeaderName, HeaderValue)>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let mut request = Request::post(&self.url).header(CONTENT_TYPE, "application/json");
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        self.send(request, body.to_string().into()).await
    }

    /// Fetches the URL.
    pub async fn get(&self) -> Result<Response<Incoming>, Unanswered> {
        let request = Request::get(&self.url).header(ACCEPT, "application/json, */*");
        self.send(request, Full::default()).await
    }

    async fn send(
        &self,
        head: Builder,
        body: Full<Bytes>,
    ) -> Result<Response<Incoming>, Unanswered> {
        let request = head.body(body).map_err(|error| root_cause(&error))?;
        self.client.send(request).await.map_err(|error| root_cause(&error))
    }
}

fn root_cause(error: &dyn Error) -> Unanswered {
    error.source().map_or_else(|| Unanswered(error.to_string()), root_cause)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use hyper::server::conn::http1;
    use hyper::service::service_fn;
    use hyper_util::rt::TokioIo;
    use serde_json::json;
    use tokio::net::TcpListener;

    use super::*;
    use crate::{USER_AGENT, read_body};

    /// A server that answers with the `User-Agent` and the body that it got.
    async fn echo_server() -> Endpoint {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let echo = service_fn(async |request: Request<Incoming>| {
            let user_agent = request.headers()["user-agent"].clone();
            let response = Response::builder().header("seen-agent", user_agent);
            Ok::<_, Infallible>(response.body(request.into_body()).unwrap())
        });
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), echo));
            }
        });
        Endpoint::new(&url).unwrap()
    }

    #[tokio::test]
    async fn a_post_names_its_sender_and_its_answer_is_read_up_to_a_limit() {
        let (endpoint, body) = (echo_server().await, json!([1, 2]));
        let ask = async |limit| read_body(endpoint.post(&body, None).await.unwrap(), limit).await;
        let response = ask(5).await.unwrap();
        assert_eq!(response.headers()["seen-agent"], USER_AGENT);
        assert_eq!(response.body(), "[1,2]");
        assert!(ask(4).await.is_err());
    }

    #[test]
    fn only_web_urls_without_a_user_name_are_taken() {
        for url in ["", "/hook", "a.example", "ftp://a.example", "https://ann:pw@a.example"] {
            assert!(matches!(Endpoint::new(url), Err(EndpointError::Url)), "{url}");
        }
    }
}
