//! The check of `/v1/ice`, and what its answer says of the relay.

use axum::http::{HeaderValue, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use tickseal_relay::Credentials;

use super::site::{Site, quote};
use super::{Finding, Login, Step};

/// More than a tickseal server lists.
const MAX_URLS: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Transport {
    Udp,
    Tcp,
    Tls,
}

/// One TURN URL (RFC 7065).
pub(super) struct Endpoint {
    pub(super) transport: Transport,
    pub(super) host: String,
    pub(super) port: u16,
}

impl Endpoint {
    fn parse(url: &str) -> Option<Self> {
        let (address, query) = url.split_once('?')?;
        let (scheme, address) = address.split_once(':')?;
        let (host, port) = address.rsplit_once(':')?;
        let transport = match (scheme, query) {
            ("turn", "transport=udp") => Transport::Udp,
            ("turn", "transport=tcp") => Transport::Tcp,
            ("turns", "transport=tcp") => Transport::Tls,
            _ => return None,
        };
        Some(Self { transport, host: host.into(), port: port.parse().ok()? })
    }
}

pub(super) struct Ice {
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) login: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    ice_servers: Vec<Server>,
}

#[derive(Deserialize)]
struct Server {
    urls: Vec<String>,
    username: Option<String>,
    credential: Option<String>,
}

pub(super) async fn fetch(site: &Site, login: Option<&Login>) -> Step<Ice> {
    let routes = "have the proxy pass every path on to tickseal";
    let response = site.get("v1/ice", login.and_then(authorization)).await;
    let response =
        response.map_err(|error| Finding::failed(format!("/v1/ice fails ({error})"), routes))?;
    let seen = format!("/v1/ice answers {}{}", response.status(), quote(response.body()));
    match response.status() {
        StatusCode::OK => {}
        StatusCode::UNAUTHORIZED if login.is_none() => {
            return Err(Finding::warning("/v1/ice wants a login", "give one with --login"));
        }
        StatusCode::UNAUTHORIZED => return Err(Finding::failed(seen, "check --login")),
        StatusCode::TOO_MANY_REQUESTS => {
            let fix = "behind a proxy, set --trusted-proxy, or all players count as one";
            return Err(Finding::failed(seen, fix));
        }
        _ => return Err(Finding::failed(seen, routes)),
    }
    let ice = parse(response.body());
    let ice = ice.ok_or_else(|| Finding::failed("/v1/ice lists no TURN server", routes))?;
    let finding = Finding::ok(format!("/v1/ice gives them, for {}", ice.endpoints[0].host));
    Ok((ice, finding))
}

fn parse(body: &[u8]) -> Option<Ice> {
    let answer: Answer = serde_json::from_slice(body).ok()?;
    answer.ice_servers.into_iter().find_map(|Server { urls, username, credential }| {
        let endpoints: Vec<_> =
            urls.iter().filter_map(|url| Endpoint::parse(url)).take(MAX_URLS).collect();
        let login = Credentials { username: username?, password: credential? };
        (!endpoints.is_empty()).then_some(Ice { endpoints, login })
    })
}

fn authorization(login: &Login) -> Option<HeaderValue> {
    let field = |name| login.get(name)?.as_str();
    let value = match field("token") {
        Some(token) => format!("Bearer {token}"),
        None => {
            format!("Basic {}", BASE64.encode([field("username")?, field("password")?].join(":")))
        }
    };
    value.parse().ok()
}
