//! Several nodes in one thread and in virtual time, with their bus, database and sockets in memory.

mod commits;
mod contract;
mod database;
mod faults;
mod player;
mod secrets;
mod watching;

use std::io::Cursor;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;
use tickseal_cluster::{Cluster, MemoryBus};
use tickseal_games::{BuiltIn, Games, audit};
use tickseal_replays::Keys;
use tickseal_sim::format::{Hash, Header, Mode, Reveal, Signed};
use tickseal_sim::v2::{Game, Native, Setup, Step};
use tickseal_sim::verify::{Trust, Verdict};
use tickseal_sim::{Body, Hex, Shape, Tick};
use tickseal_store::{Holder, MatchLeases, Store};
use tickseal_tasks::Supervisor;
use tokio::sync::mpsc;
use tokio::task::{LocalSet, spawn_local};
use tokio_util::sync::CancellationToken;

use self::database::{Link, MemoryDatabase};
use super::{LOCALHOST, new_header, open, secret, until};
use crate::Live;
use crate::cluster::Leases;
use crate::journal::Journal;
use crate::live::{Job, Parts};

const MODULE: Hash = Hex([7; 32]);
/// The time from a room's last `ready` to the first tick.
const COUNTDOWN: Duration = Duration::from_secs(3);
/// The ticks of a match that outlasts its test.
const LONG: Tick = 100_000;

type Match = Signed<Header>;

/// A game that ends after as many ticks as its options say.
#[derive(Clone)]
struct Timer(Tick);

impl Game for Timer {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        Ok(Self(setup.options.parse().unwrap()))
    }

    fn step(&mut self, _: &Step<'_>) {
        self.0 -= 1;
    }

    fn hash(&self) -> u64 {
        self.0.into()
    }

    fn result(&self) -> Option<String> {
        (self.0 == 0).then(|| "{}".into())
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        let (position, half_extents, value) = ([0.0; 2], [1.0; 2], self.0 as i32);
        let (shape, seat) = (Shape::Box, None);
        bodies.push(Body {
            id: 0,
            kind: 0,
            shape,
            seat,
            position,
            angle: 0.0,
            half_extents,
            value,
        });
    }
}

struct World {
    bus: MemoryBus,
    database: MemoryDatabase,
    keys: Arc<Keys>,
    games: Arc<Games>,
    folder: TempDir,
}

struct Node {
    live: Arc<Live>,
    cluster: Cluster,
    database: MemoryDatabase,
    supervisor: Supervisor,
}

/// Runs `test` on two nodes, and checks that none of their tasks has failed.
async fn with_two_nodes(test: impl AsyncFnOnce(&World, &Node, &Node)) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder.path().join("keys")).await.unwrap();
    let keys = Keys::open(store.clone(), [9; 32]).await.unwrap();
    // SQLite works in real time, so it is closed before the clock is paused.
    store.close().await;
    tokio::time::pause();

    let native = Some(Native::<Timer>::boxed as _);
    let timer = BuiltIn { name: "timer", module: MODULE, abi: 2, wasm: Vec::new().into(), native };
    let games = Arc::new(Games::new(vec![timer]));
    let world =
        World { bus: MemoryBus::default(), database: MemoryDatabase::new(), keys, games, folder };
    let run = async {
        let (a, b) = (world.add_node().await, world.add_node().await);
        until(async || [&a, &b].iter().all(|node| node.live.placement.has_other_host())).await;
        test(&world, &a, &b).await;
        assert_eq!([a.supervisor.failure(), b.supervisor.failure()], [None, None]);
    };
    LocalSet::new().run_until(run).await;
}

