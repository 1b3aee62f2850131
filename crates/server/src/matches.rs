//! Starts what a match needs: keys, game modules, replays, live matches and rooms.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use tickseal_cluster::Cluster;
use tickseal_games::Games;
use tickseal_hub::Hub;
use tickseal_live::Live;
use tickseal_replays::{Keys, Replays};
use tickseal_rooms::{RoomLimits, Rooms};
use tickseal_store::Store;

use crate::config::matches::MatchesConfig;
use crate::context::Context;

pub(crate) struct Matches {
    pub(crate) store: Store,
    pub(crate) keys: Arc<Keys>,
    pub(crate) games: Arc<Games>,
    pub(crate) replays: Arc<Replays>,
    pub(crate) live: Arc<Live>,
    pub(crate) rooms: Arc<Rooms>,
}

impl Matches {
    pub(crate) async fn start(
        config: &MatchesConfig,
        context: &Context,
        hub: &Hub,
        keys: Arc<Keys>,
        store: &Store,
        cluster: Option<&Cluster>,
    ) -> Result<Self> {
        context.supervisor.spawn("signing keys", keys.clone().keep_fresh());
        let games = Arc::new(Games::stored(store.clone(), &context.data.module_cache()?));
        let settings = config.replays.settings()?;
        let replays = Replays::start(store.clone(), games.clone(), keys.clone(), settings).await;
        let replays = replays.context("cannot read the database")?;

        let limits = context.rate_limits.then(|| config.live.limits());
        let live = Live::new(
            store.clone(),
            cluster,
            context.data.path(),
            replays.clone(),
            games.clone(),
            keys.clone(),
            limits,
        )
        .await;
        let live = live.context("cannot read the database")?;

        let limits = RoomLimits {
            max_rooms: if context.rate_limits { config.max_rooms } else { usize::MAX },
            entries_per_minute: context.rate_limits.then_some(config.max_room_entries),
        };
        let cluster = cluster.zip(store.cluster());
        let rooms = Rooms::provide(hub, cluster, live.clone(), games.clone(), limits);
        Ok(Self { store: store.clone(), keys, games, replays, live, rooms })
    }
}
