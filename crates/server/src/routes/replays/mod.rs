//! `/v1/replays`: uploads, reports and logs.

mod query;
mod upload;
pub(super) mod view;

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use tickseal_edge::transfer::{Share, StoredFile, download};
use tickseal_limits::RateLimit;
use tickseal_live::lodged_summary;
use tickseal_replays::{Replays, UploadError, Uploader};
use tickseal_sim::format::Hash;
use tickseal_store::{Blob, ReplayEntry, Store};

use self::query::{ListQuery, cursor};
use self::upload::Uploads;
use self::view::ReplayView;
use super::error::ApiError;
use super::operator::Operator;
use crate::config::matches::ReplayAccess;
use crate::context::Context;
use crate::limits::{STORED_KIB_PER_DAY, UPLOADS_PER_MINUTE, VERDICT_WAIT};
use crate::matches::Matches;

/// Bodies that are posted here go to the disk.
pub(crate) const UPLOAD_PATH: &str = "/v1/replays";

struct Api {
    replays: Arc<Replays>,
    store: Store,
    view: ReplayView,
    upload_rate: RateLimit,
    stored_kib: RateLimit,
    uploads: Uploads,
}

type ApiState = State<Arc<Api>>;

impl Api {
    /// A `mesh` replay without a result cannot show why, so it comes with what its players lodged.
    async fn describe(
        &self,
        entry: Option<ReplayEntry>,
        operator: Option<Operator>,
    ) -> Result<Json<Value>, ApiError> {
        let mut report = self.view.describe(entry.ok_or_else(not_found)?, &operator);
        let is_unfinished = report["mode"] == "mesh"
            && report["attestation"] == "countersigned"
            && (report["verdict"] == "unconfirmed" || report["verdict"] == "incomplete");
        let match_id = report["match"].as_str().and_then(|id| id.parse().ok());
        if let Some(match_id) = match_id.filter(|_| is_unfinished)
            && let Some(lodged) = lodged_summary(&self.store, match_id).await?
        {
            report["lodged"] = lodged;
        }
        Ok(Json(report))
    }
}

pub(super) fn router(matches: &Matches, access: ReplayAccess, context: &Context) -> Router {
    let api = Api {
        replays: matches.replays.clone(),
        store: matches.store.clone(),
        view: ReplayView { replays: matches.replays.clone(), access },
        upload_rate: RateLimit::per_minute(context.rate_limits.then_some(UPLOADS_PER_MINUTE)),
        stored_kib: RateLimit::per_day(context.rate_limits.then_some(STORED_KIB_PER_DAY)),
        uploads: Uploads::new(context.data.path().to_owned(), context.rate_limits),
    };
    Router::new()
        .route(UPLOAD_PATH, get(list).post(upload))
        .route("/v1/replays/{id}", get(report).delete(delete))
        .route("/v1/replays/{id}/log", get(log))
        .with_state(Arc::new(api))
}

async fn upload(
    State(api): ApiState,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    operator: Option<Operator>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    if operator.is_none() && !api.upload_rate.allows(client.ip(), Instant::now()) {
        let message = "too many uploads: wait a minute";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, "upload_rate", message));
    }
    let by = if operator.is_some() { Uploader::Operator } else { Uploader::Anybody };
    let (file, share) = api.uploads.receive(client.ip(), body).await?;
    // This task finishes even if the client hangs up, so that quota and budget stay right.
    let task_api = api.clone();
    let stored = tokio::spawn(async move {
        let _turn = share.turn().await;
        let may_store = |bytes: usize| {
            let kib = NonZeroU32::MIN.saturating_add((bytes >> 10) as u32);
            by == Uploader::Operator
                || task_api.stored_kib.allows_many(client.ip(), kib, Instant::now())
        };
        task_api.replays.upload(file, by, may_store).await
    });
    let stored = stored.await.unwrap_or_else(|error| Err(UploadError::Busy(error.into())));
    let entry = api.replays.await_report(stored.map_err(refuse)?, VERDICT_WAIT).await?;
    api.describe(entry, operator).await
}

fn refuse(error: UploadError) -> ApiError {
    let (status, reason) = match error {
        UploadError::Unreadable(_) => (StatusCode::BAD_REQUEST, "unreadable_replay"),
        UploadError::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
        UploadError::Unsigned => (StatusCode::UNAUTHORIZED, "unsigned_replay"),
        UploadError::Full => (StatusCode::INSUFFICIENT_STORAGE, "replay_storage_full"),
        UploadError::AnonymousFull => (StatusCode::INSUFFICIENT_STORAGE, "anonymous_storage_full"),
        UploadError::DailyLimit => (StatusCode::TOO_MANY_REQUESTS, "daily_upload_limit"),
        UploadError::Busy(_) => (StatusCode::SERVICE_UNAVAILABLE, "busy"),
        UploadError::Store(error) => return error.into(),
    };
    ApiError::new(status, reason, error)
}

async fn report(
    State(api): ApiState,
    operator: Option<Operator>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let entry = api.store.replay(&parse_id(&id)?.to_string()).await?;
    api.describe(entry, operator).await
}

async fn log(
    State(api): ApiState,
    operator: Option<Operator>,
    Extension(share): Extension<Arc<Share>>,
    Path(id): Path<String>,
    request: HeaderMap,
) -> Result<Response, ApiError> {
    if !api.view.shows_all(&operator) {
        return Err(Operator::refusal());
    }
    let id = parse_id(&id)?.to_string();
    let log = api.store.open_replay_log(&id).await?.ok_or_else(not_found)?;
    let disposition = format!("attachment; filename=\"{}.jsonl\"", &id[..12]);
    let headers = [(CONTENT_TYPE, "application/jsonl"), (CONTENT_DISPOSITION, &disposition)];
    let size = log.size();
    let file =
        StoredFile { reader: Box::new(log), size, buffer_bytes: Blob::chunk_size(size) as usize };
    Ok((headers, download(file, &request, share).await?).into_response())
}

async fn delete(
    _: Operator,
    State(api): ApiState,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let id = parse_id(&id)?;
    if let Some(ladder) = api.store.ladder_that_needs(&id.to_string()).await? {
        let message = format!("the ladder {ladder} counts this replay: strike out its match first");
        return Err(ApiError::new(StatusCode::CONFLICT, "replay_on_ladder", message));
    }
    let was_there = api.replays.delete(id).await?;
    if was_there { Ok(StatusCode::NO_CONTENT) } else { Err(not_found()) }
}

/// Only for the operator, since whoever knows a replay's id can read it.
async fn list(
    operator: Operator,
    State(api): ApiState,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Json<Value>, ApiError> {
    let parsed = query.map_err(|refusal| refusal.body_text()).and_then(|query| query.0.parse());
    let (filter, limit) =
        parsed.map_err(|cause| ApiError::new(StatusCode::BAD_REQUEST, "bad_query", cause))?;
    let mut entries = api.store.replays(&filter, limit + 1).await?;
    let has_more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let next = entries.last().filter(|_| has_more).map(cursor);
    let replays = api.view.describe_all(entries, Some(operator)).await;
    Ok(Json(json!({ "replays": replays, "next": next })))
}

fn parse_id(text: &str) -> Result<Hash, ApiError> {
    text.parse().map_err(|_| not_found())
}

fn not_found() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "no_such_replay", "there is no such replay")
}
