//! The settings and start-up of rooms, matches and replays, and the route for keys.

mod games;
mod listing;
mod live;
mod replays;
mod rooms;
mod upload;

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use axum::routing::get;
use axum::{Json, Router};
use tickseal_games::Games;
use tickseal_hub::Hub;
use tickseal_live::Live;
use tickseal_replays::Replays;
use tickseal_rooms::{RoomLimits, Rooms};

use crate::serve::Context;

#[derive(clap::Args)]
#[group(id = "matches")]
pub(crate) struct Args {
    /// Rooms at one time
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_rooms: usize,

    /// How often one address may create, join or list rooms in a minute
    #[arg(long, value_name = "N", default_value = "120")]
    max_room_entries: NonZeroU32,

    #[command(flatten)]
    replays: replays::Args,

    #[command(flatten)]
    live: live::Args,
}

pub(crate) struct Running {
    pub(crate) rooms: Arc<Rooms>,
    pub(crate) live: Arc<Live>,
    pub(crate) replays: Arc<Replays>,
    router: Router,
}

impl Running {
    pub(crate) fn router(&self) -> Router {
        self.router.clone()
    }

    pub(crate) async fn shutdown(self) {
        self.live.stop().await;
    }
}

/// Starts rooms and the verifier, which run for as long as the runtime does.
pub(crate) async fn start(args: Args, context: &Context, hub: &Hub) -> Result<Running> {
    let keys = context.data.keys(&context.store).await?;
    tokio::spawn(keys.clone().keep_fresh());
    let games = Arc::new(Games::stored(context.store.clone(), &context.data.module_cache()?));
    let settings = args.replays.settings()?;
    let replays =
        Replays::start(context.store.clone(), games.clone(), keys.clone(), settings).await;
    let replays = replays.context("cannot read the database")?;

    let limits = context.rate_limits.then(|| args.live.limits());
    let live = Live::new(
        context.store.clone(),
        context.cluster.as_ref(),
        context.data.path(),
        replays.clone(),
        games.clone(),
        keys.clone(),
        limits,
    )
    .await;
    let live = live.context("cannot read the database")?;

    let limits = RoomLimits {
        max_rooms: if context.rate_limits { args.max_rooms } else { usize::MAX },
        entries_per_minute: context.rate_limits.then_some(args.max_room_entries),
    };
    let cluster = context.cluster.as_ref().zip(context.store.cluster());
    let rooms = Rooms::provide(hub, cluster, live.clone(), games.clone(), limits);

    let router = Router::new()
        .route("/v1/keys", get(async move || Json(keys.published())))
        .merge(games::router(context.store.clone(), games))
        .merge(live::router(live.clone()))
        .merge(replays::router(&args.replays, context, replays.clone(), live.clone()))
        .merge(rooms::router(rooms.clone()))
        .route_layer(context.cors());
    Ok(Running { rooms, live, replays, router })
}
