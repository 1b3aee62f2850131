//! `/v1/games`: game modules and bundles.

mod gzip_cache;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tickseal_edge::gzip;
use tickseal_edge::transfer::{self, Share, StoredFile};
use tickseal_games::{AddError, Catalog, GameFile, Games, Listing};
use tickseal_sandbox::MAX_MODULE_BYTES;
use tickseal_sandbox::check::{self, Plan, Report};
use tickseal_store::Blob;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use self::gzip_cache::GzipCache;
use super::error::ApiError;
use super::operator::Operator;
use crate::matches::Matches;

struct Api {
    games: Arc<Games>,
    catalog: Catalog,
    gzipped: GzipCache,
    /// Held by the check that is running, since each takes a whole core.
    checking: Arc<Mutex<()>>,
}

pub(super) fn router(matches: &Matches) -> Router {
    let api = Api {
        games: matches.games.clone(),
        catalog: Catalog::new(matches.store.clone(), matches.games.clone()),
        gzipped: GzipCache::default(),
        checking: Arc::default(),
    };
    Router::new()
        .route("/v1/games", get(list).post(add))
        .route("/v1/games/check", post(check))
        .route("/v1/games/{id}", get(download))
        .route_layer(DefaultBodyLimit::max(MAX_MODULE_BYTES))
        .with_state(Arc::new(api))
}

async fn download(
    State(api): State<Arc<Api>>,
    Extension(share): Extension<Arc<Share>>,
    Path(id): Path<String>,
    request: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    let absent = || {
        ApiError::new(
            StatusCode::NOT_FOUND,
            "no_such_game",
            "there is no such game module or bundle",
        )
    };
    let file = api.games.open(&id.parse().map_err(|_| absent())?).await?;
    let GameFile { hash, is_bundle, mut reader, mut size } = file.ok_or_else(absent)?;
    if gzip::is_accepted(&request) {
        (reader, size) = api.gzipped.get(hash, reader, size).await?;
    }
    let file = StoredFile { reader, size, buffer_bytes: Blob::chunk_size(size) as usize };
    // A bundle must never run on this origin, where pages hold the operator's token. With the
    // `nosniff` of every answer, browsers take plain text as no page, script or worker.
    let headers = [
        (CONTENT_TYPE, if is_bundle { "text/plain; charset=utf-8" } else { "application/wasm" }),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
    ];
    Ok((headers, transfer::download(file, &request, share).await?))
}

async fn list(_: Operator, State(api): State<Arc<Api>>) -> Result<Json<Value>, ApiError> {
    Ok(Json(json!({ "games": api.catalog.list().await? })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AddQuery {
    name: Option<String>,
}

async fn add(
    _: Operator,
    State(api): State<Arc<Api>>,
    query: Result<Query<AddQuery>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<Listing>), ApiError> {
    let (AddQuery { name }, file) = parts(query, body)?;
    let (listing, is_new) = match api.catalog.add(name.as_deref(), file.into()).await {
        Ok(added) => added,
        Err(AddError::Store(error)) => return Err(error.into()),
        Err(refusal @ AddError::Unnamed) => {
            let message = format!("{refusal}, so add ?name=NAME");
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "bad_query", message));
        }
        Err(refusal @ AddError::Conflict { .. }) => {
            return Err(ApiError::new(StatusCode::CONFLICT, "version_taken", refusal));
        }
        Err(refusal) => {
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "invalid_module", refusal));
        }
    };
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(listing)))
}

async fn check(
    _: Operator,
    State(api): State<Arc<Api>>,
    query: Result<Query<Plan>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<Report>, ApiError> {
    let (plan, file) = parts(query, body)?;
    let permit = api.checking.clone().lock_owned().await;
    let checked = spawn_blocking(move || {
        // The check runs on if the request is dropped.
        let _permit = permit;
        check::check_with(api.games.compiler(), &file, plan)
    });
    let panicked =
        |_| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "check_failed", "the check broke off");
    let report = checked.await.map_err(panicked)?;
    report
        .map(Json)
        .map_err(|refusal| ApiError::new(StatusCode::BAD_REQUEST, "invalid_module", refusal))
}

/// The query and the file of a request, or a refusal in the API's own form.
fn parts<T>(
    query: Result<Query<T>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(T, Bytes), ApiError> {
    let Query(query) =
        query.map_err(|error| ApiError::new(error.status(), "bad_query", error.body_text()))?;
    let file = body.map_err(|error| match error.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            let limit = MAX_MODULE_BYTES >> 20;
            ApiError::new(
                status,
                "too_large",
                format!("a game module or a bundle may have up to {limit} MiB"),
            )
        }
        status => ApiError::new(status, "bad_body", "the upload broke off"),
    })?;
    Ok((query, file))
}
