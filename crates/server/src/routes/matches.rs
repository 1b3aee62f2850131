//! The settings of live matches, and the way to their sockets.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use hyper_util::rt::TokioIo;
use tickseal_live::{Live, LiveLimits, Unadmitted};
use tickseal_sim::replay::MatchId;
use tickseal_stream::Stream;
use tungstenite::handshake::server::create_response_with_body;

use crate::serve::ApiError;

/// Unless it is told otherwise, one address may play in one of this many live matches.
const ADDRESS_SHARE: usize = 4;

#[derive(clap::Args)]
#[group(id = "live")]
pub(super) struct Args {
    /// Refereed and hosted matches at one time
    #[arg(long, value_name = "N", default_value_t = 100)]
    max_live_matches: usize,

    /// How many of those one address may play in [default: a quarter]
    #[arg(long, value_name = "N")]
    max_live_matches_per_address: Option<usize>,

    /// WebSockets to matches of any mode at one time
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    max_live_connections: usize,

    /// How many of those one address may have
    #[arg(long, value_name = "N", default_value_t = 256)]
    max_live_connections_per_address: usize,
}

impl Args {
    pub(super) fn limits(&self) -> LiveLimits {
        let share = self.max_live_matches.div_ceil(ADDRESS_SHARE);
        LiveLimits {
            matches: self.max_live_matches,
            matches_per_address: self.max_live_matches_per_address.unwrap_or(share),
            connections: self.max_live_connections,
            connections_per_address: self.max_live_connections_per_address,
        }
    }
}

pub(super) fn router(live: Arc<Live>) -> Router {
    Router::new().route("/v1/matches/{id}/live", get(upgrade).with_state(live))
}

async fn upgrade(
    State(live): State<Arc<Live>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Path(id): Path<String>,
    request: Request,
) -> Result<Response, ApiError> {
    let id = parse_match_id(&id)?;
    let response = create_response_with_body(&request, Body::empty).map_err(|_| {
        ApiError::new(StatusCode::BAD_REQUEST, "this address takes WebSockets only")
    })?;
    let admission = live.admit(client.ip()).map_err(|refusal| match refusal {
        Unadmitted::Full => ApiError::new(StatusCode::SERVICE_UNAVAILABLE, refusal),
        Unadmitted::Greedy => ApiError::new(StatusCode::TOO_MANY_REQUESTS, refusal),
    })?;
    let upgraded = async move {
        let upgraded = hyper::upgrade::on(request).await.ok()?;
        let parts = upgraded.downcast::<TokioIo<Stream>>().ok()?;
        Some((parts.io.into_inner(), parts.read_buf.to_vec()))
    };
    tokio::spawn(live.connect(id, admission, upgraded));
    Ok(response)
}

pub(super) fn parse_match_id(text: &str) -> Result<MatchId, ApiError> {
    text.parse().map_err(|_| no_such_match())
}

pub(super) fn no_such_match() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "this server has no such match, live or with a replay")
}
