//! A single server with SQLite and real sockets, and a `cluster` in virtual time.
//! `tests/server/live.test.mjs` has what needs the whole binary.

mod cluster;
mod joining;
mod lodged;
mod matches;
mod secrets;
mod storage;
mod watching;

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use rand::random;
use serde_json::Value;
use tempfile::TempDir;
use tickseal_built_in::current_arena;
use tickseal_games::Games;
use tickseal_replays::{Keys, ReplaySettings, Replays};
use tickseal_sim::format::{
    FORMAT_1, FORMAT_2, Header, MatchId, Mode, Occupant, Player, Reveal, Rules, Secret, SecretKey,
    Seed, Signed,
};
use tickseal_sim::{Hex, Seat};
use tickseal_store::Store;
use tickseal_tasks::Supervisor;
use tickseal_websocket::Upgraded;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::Role;

use crate::close_reason::CloseReason;
use crate::{Busy, Live, LiveLimits, RunsOn};

const LOCALHOST: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
const PATIENCE: Duration = Duration::from_secs(60);

const LIMITS: LiveLimits = LiveLimits {
    matches: 2,
    matches_per_address: 1,
    connections: 200,
    connections_per_address: 100,
    watchers: 3,
    watchers_per_address: 2,
};

type Client = WebSocketStream<TcpStream>;

struct Rig {
    live: Arc<Live>,
    store: Store,
    replays: Arc<Replays>,
    _folder: TempDir,
}

impl Rig {
    async fn with(max_bytes: u64, limits: Option<LiveLimits>) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let games = Arc::new(Games::new(tickseal_built_in::modules()));
        let keys = Keys::open(store.clone(), [9; 32]).await.unwrap();
        let settings = ReplaySettings { max_bytes, retention: None, webhook: None };
        let supervisor = &Supervisor::default();
        let replays = Replays::start(store.clone(), games.clone(), keys, settings, supervisor);
        let replays = replays.await.unwrap();
        let (runs_on, path) = (RunsOn::SingleServer, folder.path());
        let live =
            Live::new(store.clone(), runs_on, path, replays.clone(), games, limits, supervisor);
        let live = live.await.unwrap();
        Self { live, store, replays, _folder: folder }
    }

    async fn new() -> Self {
        Self::with(u64::MAX, None).await
    }

    fn launch(
        &self,
        header: Header,
        players: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Signed<Header>, Busy> {
        self.live.launch(self.live.prepare(header, None, players)?)
    }

    fn header(&self, mode: Mode) -> Header {
        new_header(&self.live, mode)
    }

    fn start(&self, mode: Mode) -> MatchId {
        self.launch(self.header(mode), [LOCALHOST]).unwrap().body.match_id
    }

    /// A player's connection, and its challenge.
    async fn connect(&self, header: &Signed<Header>) -> (Client, String) {
        let (mut client, stream) = connection().await;
        let (id, permit) = (header.body.match_id, self.live.permit_socket(LOCALHOST).unwrap());
        tokio::spawn(self.live.clone().connect(id, permit, async { Some(stream) }));
        let challenge = client.next().await.unwrap().unwrap().into_text().unwrap().to_string();
        (client, challenge)
    }

    async fn stored_log(&self, id: MatchId) -> String {
        String::from_utf8(self.store.live_log(&id.to_string()).await.unwrap()).unwrap()
    }

    async fn stored_seals(&self, id: MatchId) -> usize {
        self.stored_log(id).await.matches("{\"seal\"").count()
    }

    /// The report on the only replay of a match, once it has ended.
    async fn report(&self, id: MatchId) -> Value {
        until(async || !self.live.is_live(id).await.unwrap()).await;
        self.only_report(id).await
    }

    async fn only_report(&self, id: MatchId) -> Value {
        let [entry] = &self.replays.of_match(id).await.unwrap()[..] else { panic!("not one") };
        let entry = self.replays.await_report(entry.id.parse().unwrap(), PATIENCE).await;
        entry.unwrap().unwrap().report.unwrap().parse().unwrap()
    }
}

/// For a long match of the arena between the keys 0 and 1, which begins now.
fn new_header(live: &Live, mode: Mode) -> Header {
    let (module, options) = (current_arena().into(), tickseal_arena::options(100_000));
    Header {
        format: FORMAT_1,
        issuer: live.parts.keys.current().public(),
        match_id: Hex(random()),
        rules: Rules {
            deadline_ms: 20,
            leave_after_ms: None,
            secret: false,
            mode,
            module,
            options,
            tick_micros: 16_667,
        },
        sealer: (mode == Mode::Mesh).then_some(Seat(0)),
        size: 2,
        starters: Seat::all(2).map(|seat| Occupant::starter(seat, player(seat.0))).collect(),
        seed: Seed::Public(Hex(random())),
        start_ms: live.clock().now().as_millis() as u64,
        bundle: None,
        join_in_progress: false,
        watch_delay_ms: None,
    }
}

/// The same match in format 2, open to watchers.
fn open(header: Header) -> Header {
    Header { format: FORMAT_2, watch_delay_ms: Some(0), ..header }
}

/// The same match as a secret one, to whose seed no player adds.
fn secret(header: Header) -> (Header, Reveal) {
    let reveal = Reveal { share: Hex(random()) };
    let seed = Seed::Secret(Secret { commitment: reveal.commitment(), shares: vec![None; 2] });
    let rules = Rules { secret: true, ..header.rules.clone() };
    (Header { rules, seed, ..open(header) }, reveal)
}

fn player(number: u8) -> Player {
    Player { key: key(number).public(), ..Player::nobody() }
}

fn address(last: u8) -> IpAddr {
    [192, 0, 2, last].into()
}

fn key(number: u8) -> SecretKey {
    SecretKey::from_seed(&[number; 32])
}

async fn assert_closed(mut client: Client, reason: CloseReason) {
    loop {
        if let Message::Close(frame) = client.next().await.unwrap().unwrap() {
            let frame = frame.unwrap();
            return assert_eq!((frame.code.into(), frame.reason.as_str()), reason.frame());
        }
    }
}

async fn until(holds: impl AsyncFn() -> bool) {
    let wait = async {
        while !holds().await {
            sleep(Duration::from_millis(10)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap();
}

/// Both ends of a connection, past the upgrade. The client's kernel takes little that it does not
/// read.
async fn connection() -> (Client, Upgraded) {
    let listener = TcpListener::bind((LOCALHOST, 0)).await.unwrap();
    let client = TcpSocket::new_v4().unwrap();
    client.set_recv_buffer_size(16 * 1024).unwrap();
    let client = client.connect(listener.local_addr().unwrap()).await.unwrap();
    let client = WebSocketStream::from_raw_socket(client, Role::Client, None).await;
    let stream = listener.accept().await.unwrap().0;
    stream.set_nodelay(true).unwrap();
    (client, Upgraded { stream: stream.into(), early_bytes: Default::default() })
}
