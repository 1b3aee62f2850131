//! Rooms through a real hub, as clients see them.

use std::net::Ipv4Addr;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use tickseal_built_in::current_arena;
use tickseal_games::Games;
use tickseal_hub::{Config, Hub, LocalClient};
use tickseal_live::Live;
use tickseal_replays::{Keys, ReplaySettings, Replays};
use tickseal_sim::replay::{Header, SecretKey, Signed};
use tickseal_store::Store;

use super::limits::SEAT_KEPT_FOR;
use super::{RoomLimits, Rooms};

struct Server {
    hub: Hub,
    rooms: Arc<Rooms>,
    _folder: TempDir,
}

struct Visitor(LocalClient);

fn key(number: u8) -> SecretKey {
    SecretKey::from_seed(&[number; 32])
}

impl Server {
    async fn with(limits: RoomLimits) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let hub = Hub::start(store.clone(), Config::default());
        let games = Arc::new(Games::new(tickseal_built_in::modules()));
        let keys = Keys::open(store.clone(), [0; 32]).await.unwrap();
        let settings = ReplaySettings { max_bytes: u64::MAX, retention: None, webhook: None };
        let supervisor = &tickseal_tasks::Supervisor::default();
        let replays =
            Replays::start(store.clone(), games.clone(), keys, settings, supervisor).await;
        let (runs_on, path) = (tickseal_live::RunsOn::SingleServer, folder.path());
        let live =
            Live::new(store, runs_on, path, replays.unwrap(), games.clone(), None, supervisor)
                .await;
        let rooms = Rooms::provide(&hub, None, live.unwrap(), games, limits);
        Self { hub, rooms, _folder: folder }
    }

    async fn new() -> Self {
        Self::with(RoomLimits { max_rooms: 100, entries_per_minute: None }).await
    }

    async fn visitor(&self) -> Visitor {
        Visitor(self.hub.local_client("ada", Ipv4Addr::LOCALHOST.into()).await)
    }

    /// A visitor with key `number`, in the room "X" for matches of two.
    async fn player(&self, number: u8) -> Result<(Visitor, Value), String> {
        let mut visitor = self.visitor().await;
        let player = visitor.proof(number).await;
        let entry =
            json!({ "code": "X", "room": { "size": 2, "rules": rules() }, "player": player });
        let seat = visitor.enter("join", entry).await?["seat"].take();
        Ok((visitor, seat))
    }

    fn let_kept_seats_expire(&self) {
        self.rooms.lobby.lock().sweep(self.rooms.clock.now() + SEAT_KEPT_FOR);
    }
}

impl Visitor {
    /// The result, or the error's code.
    async fn call(&mut self, verb: &str, argument: Value) -> Result<Value, String> {
        let answer = self.0.request(&format!("tickseal/rooms/{verb}"), &argument.to_string()).await;
        let parse = |json: String| json.parse::<Value>().unwrap();
        answer.map(parse).map_err(|error| parse(error)["code"].as_str().unwrap().to_owned())
    }

    async fn enter(&mut self, verb: &str, mut entry: Value) -> Result<Value, String> {
        let fields = entry.as_object_mut().unwrap();
        fields.entry("protocol").or_insert(json!(1));
        fields.entry("game").or_insert(json!("chess"));
        self.call(verb, entry).await
    }

    async fn proof(&mut self, number: u8) -> Value {
        let challenge = self.call("challenge", Value::Null).await.unwrap();
        let message = format!("tickseal/1/seat\n{}", challenge.as_str().unwrap());
        json!({ "key": key(number).public(), "proof": key(number).sign(message.as_bytes()) })
    }

    async fn ready(&mut self) {
        self.call("ready", json!({ "ready": true })).await.unwrap();
    }

    /// The last event of this kind since the last call, or null.
    fn last(&mut self, event: &str) -> Value {
        let found = self.0.take_events().into_iter().rfind(|(name, _)| name.ends_with(event));
        found.map_or(Value::Null, |(_, json)| json.parse().unwrap())
    }
}

fn rules() -> Value {
    json!({ "mode": "mesh", "module": current_arena(), "options": "", "tickMicros": 16_667, "deadlineMs": 400 })
}

