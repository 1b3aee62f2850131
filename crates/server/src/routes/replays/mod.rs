//! The settings of replays, and the routes that give them and the results of matches.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context as _;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{ConnectInfo, Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde_json::{Value, json};
use tickseal_hub::Endpoint;
use tickseal_limits::RateLimit;
use tickseal_live::Live;
use tickseal_replays::{ReplaySettings, Replays, UploadError, Uploader};
use tickseal_sim::replay::Hash;
use tickseal_store::{ReplayEntry, Store};
use tokio::task::spawn_blocking;

use super::listing::{Listing, cursor};
use super::live::{no_such_match, parse_match_id};
use super::upload::Uploads;
use crate::serve::{ApiError, Context, Operator};
use crate::transfer::Share;
use crate::transfer::download::respond;

/// From one address. Every player uploads, and a whole match may sit behind one router.
const UPLOADS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).expect("it is not zero");
/// From one address: some 700 matches of five minutes. Anybody can open a room and make up a
/// match in it, so only this keeps one address from filling the storage.
const STORED_KIB_PER_DAY: NonZeroU32 = NonZeroU32::new(128 << 10).expect("it is not zero");
/// How long the answer to an upload waits for the verdict.
const PATIENCE: Duration = Duration::from_secs(3);

/// What a match's pages wait for, and so get whatever the access.
const OPEN_FIELDS: [&str; 5] = ["id", "verdict", "attestation", "settles", "result"];

#[derive(clap::Args)]
#[group(id = "replays")]
pub(super) struct Args {
    /// The size of all stored replays. What strangers upload may take a quarter of it
    #[arg(long, value_name = "MIB", default_value_t = 4096)]
    max_replay_storage: u32,

    /// Delete replays of this age, such as 90d [default: keep them]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    replay_retention: Option<Duration>,

    /// Who may see a replay's log and players
    #[arg(long, value_name = "WHO", default_value = "link")]
    replay_access: Access,

    /// Post the signed verdict on each of this server's matches here
    #[arg(long, value_name = "URL")]
    verdict_webhook: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Access {
    /// Whoever has its id
    Link,
    /// Whoever has the operator's token
    Operator,
}

impl Args {
    pub(super) fn settings(&self) -> anyhow::Result<ReplaySettings> {
        let webhook = self.verdict_webhook.as_deref().map(Endpoint::new).transpose();
        Ok(ReplaySettings {
            max_bytes: u64::from(self.max_replay_storage) << 20,
            retention: self.replay_retention,
            webhook: webhook.context("--verdict-webhook")?,
        })
    }
}

struct Api {
    replays: Arc<Replays>,
    live: Arc<Live>,
    store: Store,
    access: Access,
    upload_rate: RateLimit,
    stored_kib: RateLimit,
    uploads: Uploads,
}

type Shared = State<Arc<Api>>;

impl Api {
    fn shows_all(&self, operator: &Option<Operator>) -> bool {
        self.access == Access::Link || operator.is_some()
    }

    fn describe(&self, entry: ReplayEntry, operator: &Option<Operator>) -> Value {
        let mut description = self.replays.describe(entry);
        if let Some(fields) = description.as_object_mut().filter(|_| !self.shows_all(operator)) {
            fields.retain(|name, _| OPEN_FIELDS.contains(&name.as_str()));
        }
        description
    }

    /// Off the async threads, since each is signed.
    async fn describe_all(
        self: Arc<Self>,
        entries: Vec<ReplayEntry>,
        operator: Option<Operator>,
    ) -> Vec<Value> {
        let describe = move |entry| self.describe(entry, &operator);
        let described = spawn_blocking(|| entries.into_iter().map(describe).collect());
        described.await.expect("describing does not panic")
    }
}

pub(super) fn router(
    args: &Args,
    context: &Context,
    replays: Arc<Replays>,
    live: Arc<Live>,
) -> Router {
    let api = Api {
        replays,
        live,
        store: context.store.clone(),
        access: args.replay_access,
        upload_rate: RateLimit::per_minute(context.rate_limits.then_some(UPLOADS_PER_MINUTE)),
        stored_kib: RateLimit::per_day(context.rate_limits.then_some(STORED_KIB_PER_DAY)),
        uploads: Uploads::new(context.data.path().to_owned(), context.rate_limits),
    };
    Router::new()
        .route("/v1/replays", get(list).post(upload))
        .route("/v1/replays/{id}", get(report).delete(delete))
        .route("/v1/replays/{id}/log", get(log))
        .route("/v1/matches/{id}", get(summary))
        .with_state(Arc::new(api))
}

async fn upload(
    State(api): Shared,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    operator: Option<Operator>,
    body: Body,
) -> Result<Json<Value>, ApiError> {
    if operator.is_none() && !api.upload_rate.allows(client.ip()) {
        let message = "too many uploads: wait a minute";
        return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, message));
    }
    let by = if operator.is_some() { Uploader::Operator } else { Uploader::Anybody };
    let (file, share) = api.uploads.receive(client.ip(), body).await?;
    // It runs to its end should the client hang up, so that quota and budget stay right.
    let own = api.clone();
    let stored = tokio::spawn(async move {
        let _turn = share.turn().await;
        let may_store = |bytes: usize| {
            let kib = NonZeroU32::MIN.saturating_add((bytes >> 10) as u32);
            by == Uploader::Operator || own.stored_kib.allows_many(client.ip(), kib)
        };
        own.replays.upload(file, by, may_store).await
    });
    let stored = stored.await.unwrap_or_else(|error| Err(UploadError::Busy(error.into())));
    let entry = api.replays.await_report(stored.map_err(refuse)?, PATIENCE).await?;
    Ok(Json(api.describe(entry.ok_or_else(not_found)?, &operator)))
}

