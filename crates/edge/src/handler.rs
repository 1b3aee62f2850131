//! What happens to every request, on its way from the connection to the routes and back.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use axum::http::Method;
use axum::response::Response;
use ipnet::IpNet;
use tower_http::timeout::DeadlineBody;

use crate::transfer::{Budget, bodies};
use crate::{client_address, refusal};

/// For a request's body. Routes that anybody can use allow less, and say so.
const BODY_TIMEOUT: Duration = Duration::from_secs(130);

/// The settings that hold for all routes.
pub struct HandlerConfig {
    /// The proxies whose `X-Forwarded-For` header is believed.
    pub trusted_proxies: Vec<IpNet>,
    /// False lifts the limits on connections and on the memory of bodies.
    pub rate_limits: bool,
    /// A path whose route writes posted bodies to the disk, so that they are not charged as memory.
    pub upload_path: &'static str,
}

/// Answers requests with a router, within the limits on bodies, and counts the refusals.
///
/// A route finds its client's address in `ConnectInfo<SocketAddr>`, and its part of the memory
/// budget in `Extension<Arc<Share>>`.
#[derive(Clone)]
pub struct Handler {
    routes: Router,
    pub(crate) config: Arc<HandlerConfig>,
    bodies: Budget,
}

impl Handler {
    /// A handler for `routes`.
    pub fn new(routes: Router, config: HandlerConfig) -> Self {
        let bodies = Budget::new(config.rate_limits.then_some(bodies::LIMITS));
        Self { routes, config: Arc::new(config), bodies }
    }

    /// A handler for other routes, which shares this one's budget.
    pub(crate) fn with_routes(&self, routes: Router) -> Self {
        Self { routes, ..self.clone() }
    }

    /// A router that needs no socket, and answers as if its requests came from `peer`.
    pub fn in_process(&self, peer: SocketAddr) -> Router {
        let handler = self.clone();
        Router::new().fallback(async move |request: Request| handler.answer(peer, request).await)
    }

    pub(crate) fn is_trusted_proxy(&self, address: IpAddr) -> bool {
        self.config.trusted_proxies.iter().any(|proxy| proxy.contains(&address))
    }

    pub(crate) async fn answer(&self, peer: SocketAddr, mut request: Request) -> Response {
        let HandlerConfig { trusted_proxies, upload_path, .. } = &*self.config;
        let client = client_address::resolve(peer.ip(), request.headers(), trusted_proxies);
        request.extensions_mut().insert(ConnectInfo(SocketAddr::new(client, peer.port())));
        let request = request.map(|body| Body::new(DeadlineBody::new(BODY_TIMEOUT, body)));
        let is_upload = request.method() == Method::POST && request.uri().path() == *upload_path;
        let routes = self.routes.clone();
        let response = bodies::answer(routes, &self.bodies, client, request, is_upload).await;
        refusal::record(&response);
        response
    }
}

#[cfg(test)]
mod tests {
    use axum::body::Bytes;
    use axum::extract::DefaultBodyLimit;
    use axum::extract::rejection::BytesRejection;
    use axum::http::StatusCode;
    use axum::routing::post;
    use tickseal_limits::refusals::{Kind, counts};

    use super::*;
    use crate::refusal::Refusal;

    #[tokio::test]
    async fn only_the_refusal_that_the_client_gets_is_counted() {
        let route = post(async |_: Result<Bytes, BytesRejection>| {
            Refusal::new(StatusCode::GONE, "by_the_route", "gone")
        });
        let routes = Router::new().route("/", route.layer(DefaultBodyLimit::disable()));
        let config =
            HandlerConfig { trusted_proxies: Vec::new(), rate_limits: true, upload_path: "" };
        let handler = Handler::new(routes, config);
        let count = |reason| counts().get(&Kind { part: "http", reason }).copied();
        for (size, status) in [(0, 410), (2 * bodies::LIMITS.per_address, 429)] {
            let request = Request::post("/").body(vec![0; size].into()).unwrap();
            assert_eq!(handler.answer(([192, 0, 2, 1], 1).into(), request).await.status(), status);
            assert_eq!(count("by_the_route"), Some(1));
        }
        assert_eq!(count("address_transfer_limit"), Some(1));
    }
}
