//! Matches on their threads.

use std::pin::pin;
use std::sync::RwLock;
use std::time::Duration;

use futures_util::{FutureExt, SinkExt, StreamExt};
use serde_json::json;
use tickseal_arena::Arena;
use tickseal_games::Loaded;
use tickseal_sim::format::{GameId, Header, Mode, Signed};
use tickseal_sim::{Body, Command, Fault, Game, Native, Presence, Seat, Setup};
use tokio_tungstenite::tungstenite::Message;

use super::{Client, LIMITS, LOCALHOST, Rig, address, assert_closed, key, until};
use crate::close_reason::CloseReason;
use crate::limits::{ABANDONED_AFTER, AWAITING_HELLO, HELLO_TIMEOUT, MAX_WORKERS, MESH_MATCHES};
use crate::placement::JoinRequest;
use crate::runner::{self, Hosting, Runner};
use crate::single::PermanentLease;
use crate::{Busy, SocketRefusal};

/// While a test holds this, the tenth tick of a [`Panicking`] game that `HANGS` does not end.
static HANG: RwLock<()> = RwLock::new(());

/// The arena, until it panics at its tenth tick.
#[derive(Clone)]
struct Panicking<const HANGS: bool>(Arena, u32);

impl<const HANGS: bool> Game for Panicking<HANGS> {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        Arena::init(setup).map(|arena| Self(arena, 0))
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        self.1 += 1;
        if HANGS && self.1 == 10 {
            drop(HANG.read());
        }
        assert!(self.1 < 10, "the game has a bug");
        self.0.step(commands, presence);
    }

    fn hash(&self) -> u64 {
        self.0.hash()
    }

    fn result(&self) -> Option<String> {
        self.0.result()
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        self.0.view(bodies);
    }
}

async fn take_seat(rig: &Rig, header: &Signed<Header>) -> Client {
    let (mut client, challenge) = rig.connect(header).await;
    let proof = key(0).sign(format!("tickseal/1/seat\n{challenge}").as_bytes());
    let hello = json!({ "header": header, "seat": 0, "proof": proof });
    client.send(Message::text(hello.to_string())).await.unwrap();
    client
}

#[tokio::test]
async fn a_panic_ends_only_its_own_match_which_leaves_an_incomplete_replay() {
    let rig = Rig::new().await;
    // Every worker has one of these.
    let others: Vec<_> = (0..MAX_WORKERS).map(|_| rig.start(Mode::Refereed)).collect();
    let header = rig.header(Mode::Hosted).sign(&key(9));
    let (id, permit) = (header.body.match_id, rig.live.matches.acquire([LOCALHOST]).unwrap());
    let game = async { Ok(Loaded::Native(Native::<Panicking<false>>::boxed)) };
    let hosting = Hosting { key: key(9), reveal: None, permit, lease: Box::new(PermanentLease) };
    rig.live.run_with(header.clone(), hosting, game);

    assert_eq!(rig.report(id).await["verdict"], "incomplete");
    assert_closed(take_seat(&rig, &header).await, CloseReason::MatchOver).await;
    let enough = rig.stored_seals(others[0]).await + 90;
    for id in others {
        until(async || rig.stored_seals(id).await > enough).await;
    }
}

#[tokio::test]
#[expect(clippy::await_holding_lock, reason = "only the game's own thread waits for it")]
async fn a_bundle_that_hangs_stalls_no_other_match() {
    let (rig, hang) = (Rig::new().await, HANG.write().unwrap());
    let others: Vec<_> = (0..MAX_WORKERS).map(|_| rig.start(Mode::Refereed)).collect();
    let mut header = rig.header(Mode::Hosted);
    header.rules.module = GameId::Script("heavy@1".into());
    let (id, permit) = (header.match_id, rig.live.matches.acquire([LOCALHOST]).unwrap());
    let game = async { Ok(Loaded::Native(Native::<Panicking<true>>::boxed)) };
    let hosting = Hosting { key: key(9), reveal: None, permit, lease: Box::new(PermanentLease) };
    rig.live.run_with(header.sign(&key(9)), hosting, game);

    for other in others {
        until(async || rig.stored_seals(other).await > 90).await;
    }
    assert!(rig.live.is_live(id).await.unwrap() && rig.stored_seals(id).await < 10);
    drop(hang);
    assert_eq!(rig.report(id).await["verdict"], "incomplete");
}

