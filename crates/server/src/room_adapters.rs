//! Gives rooms their way to live matches, their replays and game modules, whose crates they do not know.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tickseal_games::Games;
use tickseal_live::{Busy, Live};
use tickseal_replays::Replays;
use tickseal_rooms::{Bookings, GameInfo, GameModules, Matches, PreparedMatch, StartError};
use tickseal_sim::format::{GameId, Header, MatchId, Occupant, Reveal, Signed};
use tickseal_store::{BookingProgress, NewBooking, OpenBooking, ReplayEntry, Store, StoreError};

pub(crate) struct LiveMatches {
    pub(crate) live: Arc<Live>,
    pub(crate) replays: Arc<Replays>,
    pub(crate) store: Store,
    /// The operator's choice, which overrules a room's.
    pub(crate) allows_watchers: bool,
}

pub(crate) struct StoredGames(pub(crate) Arc<Games>);

#[async_trait]
impl Matches for LiveMatches {
    fn now(&self) -> Duration {
        self.live.clock().now()
    }

    fn prepare(
        &self,
        mut header: Header,
        reveal: Option<Reveal>,
        players: Vec<IpAddr>,
    ) -> Result<PreparedMatch, StartError> {
        header.watch_delay_ms.take_if(|_| !self.allows_watchers);
        let prepared = self.live.prepare(header, reveal, players).map_err(start_error)?;
        let live = self.live.clone();
        Ok(PreparedMatch {
            header: prepared.header.clone(),
            record: prepared.record(),
            // This fails only if the server has stopped since. In a cluster, another node then
            // ends the match.
            launch: Box::new(move || _ = live.launch(prepared)),
        })
    }

    fn admit(&self, header: &Header, occupant: Occupant) -> Result<Signed<Occupant>, StartError> {
        self.live.admit(header, occupant).map_err(start_error)
    }

    async fn best_replay(&self, id: MatchId) -> Result<Option<ReplayEntry>, StoreError> {
        Ok(self.replays.of_match(id).await?.into_iter().next())
    }

    fn bookings(&self) -> &dyn Bookings {
        self
    }
}

#[async_trait]
impl Bookings for LiveMatches {
    async fn add(&self, bookings: &[NewBooking]) -> Result<(), StoreError> {
        self.store.add_bookings(bookings, self.replays.has_webhook()).await
    }

    async fn open(&self) -> Result<Vec<OpenBooking>, StoreError> {
        self.store.open_bookings().await
    }

    async fn advance(&self, progress: &BookingProgress) -> Result<(), StoreError> {
        self.store.advance_booking(progress).await
    }

    async fn interrupt(&self, match_ids: &[String]) -> Result<(), StoreError> {
        self.store.interrupt_bookings(match_ids).await
    }

    async fn cancel(&self, code: &str) -> Result<Option<String>, StoreError> {
        self.store.cancel_booking(code).await
    }
}

fn start_error(busy: Busy) -> StartError {
    match busy {
        Busy::Stopping => StartError::Stopping,
        _ => StartError::Busy(busy.to_string()),
    }
}

#[async_trait]
impl GameModules for StoredGames {
    fn info(&self, game: &GameId) -> Option<GameInfo> {
        self.0.info(game).map(|info| GameInfo { abi: info.abi, bundle: info.bundle })
    }

    async fn look_up(&self, game: &GameId) -> Result<Option<GameInfo>, StoreError> {
        Ok(self.0.has(game).await?.then(|| self.info(game)).flatten())
    }

    fn is_compiled(&self, game: &GameId) -> bool {
        self.0.is_loaded(game)
    }

    async fn compile(&self, game: &GameId) {
        self.0.preload(game).await;
    }
}
