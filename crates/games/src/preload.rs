//! Compiles modules before a match needs them, since that can take longer than a countdown.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::Fault;
use tickseal_sim::replay::Hash;
use tickseal_store::Store;
use tickseal_tasks::{Supervisor, at_low_priority};

use crate::Games;

/// How many of the newest modules are compiled unasked. Older ones are mostly old versions.
const MAX_PRELOADED: usize = 8;
/// How often the database is checked for modules that another process has added.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

impl Games {
    /// Whether a match of this module could start without a wait.
    pub fn is_loaded(&self, module: Hash) -> bool {
        self.native_build(module).is_some() || self.cache.get(module).is_some()
    }

    /// Returns when the module is compiled, or has failed to.
    pub async fn preload(self: &Arc<Self>, module: Hash) {
        // Callers queue here, so that those that wait do not take a thread each.
        let _guard = self.preloading.lock().await;
        if self.is_loaded(module) {
            return;
        }
        let games = self.clone();
        let compiled = at_low_priority("compiler", move || games.compile(module)).await;
        match compiled.unwrap_or_else(|error| Err(Fault(error.to_string()))) {
            Ok(_) => tracing::info!("game module {module} is ready"),
            Err(fault) => tracing::error!("cannot compile the game module {module}: {fault}"),
        }
    }

    /// Starts a task that compiles the newest modules in the database, and each that is added.
    pub fn start_preloading(self: &Arc<Self>, supervisor: &Supervisor) {
        if let Some((store, _)) = &self.database {
            supervisor.spawn("module preloader", self.clone().preload_newest(store.clone()));
        }
    }

    async fn preload_newest(self: Arc<Self>, store: Store) {
        let mut seen = HashSet::new();
        loop {
            let entries = store.games().await.unwrap_or_else(|error| {
                error.log("list the game modules");
                Vec::new()
            });
            for entry in entries.iter().rev().take(MAX_PRELOADED) {
                if let Ok(module) = entry.module.parse()
                    && seen.insert(module)
                {
                    self.preload(module).await;
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}
