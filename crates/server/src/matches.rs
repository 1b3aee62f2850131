//! Starts what a match needs: keys, games, replays, live matches and rooms.

use std::sync::Arc;

use anyhow::{Context as _, Result};
use tickseal_games::{Catalog, Games, Scans};
use tickseal_hub::Hub;
use tickseal_ladders::{Definition, Ladders};
use tickseal_limits::Limit;
use tickseal_live::Live;
use tickseal_replays::{Keys, Replays};
use tickseal_rooms::{MAX_QUEUED, RoomLimits, Rooms};
use tickseal_store::Store;

use crate::bundle_scan;
use crate::config::Config;
use crate::config::matches::ReplayAccess;
use crate::context::Context;
use crate::ladder_queues::LadderQueues;
use crate::room_adapters::{LiveMatches, StoredGames};
use crate::topology::Topology;

pub(crate) struct Matches {
    pub(crate) store: Store,
    pub(crate) keys: Arc<Keys>,
    pub(crate) games: Arc<Games>,
    pub(crate) replays: Arc<Replays>,
    pub(crate) ladders: Arc<Ladders>,
    pub(crate) live: Arc<Live>,
    pub(crate) rooms: Arc<Rooms>,
    /// Of the web root, if there is one.
    scans: Option<Scans>,
}

impl Matches {
    pub(crate) async fn start(
        config: &Config,
        context: &Context,
        topology: &Topology,
        hub: &Hub,
    ) -> Result<Self> {
        let (store, supervisor) = (topology.store()?, &context.supervisor);
        let keys = topology.keys(&context.data).await?;
        let scans = context.web_root.is_some().then(Scans::default);
        let games = open_games(config, context, store, scans.clone())?;
        if let Some((web_root, scans)) = context.web_root.clone().zip(scans.clone()) {
            let catalog = Catalog::new(store.clone(), games.clone());
            bundle_scan::start(web_root, catalog, scans, supervisor);
        }
        let ladders = config.matches.ladders(&config.built_in_games, &games).await?;
        warn_of_ladders(config, &ladders);
        let ladders = Ladders::start(store, ladders, supervisor).await.context("--ladders")?;
        let config = &config.matches;
        let settings = config.replays.settings()?;
        let replays =
            Replays::start(store.clone(), games.clone(), keys.clone(), settings, supervisor).await;
        let replays = replays.context("cannot read the database")?;

        let limits = context.rate_limits.then(|| config.live_limits());
        let live = Live::new(
            store.clone(),
            topology.matches_run_on(),
            context.data.path(),
            replays.clone(),
            games.clone(),
            limits,
            supervisor,
        )
        .await;
        let live = live.context("cannot read the database")?;

        let limits = RoomLimits {
            max_rooms: if context.rate_limits { config.max_rooms } else { usize::MAX },
            entries_per_minute: context.rate_limits.then_some(config.max_room_entries),
            max_queued: if context.rate_limits { MAX_QUEUED } else { Limit::NONE },
        };
        let allows_watchers = config.max_watchers() > 0;
        let rooms = Rooms::start(
            supervisor,
            hub,
            topology.room_storage(),
            Arc::new(LiveMatches {
                live: live.clone(),
                replays: replays.clone(),
                store: store.clone(),
                allows_watchers,
            }),
            Arc::new(StoredGames(games.clone())),
            Arc::new(LadderQueues(ladders.clone())),
            limits,
        );
        rooms.restore_bookings().await.context("cannot read the database")?;
        replays.start_recording_no_shows(supervisor);
        Ok(Self { store: store.clone(), keys, games, replays, ladders, live, rooms, scans })
    }

    /// Returns once the bundles that are in the web root have been added.
    pub(crate) async fn add_bundles(&self) {
        if let Some(scans) = &self.scans {
            // The scanner logs a failure, and tries again.
            _ = scans.request().await;
        }
    }
}

/// Settings that leave a ladder running, but not as its file suggests.
fn warn_of_ladders(config: &Config, ladders: &[Definition]) {
    for Definition { name, devices, .. } in ladders {
        if *devices && !config.hub.login.device_logins {
            tracing::warn!("the ladder {name} takes devices, which need --device-logins");
        }
        if config.matches.replays.replay_access == ReplayAccess::Operator {
            tracing::warn!(
                "the ladder {name} publishes its players and results, but with \
                 --replay-access operator nobody can audit it"
            );
        }
    }
}

pub(crate) fn open_games(
    config: &Config,
    context: &Context,
    store: &Store,
    scans: Option<Scans>,
) -> Result<Arc<Games>> {
    let cache = context.data.module_cache()?;
    Ok(Arc::new(Games::stored(config.built_in_games.clone(), store.clone(), &cache, scans)))
}