impl World {
    async fn add_node(&self) -> Node {
        let (workers, mut jobs) = mpsc::unbounded_channel::<Job>();
        spawn_local(async move {
            while let Some(job) = jobs.recv().await {
                spawn_local(job());
            }
        });
        let (supervisor, database) = (Supervisor::default(), self.database.connect());
        let parts = Parts {
            keys: self.keys.clone(),
            games: self.games.clone(),
            journal: Journal::new(database.clone()),
            workers: Box::new(move |job| _ = workers.send(job)),
            folder: self.folder.path().into(),
            limits: None,
            draining: CancellationToken::new(),
        };
        let cluster = self.bus.join(&supervisor).await;
        let leases = Leases { node: Arc::new(database.clone()), store: Arc::new(database.clone()) };
        let live = Live::in_cluster(parts, &cluster, leases, &supervisor).await.unwrap();
        Node { live, cluster, database, supervisor }
    }

    fn kill(&self, node: &Node) {
        self.bus.kill(node.cluster.id());
        node.set_link(Link::Stalled);
    }

    /// Nothing gets out of the node or into it, and it is not told so. Its matches play on, which
    /// gives it more chances to do harm than a process that is stopped has.
    fn pause(&self, node: &Node) {
        self.bus.pause(node.cluster.id());
        node.set_link(Link::Stalled);
    }

    fn resume(&self, node: &Node) {
        self.bus.resume(node.cluster.id());
        node.set_link(Link::Up);
    }

    async fn runs_on(&self, header: &Match, node: &Node) -> bool {
        let holder = self.database.holder_of(&name(header)).await.unwrap();
        matches!(holder, Holder::Node(id) | Holder::Ended(id) if id == node.cluster.id().0)
    }

    fn stored_seals(&self, header: &Match) -> Tick {
        let parts = &self.database.tables().logs[&name(header)];
        parts.values().map(|lines| lines.matches("{\"seal\"").count() as Tick).sum()
    }

    /// The verdict and the ticks of each replay of a match, once it is over.
    async fn verdicts(&self, header: &Match) -> Vec<(Verdict, Tick)> {
        until(async || !self.database.is_sealing(&name(header)).await.unwrap()).await;
        let tables = self.database.tables();
        let replays = tables.replays.iter().filter(|(id, _)| *id == header.body.match_id);
        let trust = Trust { keys: &self.keys.trusted(), required: true };
        replays
            .map(|(_, replay)| audit(Cursor::new(&replay.gzip), &self.games, trust).unwrap().report)
            .map(|report| (report.finding.verdict, report.ticks))
            .collect()
    }
}

impl Node {
    fn start(&self, mode: Mode, ticks: Tick) -> Match {
        self.launch(new_header(&self.live, mode), None, ticks)
    }

    fn start_watchable(&self, mode: Mode, ticks: Tick, delay_ms: u32) -> Match {
        let header = open(new_header(&self.live, mode));
        self.launch(Header { watch_delay_ms: Some(delay_ms), ..header }, None, ticks)
    }

    fn start_secret(&self, ticks: Tick) -> (Match, Reveal) {
        let (header, reveal) = secret(new_header(&self.live, Mode::Hosted));
        (self.launch(header, Some(reveal), ticks), reveal)
    }

    /// Does what a room does when its last player becomes ready on this node.
    fn launch(&self, mut header: Header, reveal: Option<Reveal>, ticks: Tick) -> Match {
        (header.rules.module, header.rules.options) = (MODULE.into(), ticks.to_string());
        header.start_ms += COUNTDOWN.as_millis() as u64;
        let prepared = self.live.prepare(header, reveal, [LOCALHOST]).unwrap();
        if let Some(record) = prepared.record() {
            self.database.start_match(record);
        }
        self.live.launch(prepared).unwrap()
    }

    fn set_link(&self, link: Link) {
        self.database.link.send_replace(link);
    }

    async fn is_live(&self, header: &Match) -> bool {
        self.live.is_live(header.body.match_id).await.unwrap()
    }

    async fn until_ready(&self) {
        until(async || self.live.has_lease() && self.cluster.is_up()).await;
    }
}

fn name(header: &Match) -> String {
    header.body.match_id.to_string()
}
