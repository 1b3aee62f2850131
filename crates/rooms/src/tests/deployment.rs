//! A single server or a cluster, with stand-ins for matches and games.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tickseal_cluster::{MemoryBus, NodeId};
use tickseal_hub::User;
use tickseal_limits::Limit;
use tickseal_sim::Hex;
use tickseal_sim::format::{GameId, Hash, Header, MatchId, Occupant, Reveal, Signed};
use tickseal_store::{ReplayEntry, StartedMatch, StoreError};
use tickseal_tasks::Supervisor;
use tokio::time::{Instant, sleep};

use super::client::{Client, key};
use super::fake_bookings::FakeBookings;
use super::fake_ladders::FakeLadders;
use super::memory_table::MemoryTable;
use crate::limits::REPAIR_INTERVAL;
use crate::service::Service;
use crate::{
    Bookings, GameInfo, GameModules, Matches, PreparedMatch, RoomLimits, RoomStorage, StartError,
};

pub(super) const NO_LIMITS: RoomLimits =
    RoomLimits { max_rooms: usize::MAX, entries_per_minute: None, max_queued: Limit::NONE };
/// A module that every server knows and has compiled.
pub(super) const BUILT_IN: Hash = Hex([1; 32]);
/// A module that is only in the database.
pub(super) const ADDED: Hash = Hex([2; 32]);
/// The same two kinds, of ABI 2.
pub(super) const BUILT_IN_ABI_2: Hash = Hex([3; 32]);
pub(super) const ADDED_ABI_2: Hash = Hex([4; 32]);
/// A script whose bundle is in the database.
pub(super) const BUNDLED: &str = "script:chess@1";
pub(super) const BUNDLE: Hash = Hex([5; 32]);
pub(super) const LOOKUP_TAKES: Duration = Duration::from_secs(1);
/// Longer than a request may wait for the database.
pub(super) const COMPILING_TAKES: Duration = Duration::from_secs(20);

pub(super) struct Deployment {
    pub(super) nodes: Vec<Node>,
    pub(super) bus: MemoryBus,
    pub(super) table: MemoryTable,
    pub(super) matches: Arc<FakeMatches>,
    pub(super) ladders: Arc<FakeLadders>,
    connections: AtomicU64,
}

pub(super) struct Node {
    pub(super) id: NodeId,
    pub(super) service: Arc<Service>,
}

pub(super) struct FakeMatches {
    started_at: Instant,
    /// Runs in place of the next `prepare` or `admit`.
    pub(super) failure: Mutex<Option<fn() -> StartError>>,
    pub(super) launched: Arc<Mutex<Vec<MatchId>>>,
    pub(super) reveals: Mutex<HashMap<MatchId, Reveal>>,
    pub(super) replays: Mutex<HashMap<MatchId, ReplayEntry>>,
    /// How often a replay has been asked for.
    pub(super) lookups: AtomicU64,
    pub(super) bookings: FakeBookings,
}

#[derive(Default)]
struct FakeGames {
    known: Mutex<HashSet<GameId>>,
    compiled: Mutex<HashSet<GameId>>,
}

/// Lets the nodes finish what they are doing, short of any timer of their own.
pub(super) async fn settle() {
    sleep(Duration::from_millis(20)).await;
}

/// Returns when every node has acted on what is due in `time`.
pub(super) async fn wait_past(time: Duration) {
    sleep(time + 2 * REPAIR_INTERVAL).await;
}

pub(super) fn rules(mode: &str, module: impl Serialize) -> Value {
    json!({ "mode": mode, "module": module, "options": "", "tickMicros": 16_667, "deadlineMs": 400 })
}

impl Deployment {
    pub(super) fn single(limits: RoomLimits) -> Self {
        let mut deployment = Self::empty();
        deployment.add_node(&Supervisor::default(), RoomStorage::Memory, limits);
        deployment
    }

    pub(super) async fn cluster(nodes: usize, limits: RoomLimits) -> Self {
        let mut deployment = Self::empty();
        for _ in 0..nodes {
            let supervisor = Supervisor::default();
            let cluster = deployment.bus.join(&supervisor).await;
            let table = Arc::new(deployment.table.connect(cluster.id()));
            deployment.add_node(&supervisor, RoomStorage::Cluster(cluster, table), limits);
        }
        settle().await;
        deployment
    }

    /// For a test that must hold wherever rooms are kept.
    pub(super) async fn each() -> [Self; 2] {
        [Self::single(NO_LIMITS), Self::cluster(2, NO_LIMITS).await]
    }

