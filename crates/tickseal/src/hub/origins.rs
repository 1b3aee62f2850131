//! Which sites' pages may use the hub.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use tower_http::cors::{AllowHeaders, AllowOrigin};

use crate::serve::Context;

/// With no `--allow-origin`, any site may, as with a deepstream server. Browsers do not apply CORS
/// to WebSockets, so with one the server itself has to refuse the others.
pub(super) fn restrict(routes: Router, context: &Context) -> Router {
    let (allowed, cors) = (&context.allowed_origins, context.cors());
    let cors = cors.allow_headers(AllowHeaders::mirror_request());
    if allowed.is_empty() || allowed.iter().any(|origin| origin == "*") {
        return routes.route_layer(cors.allow_origin(AllowOrigin::any()));
    }
    routes.route_layer(cors).route_layer(from_fn_with_state(Arc::from(allowed.as_slice()), check))
}

async fn check(State(allowed): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    if is_allowed(request.headers(), &allowed) {
        return next.run(request).await;
    }
    (StatusCode::FORBIDDEN, "This site is not among the server's allowed origins.\n")
        .into_response()
}

/// Only browsers send an `Origin`. The server's own pages are always allowed.
fn is_allowed(headers: &HeaderMap, allowed: &[String]) -> bool {
    let Some(origin) = headers.get(ORIGIN) else { return true };
    let site = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    let is_own = site.zip(headers.get(HOST)).is_some_and(|((_, site), host)| host == site);
    is_own || allowed.iter().any(|allowed| origin == allowed)
}