#[tokio::test]
async fn when_all_are_ready_each_gets_the_same_signed_header_and_a_rematch_gets_another() {
    let server = Server::new().await;
    let (mut a, _) = server.player(1).await.unwrap();
    a.ready().await;
    let (mut b, _) = server.player(2).await.unwrap();
    assert_eq!(a.last("state")["round"], Value::Null);

    let mut headers = Vec::new();
    for number in [1, 2] {
        b.ready().await;
        let round = a.last("state")["round"].take();
        assert_eq!((&round, &round["number"]), (&b.last("state")["round"], &json!(number)));
        let header: Signed<Header> = serde_json::from_value(round["header"].clone()).unwrap();
        assert!(header.is_by_issuer() && header.body.issuer == key(0).public());
        let seats: Vec<_> =
            header.body.seats.iter().map(|seat| (seat.key, seat.authenticated)).collect();
        assert_eq!(seats, [(key(1).public(), false), (key(2).public(), false)]);
        headers.push(header.body);
        a.ready().await;
    }
    assert!(headers[0].match_id != headers[1].match_id && headers[0].seed != headers[1].seed);
}

#[tokio::test]
async fn a_seat_freed_during_a_round_opens_only_when_the_rest_are_ready_again() {
    let server = Server::new().await;
    let (mut a, _) = server.player(1).await.unwrap();
    let (mut b, _) = server.player(2).await.unwrap();
    a.ready().await;
    b.ready().await;
    a.call("leave", Value::Null).await.unwrap();
    assert_eq!(b.last("state")["host"], 1);
    assert_eq!(server.player(3).await.err().unwrap(), "in-progress");
    b.ready().await;
    assert_eq!(server.player(3).await.unwrap().1, 0);
}

#[tokio::test]
async fn a_seat_is_kept_for_its_key_alone_and_for_a_minute() {
    let server = Server::new().await;
    let (mut a, _) = server.player(1).await.unwrap();
    drop(server.player(2).await.unwrap());
    assert_eq!(a.last("state")["players"][1]["connected"], false);
    assert_eq!(server.player(3).await.err().unwrap(), "room-full");

    let (mut b, seat) = server.player(2).await.unwrap();
    assert_eq!(seat, 1);
    let again = server.player(2).await.unwrap();
    assert_eq!(b.last("removed")["code"], "replaced");
    assert_eq!(b.call("send", json!({})).await.unwrap_err(), "not-in-room");
    drop(b);
    assert_eq!(a.last("state")["players"][1]["connected"], true);

    drop(again);
    server.let_kept_seats_expire();
    assert_eq!(server.player(3).await.unwrap().1, 1);
}

#[tokio::test]
async fn a_proof_from_another_connection_or_none_takes_no_seat_in_a_match() {
    let server = Server::new().await;
    let (mut a, _) = server.player(1).await.unwrap();
    let mut thief = server.visitor().await;
    for player in [a.proof(1).await, json!({ "key": key(1).public() }), json!({})] {
        let entry = json!({ "code": "X", "player": player });
        assert_eq!(thief.enter("join", entry).await.unwrap_err(), "bad-proof");
    }
}