    fn empty() -> Self {
        let started_at = Instant::now();
        let (failure, launched, reveals, replays, lookups) = Default::default();
        let table = MemoryTable::default();
        let bookings = table.lock().bookings.clone();
        let matches =
            FakeMatches { started_at, failure, launched, reveals, replays, lookups, bookings };
        Self {
            nodes: Vec::new(),
            bus: MemoryBus::default(),
            table,
            matches: Arc::new(matches),
            ladders: Arc::default(),
            connections: AtomicU64::new(0),
        }
    }

    fn add_node(&mut self, supervisor: &Supervisor, storage: RoomStorage, limits: RoomLimits) {
        let (id, games) = (storage.node_id(), Arc::new(FakeGames::default()));
        let service = Service::start(
            supervisor,
            storage,
            self.matches.clone(),
            games,
            self.ladders.clone(),
            limits,
        );
        self.nodes.push(Node { id, service });
    }

    /// Successive clients reach the nodes in turn.
    pub(super) fn client(&self) -> Client {
        self.log_in("open", false)
    }

    pub(super) fn clients<const N: usize>(&self) -> [Client; N] {
        std::array::from_fn(|_| self.client())
    }

    pub(super) fn log_in(&self, user: &str, authenticated: bool) -> Client {
        let number = self.connections.fetch_add(1, Relaxed);
        let node = &self.nodes[number as usize % self.nodes.len()];
        let user = User { id: user.into(), authenticated, data: None };
        Client::new(node.service.clone(), number, user)
    }

    /// A client with the key `number` in the room "X", which is for matches of two, and its seat.
    pub(super) async fn player(&self, number: u8) -> Result<(Client, Value), String> {
        self.player_of(rules("mesh", BUILT_IN), number).await
    }

    pub(super) async fn player_of(
        &self,
        rules: Value,
        number: u8,
    ) -> Result<(Client, Value), String> {
        let client = self.client();
        let player = client.proof(number).await;
        let entry = json!({ "code": "X", "room": { "size": 2, "rules": rules }, "player": player });
        let seat = client.enter("join", entry).await?["seat"].take();
        Ok((client, seat))
    }
}

#[async_trait]
impl Matches for FakeMatches {
    fn now(&self) -> Duration {
        Duration::from_secs(1_800_000_000) + self.started_at.elapsed()
    }

    fn prepare(
        &self,
        header: Header,
        reveal: Option<Reveal>,
        _: Vec<IpAddr>,
    ) -> Result<PreparedMatch, StartError> {
        if let Some(failure) = self.failure.lock().take() {
            return Err(failure());
        }
        let (id, launched) = (header.match_id, self.launched.clone());
        self.reveals.lock().extend(reveal.map(|reveal| (id, reveal)));
        Ok(PreparedMatch {
            header: Header { issuer: key(0).public(), ..header }.sign(&key(0)),
            record: Some(StartedMatch { match_id: id.to_string(), lease: None, header: "".into() }),
            launch: Box::new(move || launched.lock().push(id)),
        })
    }

    fn admit(&self, header: &Header, occupant: Occupant) -> Result<Signed<Occupant>, StartError> {
        match self.failure.lock().take() {
            Some(failure) => Err(failure()),
            None => Ok(Signed::new(occupant, header.match_id, &key(0))),
        }
    }

    async fn best_replay(&self, id: MatchId) -> Result<Option<ReplayEntry>, StoreError> {
        self.lookups.fetch_add(1, Relaxed);
        Ok(self.replays.lock().get(&id).cloned())
    }

    fn bookings(&self) -> &dyn Bookings {
        &self.bookings
    }
}

fn is_built_in(game: &GameId) -> bool {
    matches!(game.hash(), Some(BUILT_IN | BUILT_IN_ABI_2))
}

#[async_trait]
impl GameModules for FakeGames {
    fn info(&self, game: &GameId) -> Option<GameInfo> {
        let abi = if matches!(game.hash(), Some(BUILT_IN | ADDED)) { 1 } else { 2 };
        let info = GameInfo { abi, bundle: game.hash().is_none().then_some(BUNDLE) };
        (is_built_in(game) || self.known.lock().contains(game)).then_some(info)
    }

    async fn look_up(&self, game: &GameId) -> Result<Option<GameInfo>, StoreError> {
        if self.info(game).is_none() {
            sleep(LOOKUP_TAKES).await;
            let is_stored =
                matches!(game.hash(), Some(ADDED | ADDED_ABI_2)) || game.to_string() == BUNDLED;
            self.known.lock().extend(is_stored.then(|| game.clone()));
        }
        Ok(self.info(game))
    }

    fn is_compiled(&self, game: &GameId) -> bool {
        is_built_in(game) || self.compiled.lock().contains(game)
    }

    async fn compile(&self, game: &GameId) {
        sleep(COMPILING_TAKES).await;
        self.compiled.lock().insert(game.clone());
    }
}
