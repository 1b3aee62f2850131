//! The check of the hub: a WebSocket, and a login over it.

use std::io;

use axum::http::StatusCode;
use axum::http::header::USER_AGENT;
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use tickseal_hub::probe::{self, Answer};
use tokio_tungstenite::{WebSocketStream, client_async};
use tungstenite::{ClientRequestBuilder, Error, Message};

use super::site::{Duplex, Site, quote, with_timeout};
use super::{Finding, Login};

const PASS_UPGRADES: &str = "have the proxy pass WebSockets on; nginx needs `proxy_http_version \
                             1.1` and the Upgrade and Connection headers, as in deploy/nginx.conf";

type Socket = WebSocketStream<Box<dyn Duplex>>;

pub(super) async fn log_in(site: &Site, login: Option<&Login>) -> Finding {
    let mut socket = match upgrade(site).await {
        Ok(socket) => socket,
        Err(finding) => return finding,
    };
    let data = login.map_or(json!({}), |login| json!(login)).to_string();
    let answer = match ask(&mut socket, probe::greeting()).await {
        Ok(Answer::Greeted) => ask(&mut socket, probe::login(data)).await,
        other => other,
    };
    with_timeout(async { socket.close(None).await.map_err(io::Error::other) }).await.ok();
    match answer {
        Ok(Answer::LoggedIn) => Finding::ok("a WebSocket opens, and the login is accepted"),
        Ok(Answer::Refused) if login.is_none() => Finding::warning(
            "a WebSocket opens, and the hub wants a login",
            "give one with --login",
        ),
        Ok(Answer::Refused) => Finding::failed(
            "the hub refuses the login: it is wrong or expired, or the login service is down",
            "check --login, and the server's log",
        ),
        Ok(_) => {
            Finding::failed("what answers on /deepstream is no hub", "check the proxy's routes")
        }
        Err(error) => Finding::failed(
            format!(
                "a WebSocket opens but carries nothing ({error}): a proxy holds its frames back"
            ),
            PASS_UPGRADES,
        ),
    }
}

async fn upgrade(site: &Site) -> Result<Socket, Finding> {
    let url = format!("{}/deepstream", site.url).replacen("http", "ws", 1);
    let attempt = async {
        let request = ClientRequestBuilder::new(url.parse().map_err(io::Error::other)?)
            .with_header(USER_AGENT.as_str(), tickseal_https::USER_AGENT);
        let stream = site.open().await?;
        with_timeout(async { Ok(client_async(request, stream).await) }).await
    };
    let seen = match attempt.await {
        Ok(Ok((socket, _))) => return Ok(socket),
        Ok(Err(Error::Http(response))) => {
            let (status, body) = (response.status(), response.body().as_deref());
            let seen = format!("/deepstream answers {status}{}", quote(body.unwrap_or_default()));
            if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&status) {
                let fix =
                    "raise the hub's limits on connections; behind a proxy, set --trusted-proxy";
                return Err(Finding::failed(format!("the hub is full: {seen}"), fix));
            }
            seen
        }
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    let message = format!("HTTP works, but a proxy drops WebSocket upgrades ({seen})");
    Err(Finding::failed(message, PASS_UPGRADES))
}

async fn ask(socket: &mut Socket, question: Vec<u8>) -> io::Result<Answer> {
    with_timeout(async {
        socket.send(Message::binary(question)).await.map_err(io::Error::other)?;
        loop {
            let message = socket.next().await.ok_or(io::ErrorKind::UnexpectedEof)?;
            if let Message::Binary(bytes) = message.map_err(io::Error::other)? {
                return Ok(probe::answer(bytes));
            }
        }
    })
    .await
}
