//! Has a room's game looked up and compiled, so that no countdown starts before it can be played.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_sim::format::{GameId, Mode, Rules};
use tokio::time::timeout;

use crate::limits::REQUEST_TIMEOUT;
use crate::matches::GameModules;
use crate::protocol::required_game;

pub(crate) struct Games {
    pub(crate) modules: Arc<dyn GameModules>,
    /// The stored games that [`Self::warm_up`] has had compiled, and whether that has ended.
    warmed_up: Mutex<HashMap<GameId, bool>>,
}

impl Games {
    pub(crate) fn new(modules: Arc<dyn GameModules>) -> Arc<Self> {
        Arc::new(Self { modules, warmed_up: Mutex::default() })
    }

    /// The game that the server would have to compile for a match under `rules`.
    pub(crate) fn uncompiled(&self, rules: &Rules) -> Option<GameId> {
        let is_missing = rules.mode != Mode::Mesh && !self.modules.is_compiled(&rules.module);
        is_missing.then(|| rules.module.clone())
    }

    /// A script may have no bundle, and its match then does without.
    pub(crate) async fn compile(&self, game: &GameId) {
        let bundle = || timeout(REQUEST_TIMEOUT, self.modules.look_up(game));
        if game.hash().is_some() || matches!(bundle().await, Ok(Ok(Some(_)))) {
            self.modules.compile(game).await;
        }
    }

    /// For a round that no request waits for. Returns false while its game is being compiled.
    pub(crate) fn warm_up(self: &Arc<Self>, rules: &Rules) -> bool {
        let Some(game) = required_game(rules).and(self.uncompiled(rules)) else { return true };
        *self.warmed_up.lock().entry(game.clone()).or_insert_with(|| {
            let games = self.clone();
            tokio::spawn(async move {
                games.compile(&game).await;
                games.warmed_up.lock().insert(game, true);
            });
            false
        })
    }
}
