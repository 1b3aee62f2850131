//! `/deepstream`, `/api` and `/v1/matchbox`. The hub has their handlers.

use axum::Router;
use tickseal_edge::Origins;
use tickseal_hub::Hub;
use tower_http::cors::{AllowHeaders, AllowOrigin};

/// As with a deepstream server, any site may use these routes and `health_check`, unless
/// `--allow-origin` names some.
pub(super) fn router(hub: &Hub, health_check: Router, origins: &Origins) -> Router {
    let mut cors = origins.cors().allow_headers(AllowHeaders::mirror_request());
    if !origins.is_restricted() {
        cors = cors.allow_origin(AllowOrigin::any());
    }
    origins.refuse_others(hub.router().merge(health_check).route_layer(cors))
}
