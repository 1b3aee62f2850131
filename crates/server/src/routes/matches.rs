//! `/v1/matches`: a match's result, and its WebSockets while it is live.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use tickseal_edge::transfer::Share;
use tickseal_live::{Live, SocketRefusal, lodged_summary};
use tickseal_sim::format::MatchId;
use tickseal_store::Store;
use tickseal_websocket::Upgrade;

use super::error::ApiError;
use super::match_state::MatchState;
use super::operator::Operator;
use super::replays::view::ReplayView;
use crate::config::matches::ReplayAccess;
use crate::matches::Matches;

pub(super) fn router(matches: &Matches, access: ReplayAccess) -> Router {
    let (live, view) =
        (matches.live.clone(), ReplayView { replays: matches.replays.clone(), access });
    let store = matches.store.clone();
    Router::new()
        .route("/v1/matches/{id}", get(summary).with_state((live.clone(), view, store)))
        .route("/v1/matches/{id}/live", get(play).with_state(live.clone()))
        .route("/v1/matches/{id}/watch", get(watch).with_state(live))
}

async fn summary(
    State((live, view, store)): State<(Arc<Live>, ReplayView, Store)>,
    operator: Option<Operator>,
    Extension(share): Extension<Arc<Share>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let id = parse_match_id(&id)?;
    // Anybody can give a match dozens of replays, so the answer can be large.
    let _turn = if operator.is_none() { Some(share.turn().await) } else { None };
    let booking = store.booking(&id.to_string()).await?;
    // Asked before the replays: a match stops being live only once its replay is stored.
    let is_live = live.is_live(id).await?;
    let entries = view.replays.of_match(id).await?;
    let lodged = if view.shows_all(&operator) { lodged_summary(&store, id).await? } else { None };
    if !is_live && entries.is_empty() && booking.is_none() && lodged.is_none() {
        return Err(no_such_match());
    }
    let state = MatchState::of(&live, id, booking.as_ref(), is_live, !entries.is_empty()).await;
    let no_show = booking.filter(|_| state == MatchState::NoShow && view.shows_all(&operator));
    let has_conflict = entries.iter().any(|entry| entry.conflict_at.is_some());
    let replays = view.describe_all(entries, operator).await;
    let settling = replays.first().filter(|first| first["settles"] == true);
    let result = match settling {
        Some(replay) => Some(replay["result"].clone()),
        None if replays.is_empty() => None,
        None => view.replays.kept_result(id).await?,
    };
    let mut summary = json!({ "match": id, "state": state, "live": is_live, "result": result, "replays": replays });
    if has_conflict {
        summary["conflict"] = true.into();
    }
    if let Some(lodged) = lodged {
        summary["lodged"] = lodged;
    }
    if let Some(booking) = no_show {
        summary["noShow"] = view.replays.describe_no_show(&booking);
    }
    Ok(Json(summary))
}

async fn play(
    State(live): State<Arc<Live>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Path(id): Path<String>,
    mut request: Request,
) -> Result<Response, ApiError> {
    let id = parse_match_id(&id)?;
    let (response, upgrade) = accept(&mut request)?;
    let permit = live.permit_socket(client.ip()).map_err(|refusal| match refusal {
        SocketRefusal::Full => {
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "match_connection_limit", refusal)
        }
        SocketRefusal::AddressFull => {
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "address_match_connection_limit", refusal)
        }
    })?;
    tokio::spawn(live.connect(id, permit, upgrade.finish()));
    Ok(response)
}

async fn watch(
    State(live): State<Arc<Live>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    Path(id): Path<String>,
    mut request: Request,
) -> Result<Response, ApiError> {
    let id = parse_match_id(&id)?;
    let (response, upgrade) = accept(&mut request)?;
    let permit = live.permit_watcher(client.ip()).map_err(|refusal| match refusal {
        SocketRefusal::Full => {
            let message = "the server has all the watchers that it allows: try again soon";
            ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "watcher_limit", message)
        }
        SocketRefusal::AddressFull => {
            let message = "this address has too many watchers: close some, and wait a minute";
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "address_watcher_limit", message)
        }
    })?;
    tokio::spawn(live.watch(id, permit, upgrade.finish()));
    Ok(response)
}

fn accept(request: &mut Request) -> Result<(Response, Upgrade), ApiError> {
    tickseal_websocket::accept(request).ok_or_else(|| {
        let message = "this address takes WebSockets only";
        ApiError::new(StatusCode::BAD_REQUEST, "not_websocket", message)
    })
}

fn parse_match_id(text: &str) -> Result<MatchId, ApiError> {
    text.parse().map_err(|_| no_such_match())
}

fn no_such_match() -> ApiError {
    let message = "this server has no such match: booked, live or with a replay";
    ApiError::new(StatusCode::NOT_FOUND, "no_such_match", message)
}