#[tokio::test]
async fn an_empty_room_is_gone() {
    let server = Server::new().await;
    let (mut a, mut b) = (server.visitor().await, server.visitor().await);
    a.enter("create", json!({ "code": "anonymous", "room": { "size": 2 } })).await.unwrap();
    drop((a, server.player(1).await));
    assert_eq!(b.enter("join", json!({ "code": "anonymous" })).await.unwrap_err(), "no-such-room");
    let entry = json!({ "code": " x ", "room": { "size": 2 } });
    assert_eq!(b.enter("create", entry.clone()).await.unwrap_err(), "code-taken");
    server.let_kept_seats_expire();
    b.enter("create", entry).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn joins_at_the_same_instant_fill_each_seat_once() {
    let server = Server::new().await;
    for (verb, code, admitted) in [("join", json!("X"), 5), ("quickMatch", Value::Null, 40)] {
        let mut joins = tokio::task::JoinSet::new();
        for _ in 0..40 {
            let (mut visitor, entry) =
                (server.visitor().await, json!({ "code": code, "room": { "size": 5 } }));
            joins.spawn(async move { (visitor.enter(verb, entry).await, visitor) });
        }
        let joined = joins.join_all().await;
        let welcomes = || joined.iter().filter_map(|(welcome, _)| welcome.as_ref().ok());
        let rooms: std::collections::HashSet<_> =
            welcomes().map(|welcome| &welcome["room"]["code"]).collect();
        let places: std::collections::HashSet<_> =
            welcomes().map(|welcome| (&welcome["room"]["code"], &welcome["seat"])).collect();
        assert_eq!(
            (welcomes().count(), places.len(), rooms.len()),
            (admitted, admitted, admitted / 5)
        );
    }
}

#[tokio::test]
async fn a_quick_match_never_mixes_games_versions_or_sizes_or_fills_a_private_room() {
    let server = Server::new().await;
    let entries = [
        ("create", json!({ "room": { "size": 2 } })),
        ("quickMatch", json!({ "room": { "size": 2 } })),
        ("quickMatch", json!({ "room": { "size": 3 } })),
        ("quickMatch", json!({ "room": { "size": 2 }, "game": "go" })),
        ("quickMatch", json!({ "room": { "size": 2 }, "version": "2" })),
    ];
    let mut waiting = Vec::new();
    for (verb, entry) in entries {
        let mut visitor = server.visitor().await;
        assert_eq!(visitor.enter(verb, entry).await.unwrap()["seat"], 0);
        waiting.push(visitor);
    }
}

#[tokio::test]
async fn only_the_host_kicks_and_the_kicked_stay_out() {
    let server = Server::new().await;
    let (mut host, _) = server.player(1).await.unwrap();
    let (mut guest, _) = server.player(2).await.unwrap();
    assert_eq!(guest.call("kick", json!({ "seat": 0 })).await.unwrap_err(), "not-host");
    assert_eq!(guest.call("setRoom", json!({ "public": true })).await.unwrap_err(), "not-host");
    host.call("kick", json!({ "seat": 1 })).await.unwrap();
    assert_eq!(guest.last("removed")["code"], "kicked");
    assert_eq!(host.call("kick", json!({ "seat": 1 })).await.unwrap_err(), "no-such-seat");
    assert_eq!(server.player(2).await.err().unwrap(), "kicked");
    assert_eq!(server.player(3).await.unwrap().1, 1);
}

#[tokio::test]
async fn what_is_wrong_with_an_entry_is_refused_and_opens_no_room() {
    let server = Server::new().await;
    let _host = server.player(1).await.unwrap();
    let mut visitor = server.visitor().await;
    let mut unknown_module = rules();
    unknown_module["module"] = json!("0".repeat(64));
    let cases = [
        (json!({ "protocol": 2, "novel": true }), "version-mismatch"),
        (json!({ "code": "X", "version": "2" }), "version-mismatch"),
        (json!({ "code": "X", "game": "go" }), "version-mismatch"),
        (json!({}), "bad-request"),
        (json!({ "code": "Y", "room": { "size": 0 } }), "bad-request"),
        (json!({ "code": "Y", "room": { "size": 65 } }), "bad-request"),
        (json!({ "code": "Y", "room": { "size": 17, "rules": rules() } }), "bad-request"),
        (json!({ "code": "Y", "room": { "size": 2, "rules": unknown_module } }), "bad-request"),
        (json!({ "code": "Y", "room": { "size": 2, "rules": rules() } }), "bad-proof"),
        (
            json!({ "code": "Y", "room": { "size": 2, "metadata": "x".repeat(5000) } }),
            "bad-request",
        ),
        (
            json!({ "code": "Y", "room": { "size": 2 }, "player": { "name": "a\nb" } }),
            "bad-request",
        ),
        (
            json!({ "code": "Y", "room": { "size": 2 }, "player": { "secret": "short" } }),
            "bad-proof",
        ),
        (json!({ "code": "Y" }), "no-such-room"),
    ];
    for (entry, code) in cases {
        assert_eq!(visitor.enter("join", entry.clone()).await.unwrap_err(), code, "{entry}");
    }
}

#[tokio::test]
async fn rooms_and_guesses_at_codes_are_limited() {
    let server =
        Server::with(RoomLimits { max_rooms: 1, entries_per_minute: NonZeroU32::new(3) }).await;
    let (mut a, mut b) = (server.visitor().await, server.visitor().await);
    let code =
        a.enter("create", json!({ "room": { "size": 2 } })).await.unwrap()["room"]["code"].take();
    assert_eq!(code.as_str().unwrap().len(), 10);
    assert_eq!(
        b.enter("create", json!({ "room": { "size": 2 } })).await.unwrap_err(),
        "too-many-rooms"
    );
    assert_eq!(b.enter("join", json!({ "code": "guess" })).await.unwrap_err(), "no-such-room");
    assert_eq!(b.enter("join", json!({ "code": code })).await.unwrap_err(), "rate-limited");
}
