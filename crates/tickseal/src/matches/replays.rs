//! The `/v1/replays` routes.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tickseal_matches::{RateLimit, Replays, UploadError};
use tickseal_sim::replay::Hash;
use tickseal_store::{ReplayEntry, Store};

use super::upload::UploadBudget;
use crate::serve::{ApiError, Context, Operator};

/// From one address. Every player uploads, and a whole match may sit behind one router.
const UPLOADS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).expect("it is not zero");
/// How long the answer to an upload waits for the verdict.
const PATIENCE: Duration = Duration::from_secs(3);
const PAGE_SIZE: u32 = 100;

struct Api {
    replays: Arc<Replays>,
    store: Store,
    uploads: RateLimit,
    budget: UploadBudget,
}

pub(super) fn router(context: &Context, replays: Arc<Replays>) -> anyhow::Result<Router> {
    let api = Api {
        replays,
        store: context.store.clone(),
        uploads: RateLimit::per_minute(context.rate_limits.then_some(UPLOADS_PER_MINUTE)),
        budget: UploadBudget::new(),
    };
    Ok(Router::new()
        .route("/v1/replays", get(list).post(upload))
        .route("/v1/replays/{id}", get(report))
        .route("/v1/replays/{id}/log", get(log))
        .with_state(Arc::new(api)))
}

async fn upload(
    State(api): State<Arc<Api>>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    if !api.uploads.allows(client.ip()) {
        return Err(ApiError::new(
            StatusCode::TOO_MANY_REQUESTS,
            "too many uploads: wait a minute",
        ));
    }
    let (file, share) = api.budget.read(body).await?;
    let id = api.replays.upload(file).await.map_err(|error| match error {
        UploadError::Unreadable(_) => ApiError::new(StatusCode::BAD_REQUEST, error),
        UploadError::Full => ApiError::new(StatusCode::INSUFFICIENT_STORAGE, error),
        UploadError::Store(error) => error.into(),
    })?;
    drop(share);
    Ok(Json(describe(api.replays.await_report(id, PATIENCE).await?.ok_or_else(not_found)?)))
}

async fn report(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    Ok(Json(describe(api.store.replay(&parse_id(&id)?).await?.ok_or_else(not_found)?)))
}

async fn log(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let id = parse_id(&id)?;
    let log = api.store.replay_log(&id).await?.ok_or_else(not_found)?;
    let disposition = format!("attachment; filename=\"{}.jsonl\"", &id[..12]);
    Ok(([(CONTENT_TYPE, "application/jsonl".to_owned()), (CONTENT_DISPOSITION, disposition)], log))
}

#[derive(Deserialize)]
struct Page {
    after: Option<String>,
}

/// For the operator alone, since a replay's id is what opens it.
async fn list(
    State(api): State<Arc<Api>>,
    _: Operator,
    Query(page): Query<Page>,
) -> Result<Json<Value>, ApiError> {
    let previous = match page.after {
        Some(id) => Some(api.store.replay(&parse_id(&id)?).await?.ok_or_else(not_found)?),
        None => None,
    };
    let entries = api.store.replays(previous.as_ref(), PAGE_SIZE).await?;
    let next = entries.get(PAGE_SIZE as usize - 1).map(|last| last.id.clone());
    let replays: Vec<_> = entries.into_iter().map(describe).collect();
    Ok(Json(json!({ "replays": replays, "next": next })))
}

/// The verifier's report, with what the server knows besides.
pub(super) fn describe(entry: ReplayEntry) -> Value {
    let mut description = json!({
        "id": entry.id,
        "match": entry.match_id,
        "uploadedMs": entry.uploaded_at,
        "verdict": "pending",
    });
    let report = entry.report.and_then(|report| serde_json::from_str::<Map<_, _>>(&report).ok());
    for (key, value) in report.unwrap_or_default() {
        description[key] = value;
    }
    description
}

fn parse_id(text: &str) -> Result<String, ApiError> {
    text.parse().map(|id: Hash| id.to_string()).map_err(|_| not_found())
}

fn not_found() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "there is no such replay")
}
