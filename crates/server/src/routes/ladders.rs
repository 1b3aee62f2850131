//! `/v1/ladders`: standings, ranks and histories for anybody, and strikes for the operator.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tickseal_edge::transfer::Share;
use tickseal_ladders::{
    Day, Entry, HistoryPage, HistoryQuery, Ladder, LadderError, Ladders, Rank, StandingsPage,
    StandingsQuery,
};

use super::error::ApiError;
use super::operator::Operator;
use crate::limits::MAX_STRIKE_BYTES;

pub(super) fn router(ladders: Arc<Ladders>) -> Router {
    let strike = post(strike).layer(DefaultBodyLimit::max(MAX_STRIKE_BYTES));
    Router::new()
        .route("/v1/ladders", get(list))
        .route("/v1/ladders/{name}", get(standings))
        .route("/v1/ladders/{name}/players/{user}", get(rank))
        .route("/v1/ladders/{name}/history", get(history))
        .route("/v1/ladders/{name}/strikes", strike)
        .with_state(ladders)
}

async fn list(State(ladders): State<Arc<Ladders>>) -> Result<Json<Value>, ApiError> {
    let mut summaries = Vec::new();
    for ladder in ladders.iter() {
        summaries.push(ladder.summary().await?);
    }
    Ok(Json(json!({ "ladders": summaries })))
}

async fn standings(
    State(ladders): State<Arc<Ladders>>,
    Path(name): Path<String>,
    query: Result<Query<StandingsQuery>, QueryRejection>,
) -> Result<Json<StandingsPage>, ApiError> {
    let (ladder, query) = (find(&ladders, &name)?, parsed(query)?);
    Ok(Json(ladder.standings(&query).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RankQuery {
    day: Option<Day>,
}

async fn rank(
    State(ladders): State<Arc<Ladders>>,
    Path((name, user)): Path<(String, String)>,
    query: Result<Query<RankQuery>, QueryRejection>,
) -> Result<Json<Rank>, ApiError> {
    let (ladder, query) = (find(&ladders, &name)?, parsed(query)?);
    Ok(Json(ladder.rank(&user, query.day).await?))
}

async fn history(
    State(ladders): State<Arc<Ladders>>,
    Extension(share): Extension<Arc<Share>>,
    Path(name): Path<String>,
    query: Result<Query<HistoryQuery>, QueryRejection>,
) -> Result<Json<HistoryPage>, ApiError> {
    let (ladder, query) = (find(&ladders, &name)?, parsed(query)?);
    // A page may have a hundred results of the largest size.
    let _turn = share.turn().await;
    Ok(Json(ladder.history(query).await?))
}

async fn strike(
    _: Operator,
    State(ladders): State<Arc<Ladders>>,
    Path(name): Path<String>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Entry>, ApiError> {
    let ladder = find(&ladders, &name)?;
    let body = body.map_err(|refusal| ApiError::new(refusal.status(), "bad_body", refusal))?;
    let strike = serde_json::from_slice(&body)
        .map_err(|error| ApiError::new(StatusCode::BAD_REQUEST, "bad_body", error))?;
    let repeated =
        || ApiError::new(StatusCode::CONFLICT, "already_struck", "it is struck out already");
    ladder.strike(strike).await?.map(Json).ok_or_else(repeated)
}

fn find<'a>(ladders: &'a Ladders, name: &str) -> Result<&'a Ladder, ApiError> {
    let absent =
        || ApiError::new(StatusCode::NOT_FOUND, "no_such_ladder", "there is no such ladder");
    ladders.get(name).ok_or_else(absent)
}

fn parsed<T>(query: Result<Query<T>, QueryRejection>) -> Result<T, ApiError> {
    let refusal = |refusal| ApiError::new(StatusCode::BAD_REQUEST, "bad_query", refusal);
    query.map(|Query(query)| query).map_err(refusal)
}

impl From<LadderError> for ApiError {
    fn from(error: LadderError) -> Self {
        match error {
            LadderError::Refused(why) => Self::new(StatusCode::BAD_REQUEST, "bad_query", why),
            LadderError::NotFound(why) => Self::new(StatusCode::NOT_FOUND, "not_on_ladder", why),
            LadderError::Store(error) => error.into(),
        }
    }
}
