//! Compiles games before a match needs them, since that can take longer than a countdown.

use std::collections::HashSet;
use std::sync::Arc;

use tickseal_sim::Fault;
use tickseal_sim::format::GameId;
use tickseal_store::Store;
use tickseal_tasks::{Supervisor, at_low_priority};

use crate::Games;
use crate::limits::{MAX_PRELOADED, POLL_INTERVAL};

impl Games {
    /// Whether a match of this game could start without a wait.
    pub fn is_loaded(&self, game: &GameId) -> bool {
        self.native_build(game).is_some()
            || self.hash_of(game).is_some_and(|hash| self.cache.get(hash).is_some())
    }

    /// Returns when the game is compiled, or has failed to.
    pub async fn preload(self: &Arc<Self>, game: &GameId) {
        // Callers queue here, so that those that wait do not take a thread each.
        let _guard = self.preloading.lock().await;
        if self.is_loaded(game) {
            return;
        }
        let (games, id) = (self.clone(), game.clone());
        let compiled = at_low_priority("compiler", move || games.load(&id)).await;
        match compiled.unwrap_or_else(|error| Err(Fault(error.to_string()))) {
            Ok(_) => tracing::info!("{} is ready", describe(game)),
            Err(fault) => tracing::error!("cannot compile the {}: {fault}", describe(game)),
        }
    }

    /// Starts a task that compiles the newest games in the database, and each that is added.
    pub fn start_preloading(self: &Arc<Self>, supervisor: &Supervisor) {
        if let Some((store, _)) = &self.database {
            supervisor.spawn("module preloader", self.clone().preload_newest(store.clone()));
        }
    }

    async fn preload_newest(self: Arc<Self>, store: Store) {
        let mut seen = HashSet::new();
        loop {
            let entries = store.games().await.unwrap_or_else(|error| {
                error.log("list the games");
                Vec::new()
            });
            for entry in entries.iter().rev().take(MAX_PRELOADED) {
                if let Ok(game) = entry.id().parse::<GameId>()
                    && seen.insert(game.clone())
                {
                    self.remember(entry);
                    self.preload(&game).await;
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

/// What the log calls a game.
pub(crate) fn describe(game: &GameId) -> String {
    match game {
        GameId::Module(_) => format!("game module {game}"),
        GameId::Script(_) => format!("bundle of {game}"),
    }
}
