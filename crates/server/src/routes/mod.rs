//! The HTTP API, with a module for each resource.
//!
//! A module's `router` takes the parts that its handlers need, and [`router`] merges those that the
//! node's role has. A handler that takes an `Operator` needs the operator's token. A handler refuses
//! with an `ApiError`, whose reason is counted in `/metrics`.

mod admin;
mod embedded;
mod error;
mod games;
mod health;
mod hub;
mod ice;
mod keys;
mod ladders;
mod match_state;
mod matches;
mod metrics;
mod operator;
mod pages;
mod replays;
mod rooms;
mod sdk;

use std::sync::Arc;

use axum::Router;
use tickseal_edge::Origins;

pub(crate) use self::replays::UPLOAD_PATH;
use crate::config::Config;
use crate::context::Context;
use crate::parts::Parts;
use crate::status::Status;

/// Every route of the node.
pub(crate) fn router(
    config: &Config,
    context: &Context,
    status: &Arc<Status>,
    operator_token: &str,
) -> Router {
    let operator = operator::layer(operator_token);
    let Parts { relay: Some(relay), hub: Some(hub), matches: Some(matches), .. } = &status.parts
    else {
        // A node that only relays or only verifies has no routes for players.
        return probes(status).merge(metrics::router(status)).layer(operator);
    };
    let origins = Origins::new(config.allow_origin.clone());
    let access = config.matches.replays.replay_access;
    let mut ice = ice::router(relay.clone(), context).route_layer(origins.cors());
    if config.hub.ice_needs_login {
        // CORS again, since a preflight carries no login and a page must be able to read a refusal.
        ice = hub.require_login(ice).route_layer(origins.cors());
    }
    let api = Router::new()
        .merge(games::router(matches))
        .merge(keys::router(matches.keys.clone()))
        .merge(ladders::router(matches.ladders.clone()))
        .merge(matches::router(matches, access))
        .merge(replays::router(matches, access, context))
        .merge(rooms::router(matches))
        .route_layer(origins.cors())
        .merge(ice)
        .merge(hub::router(hub, health::liveness(status), &origins))
        .merge(health::readiness(status))
        .merge(metrics::router(status))
        .merge(admin::router(status))
        .merge(sdk::router());
    pages::add_to(api, &config.hosting, context.web_root.clone()).layer(operator)
}

/// The routes that a service manager and a load balancer ask. With HTTPS, the plain port has them
/// too, so that they pass while there is no certificate yet: a restart would not bring one.
pub(crate) fn probes(status: &Arc<Status>) -> Router {
    health::liveness(status).merge(health::readiness(status))
}
