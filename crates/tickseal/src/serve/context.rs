//! What every part of the server is started with.

use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{Method, Uri};
use tickseal_cluster::Cluster;
use tickseal_store::Store;
use tower_http::cors::{AllowOrigin, CorsLayer};

use super::{DataDir, Secrets};

const ANY_ORIGIN: &str = "*";

pub(crate) struct Context {
    pub(crate) listen: IpAddr,
    pub(crate) public_ip: Option<IpAddr>,
    pub(crate) data: DataDir,
    pub(crate) store: Store,
    pub(crate) secrets: Secrets,
    /// Set with `--redis-url`.
    pub(crate) cluster: Option<Cluster>,
    /// False under `--no-rate-limits`.
    pub(crate) rate_limits: bool,
    /// As browsers write them in the `Origin` header, or `*`.
    pub(crate) allowed_origins: Vec<String>,
}

impl Context {
    /// The address to show to the operator.
    pub(crate) fn advertised_ip(&self) -> IpAddr {
        advertised_ip(self.listen, self.public_ip)
    }

    /// Lets pages of the allowed origins read a route's answers.
    pub(crate) fn cors(&self) -> CorsLayer {
        let origins = if self.allowed_origins.iter().any(|origin| origin == ANY_ORIGIN) {
            AllowOrigin::any()
        } else {
            AllowOrigin::list(self.allowed_origins.iter().filter_map(|origin| origin.parse().ok()))
        };
        CorsLayer::new()
            .allow_origin(origins)
            .allow_methods([Method::GET, Method::POST])
            .allow_headers([AUTHORIZATION, CONTENT_TYPE])
            .max_age(Duration::from_secs(3600))
    }
}

pub(crate) fn advertised_ip(listen: IpAddr, public_ip: Option<IpAddr>) -> IpAddr {
    public_ip.unwrap_or(if listen.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { listen })
}

/// An origin as a browser would send it: lowercase, with no slash and no default port.
pub(super) fn parse_origin(text: &str) -> Result<String, &'static str> {
    if text == ANY_ORIGIN {
        return Ok(text.to_owned());
    }
    let expected = "expected an origin such as https://game.example, without a path";
    let uri: Uri = text.trim().to_lowercase().parse().map_err(|_| expected)?;
    let (Some(scheme), Some(host), "/") = (uri.scheme_str(), uri.host(), uri.path()) else {
        return Err(expected);
    };
    Ok(match (scheme, uri.port_u16()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_are_written_as_browsers_send_them() {
        assert_eq!(parse_origin("HTTPS://Game.Example:443/").unwrap(), "https://game.example");
        assert_eq!(parse_origin("http://[::1]:5173").unwrap(), "http://[::1]:5173");
        assert!(parse_origin("game.example").is_err());
        assert!(parse_origin("https://game.example/play").is_err());
    }
}
