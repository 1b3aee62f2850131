//! Rooms on several nodes that all work.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::client::entry;
use super::deployment::{Deployment, NO_LIMITS, settle};
use crate::RoomLimits;
use crate::limits::REPAIR_INTERVAL;

#[tokio::test(start_paused = true)]
async fn requests_that_wait_for_the_database_keep_their_order() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let [ada, bob] = server.clients();
    ada.enter("create", json!({ "code": "X", "room": { "size": 2 } })).await.unwrap();
    let mut answers = vec![bob.send("join", entry(json!({ "code": "x" })))];
    for data in 0..50 {
        if data % 10 == 0 {
            answers.push(bob.send("setPlayer", json!({ "name": data.to_string() })));
        }
        answers.push(bob.send("send", json!({ "data": data })));
    }
    answers.push(bob.send("leave", Value::Null));
    bob.close().await;
    assert!(join_all(answers).await.iter().all(Result::is_ok));
    settle().await;

    let sent: Vec<_> = (0..50).map(|data| json!({ "from": 1, "data": data })).collect();
    assert_eq!(ada.events("message"), sent);
    let states = ada.events("state");
    let names: Vec<_> = states.iter().map(|state| state["players"][1]["name"].clone()).collect();
    assert_eq!(json!(names), json!([null, "", "0", "10", "20", "30", "40", null]));
}

#[tokio::test(start_paused = true)]
async fn two_who_are_ready_at_the_same_moment_start_one_match_which_is_stored_with_the_room() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let players = [server.player(1).await.unwrap().0, server.player(2).await.unwrap().0];
    let ready = players.each_ref().map(|player| player.send("ready", json!({ "ready": true })));
    assert!(join_all(ready).await.iter().all(Result::is_ok));
    settle().await;

    let [id] = server.matches.launched.lock()[..] else { panic!("one match starts") };
    assert_eq!(server.table.lock().matches, [id.to_string()]);
    for player in players {
        assert_eq!(player.state()["round"]["header"]["body"]["match"], id.to_string());
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_whose_room_another_node_has_changed_first_does_not_start() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let (ada, bob) = (server.player(1).await.unwrap().0, server.player(2).await.unwrap().0);
    ada.ready().await;
    let taken_back = ada.send("ready", json!({ "ready": false }));
    // Bob's node reads the room before Ada's has written it, and writes after.
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    bob.ready().await;
    taken_back.await.unwrap();
    assert_eq!(bob.players("ready"), [false, true]);
    assert!(server.matches.launched.lock().is_empty() && server.table.lock().matches.is_empty());
}

#[tokio::test(start_paused = true)]
async fn the_limit_counts_the_rooms_of_all_nodes_and_each_room_is_reported_by_one() {
    let server = Deployment::cluster(2, RoomLimits { max_rooms: 1, ..NO_LIMITS }).await;
    let [ada, bob] = server.clients();
    ada.enter("create", json!({ "code": "X", "room": { "size": 2 } })).await.unwrap();
    tokio::time::sleep(REPAIR_INTERVAL).await;
    let second = bob.enter("create", json!({ "room": { "size": 2 } })).await;
    assert_eq!(second.unwrap_err(), "too-many-rooms");
    bob.enter("join", json!({ "code": "X" })).await.unwrap();
    let reported = server.nodes.iter().map(|node| node.service.storage.own_rooms().len());
    assert_eq!(reported.collect::<Vec<_>>(), [1, 0]);
}
