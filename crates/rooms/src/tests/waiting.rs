//! Requests that wait for a game module, and those behind them.

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tickseal_sim::Hex;
use tokio::time::sleep;

use super::client::{Client, entry};
use super::deployment::{
    ADDED, COMPILING_TAKES, Deployment, LOOKUP_TAKES, NO_LIMITS, rules, settle,
};
use crate::limits::MAX_BACKLOG;

/// Two players of a module that no server has compiled.
async fn players(server: &Deployment) -> [Client; 2] {
    let player = async |number| server.player_of(rules("hosted", ADDED), number).await.unwrap().0;
    [player(1).await, player(2).await]
}

#[tokio::test(start_paused = true)]
async fn ready_waits_for_the_compiler_and_only_messages_and_the_time_overtake_it() {
    let server = Deployment::single(NO_LIMITS);
    let [a, b] = players(&server).await;
    let waiting = [true, false].map(|ready| a.send("ready", json!({ "ready": ready })));
    a.call("signal", json!({ "data": "offer" })).await.unwrap();
    a.call("time", Value::Null).await.unwrap();
    assert_eq!(b.events("signal"), [json!({ "from": 0, "data": "offer" })]);
    assert_eq!(b.events("state").len(), 1);

    assert!(join_all(waiting).await.iter().all(Result::is_ok));
    settle().await;
    let states = b.events("state");
    let ready: Vec<_> = states.iter().map(|state| &state["players"][0]["ready"]).collect();
    assert_eq!(ready, [false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn in_a_cluster_messages_wait_behind_an_entry_and_keep_their_order() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let (a, _) = server.player_of(rules("hosted", ADDED), 1).await.unwrap();
    let b = server.client();
    let (room, player) = (json!({ "size": 2, "rules": rules("hosted", ADDED) }), b.proof(2).await);
    let mut answers = vec![
        b.send("join", entry(json!({ "code": "X", "room": room, "player": player }))),
        b.send("ready", json!({ "ready": true })),
        b.send("send", json!({ "data": 1 })),
    ];
    sleep(2 * LOOKUP_TAKES).await;
    answers.push(b.send("send", json!({ "data": 2 })));
    assert!(join_all(answers).await.iter().all(Result::is_ok));
    settle().await;
    assert_eq!(a.events("message"), [1, 2].map(|data| json!({ "from": 1, "data": data })));
}

#[tokio::test(start_paused = true)]
async fn only_so_many_requests_wait() {
    for server in Deployment::each().await {
        let [a, _] = players(&server).await;
        let ready = || a.send("ready", json!({ "ready": true }));
        let waiting: Vec<_> = (0..=MAX_BACKLOG).map(|_| ready()).collect();
        assert_eq!(ready().await.unwrap_err(), "rate-limited");
        assert!(join_all(waiting).await.iter().all(Result::is_ok));
    }
}

#[tokio::test(start_paused = true)]
async fn a_player_who_closes_while_the_compiler_runs_is_gone_at_once_and_never_ready() {
    let server = Deployment::single(NO_LIMITS);
    let [a, b] = players(&server).await;
    drop(a.send("ready", json!({ "ready": true })));
    a.close().await;
    assert_eq!(b.players("connected"), [false, true]);
    sleep(COMPILING_TAKES).await;
    assert_eq!(b.players("ready"), [false, false]);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_closes_while_its_module_is_looked_up_opens_no_room() {
    let server = Deployment::single(NO_LIMITS);
    let [a, b] = server.clients();
    let (room, player) = (json!({ "size": 2, "rules": rules("mesh", ADDED) }), a.proof(1).await);
    drop(a.send("create", entry(json!({ "code": "X", "room": room, "player": player }))));
    a.close().await;
    sleep(LOOKUP_TAKES).await;
    assert_eq!(b.enter("join", json!({ "code": "X" })).await.unwrap_err(), "no-such-room");
}

#[tokio::test(start_paused = true)]
async fn on_a_single_server_a_message_does_not_wait_while_a_module_is_looked_up() {
    let server = Deployment::single(NO_LIMITS);
    let [a, b] = players(&server).await;
    let room = json!({ "size": 2, "rules": rules("mesh", Hex([0; 32])) });
    let created = a.send("create", entry(json!({ "room": room })));
    assert!(a.send("send", json!({ "data": 1 })).now_or_never().unwrap().is_ok());
    assert_eq!(b.events("message").len(), 1);
    assert_eq!(created.await.unwrap_err(), "bad-request");
}

#[tokio::test(start_paused = true)]
async fn in_a_cluster_messages_and_a_close_take_their_turn_behind_the_compiler() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let [a, b] = players(&server).await;
    let waiting = [
        a.send("ready", json!({ "ready": true })),
        a.send("send", json!({ "data": "bye" })),
        a.send("leave", Value::Null),
    ];
    a.call("time", Value::Null).await.unwrap();
    a.close().await;
    assert!(b.events("message").is_empty());
    assert_eq!(b.players("ready"), [false, false]);

    assert!(join_all(waiting).await.iter().all(Result::is_ok));
    settle().await;
    assert_eq!(b.events("message"), [json!({ "from": 0, "data": "bye" })]);
    assert_eq!(b.players("seat"), [1]);
}
