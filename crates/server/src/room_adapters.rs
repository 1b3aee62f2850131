//! Gives rooms their way to live matches and to game modules, whose crates they do not know.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tickseal_games::Games;
use tickseal_live::{Busy, Live};
use tickseal_rooms::{GameModules, Matches, PreparedMatch, StartError};
use tickseal_sim::format::{GameId, Header};
use tickseal_store::StoreError;

pub(crate) struct LiveMatches(pub(crate) Arc<Live>);

pub(crate) struct StoredGames(pub(crate) Arc<Games>);

impl Matches for LiveMatches {
    fn now(&self) -> Duration {
        self.0.clock().now()
    }

    fn prepare(&self, header: Header, players: Vec<IpAddr>) -> Result<PreparedMatch, StartError> {
        let prepared = self.0.prepare(header, players).map_err(|busy| match busy {
            Busy::Stopping => StartError::Stopping,
            _ => StartError::Busy(busy.to_string()),
        })?;
        let live = self.0.clone();
        Ok(PreparedMatch {
            header: prepared.header.clone(),
            record: prepared.record(),
            // This fails only if the server has stopped since. In a cluster, another node then
            // ends the match.
            launch: Box::new(move || _ = live.launch(prepared)),
        })
    }
}

#[async_trait]
impl GameModules for StoredGames {
    fn is_known(&self, game: &GameId) -> bool {
        self.0.is_known(game)
    }

    async fn look_up(&self, game: &GameId) -> Result<bool, StoreError> {
        self.0.has(game).await
    }

    fn is_compiled(&self, game: &GameId) -> bool {
        self.0.is_loaded(game)
    }

    async fn compile(&self, game: &GameId) {
        self.0.preload(game).await;
    }
}