#[tokio::test]
async fn a_match_without_players_stays_open_until_its_bundle_has_caught_up() {
    let rig = Rig::new().await;
    let mut header = rig.header(Mode::Refereed);
    header.rules.module = GameId::Script("slow@1".into());
    header.rules.options = tickseal_arena::options(1000);
    let permit = rig.live.matches.acquire([LOCALHOST]).unwrap();
    let hosting = Hosting { key: key(9), reveal: None, permit, lease: Box::new(PermanentLease) };
    let (_inbox, arrivals) = tokio::sync::mpsc::channel(1);
    let (clock, tasks) = (rig.live.clock().clone(), rig.live.tasks.clone());
    let setup =
        runner::Setup { clock, arrivals, recorder: None, active_mesh: None, lodger: None, tasks };
    let (load, folder) = (Box::new(|| Ok(Native::<Arena>::boxed())), rig.live.parts.folder.clone());
    let mut run = pin!(Runner::new(header.sign(&key(9)), hosting, load, folder, setup).run());

    // With one turn a second, of four ticks, the game takes 250 seconds.
    tokio::time::pause();
    let (second, mut elapsed) = (Duration::from_secs(1), Duration::ZERO);
    while run.as_mut().now_or_never().is_none() && elapsed < 3 * ABANDONED_AFTER {
        tokio::time::advance(second).await;
        elapsed += second;
    }
    assert!((250..260).contains(&elapsed.as_secs()), "{elapsed:?}");
}

#[tokio::test]
async fn a_match_that_fails_in_its_countdown_counts_while_it_lingers() {
    let rig = Rig::with(u64::MAX, Some(LIMITS)).await;
    let mut header = rig.header(Mode::Hosted);
    header.start_ms += 60_000;
    let (id, permit) = (header.match_id, rig.live.matches.acquire([LOCALHOST]).unwrap());
    let hosting = Hosting { key: key(9), reveal: None, permit, lease: Box::new(PermanentLease) };
    rig.live.run_with(header.sign(&key(9)), hosting, async { Err(Fault("it threw".into())) });

    until(async || !rig.replays.of_match(id).await.unwrap().is_empty()).await;
    assert_eq!(rig.launch(rig.header(Mode::Hosted), [LOCALHOST]).err(), Some(Busy::AddressFull));
}

#[tokio::test]
async fn one_address_cannot_take_every_match_and_mesh_takes_none() {
    let rig = Rig::with(u64::MAX, Some(LIMITS)).await;
    let start = |mode, players: [u8; 2]| rig.launch(rig.header(mode), players.map(address)).err();
    assert_eq!(start(Mode::Refereed, [1, 1]), None);
    assert_eq!(start(Mode::Hosted, [2, 1]), Some(Busy::AddressFull));
    assert_eq!(start(Mode::Hosted, [2, 3]), None);
    assert_eq!(start(Mode::Refereed, [4, 5]), Some(Busy::Full));
    assert_eq!(start(Mode::Mesh, [1, 1]), None);
}

#[tokio::test]
async fn one_address_cannot_have_every_mesh_match_set_up() {
    let rig = Rig::with(u64::MAX, Some(LIMITS)).await;
    let header = || rig.header(Mode::Mesh).sign(&key(9));
    let open = async |header, from| {
        rig.live
            .find(&JoinRequest { header, seat: Seat(0), admission: None, address: address(from) })
            .await
            .err()
    };
    let first = header();
    assert_eq!(open(first.clone(), 1).await, None);
    for _ in 1..MESH_MATCHES.per_address {
        assert_eq!(open(header(), 1).await, None);
    }
    assert_eq!(open(header(), 1).await, Some(CloseReason::Busy));
    assert_eq!((open(first, 1).await, open(header(), 2).await), (None, None));
}

#[tokio::test]
async fn connections_without_a_hello_are_few_and_do_not_last() {
    let rig = Rig::with(u64::MAX, Some(LIMITS)).await;
    let (client, _) = rig.connect(&rig.header(Mode::Mesh).sign(&key(9))).await;
    let admit = || rig.live.permit_socket(LOCALHOST);
    let _waiting: Vec<_> = (1..AWAITING_HELLO.per_address).map(|_| admit().unwrap()).collect();
    assert_eq!(admit().err(), Some(SocketRefusal::AddressFull));
    assert!(rig.live.permit_socket(address(1)).is_ok());

    tokio::time::pause();
    tokio::time::advance(HELLO_TIMEOUT).await;
    tokio::time::resume();
    assert_closed(client, CloseReason::HelloTimeout).await;
    until(async || admit().is_ok()).await;
}

#[tokio::test]
async fn a_stopping_server_says_so_and_keeps_what_it_sealed() {
    let rig = Rig::new().await;
    let header = rig.launch(rig.header(Mode::Hosted), [LOCALHOST]).unwrap();
    let id = header.body.match_id;
    let mut client = take_seat(&rig, &header).await;
    client.send(Message::Ping(Vec::new().into())).await.unwrap();
    assert!(client.next().await.unwrap().unwrap().is_pong());
    until(async || rig.stored_seals(id).await > 0).await;
    let stored = rig.stored_seals(id).await as u64;

    tokio::join!(rig.live.stop(), assert_closed(client, CloseReason::Stopping));
    let report = rig.report(id).await;
    assert_eq!(report["verdict"], "incomplete");
    assert!(report["ticks"].as_u64().unwrap() >= stored);
    assert_eq!(rig.live.prepare(rig.header(Mode::Hosted), None, []).err(), Some(Busy::Stopping));
}