fn refuse(error: UploadError) -> ApiError {
    let status = match error {
        UploadError::Unreadable(_) => StatusCode::BAD_REQUEST,
        UploadError::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        UploadError::Unsigned => StatusCode::UNAUTHORIZED,
        UploadError::Full | UploadError::FullOfGuests => StatusCode::INSUFFICIENT_STORAGE,
        UploadError::Greedy => StatusCode::TOO_MANY_REQUESTS,
        UploadError::Busy(_) => StatusCode::SERVICE_UNAVAILABLE,
        UploadError::Store(error) => return error.into(),
    };
    ApiError::new(status, error)
}

async fn report(
    State(api): Shared,
    operator: Option<Operator>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let entry = api.store.replay(&parse_id(&id)?.to_string()).await?;
    Ok(Json(api.describe(entry.ok_or_else(not_found)?, &operator)))
}

async fn log(
    State(api): Shared,
    operator: Option<Operator>,
    Extension(share): Extension<Arc<Share>>,
    Path(id): Path<String>,
    request: HeaderMap,
) -> Result<Response, ApiError> {
    if !api.shows_all(&operator) {
        return Err(Operator::refusal());
    }
    let id = parse_id(&id)?.to_string();
    let log = api.store.open_replay_log(&id).await?.ok_or_else(not_found)?;
    let disposition = format!("attachment; filename=\"{}.jsonl\"", &id[..12]);
    let headers = [(CONTENT_TYPE, "application/jsonl"), (CONTENT_DISPOSITION, &disposition)];
    let size = log.size();
    Ok((headers, respond(log, size, &request, share).await?).into_response())
}

async fn delete(
    _: Operator,
    State(api): Shared,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    let was_there = api.replays.delete(parse_id(&id)?).await?;
    if was_there { Ok(StatusCode::NO_CONTENT) } else { Err(not_found()) }
}

/// For the operator alone, since a replay's id is what opens it.
async fn list(
    operator: Operator,
    State(api): Shared,
    query: Result<Query<Listing>, QueryRejection>,
) -> Result<Json<Value>, ApiError> {
    let listing = query.map_err(|refusal| refusal.body_text()).and_then(|query| query.0.parse());
    let (filter, limit) = listing.map_err(|cause| ApiError::new(StatusCode::BAD_REQUEST, cause))?;
    let mut entries = api.store.replays(&filter, limit + 1).await?;
    let has_more = entries.len() > limit as usize;
    entries.truncate(limit as usize);
    let next = entries.last().filter(|_| has_more).map(cursor);
    let replays = api.describe_all(entries, Some(operator)).await;
    Ok(Json(json!({ "replays": replays, "next": next })))
}

async fn summary(
    State(api): Shared,
    operator: Option<Operator>,
    Extension(share): Extension<Arc<Share>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, ApiError> {
    let id = parse_match_id(&id)?;
    // Anybody can give a match dozens of replays, so the answer can be large.
    let _turn = if operator.is_none() { Some(share.turn().await) } else { None };
    // Asked first: a match stops being live only once its replay is stored.
    let is_live = api.live.is_live(id).await?;
    let entries = api.replays.of_match(id).await?;
    if !is_live && entries.is_empty() {
        return Err(no_such_match());
    }
    let replays = api.describe_all(entries, operator).await;
    let settling = replays.first().filter(|first| first["settles"] == true);
    let result = settling.map(|replay| &replay["result"]);
    Ok(Json(json!({ "match": id, "live": is_live, "result": result, "replays": replays })))
}

fn parse_id(text: &str) -> Result<Hash, ApiError> {
    text.parse().map_err(|_| not_found())
}

fn not_found() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "there is no such replay")
}
