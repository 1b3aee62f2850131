//! The queues of ladders, on one server and across nodes.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickseal_cluster::LEASE;
use tickseal_limits::Limit;
use tokio::join;
use tokio::time::{Instant, sleep};

use super::client::{Answer, Client, key};
use super::deployment::{Deployment, NO_LIMITS, settle, wait_past};
use super::fake_ladders::{DAILY_SEED, SHOW_UP_TIME, STORING_TAKES, STRUCK, UNREADABLE};
use crate::RoomLimits;
use crate::limits::{MATCH_INTERVAL, QUEUE_PLACE_KEPT_FOR, RATINGS_AT_ONCE, TICKET_LIST_INTERVAL};

fn entry(ladder: &str) -> Value {
    json!({ "ladder": ladder, "game": "chess", "key": key(1).public() })
}

/// Asks as the SDK does, for up to a minute. Null means that the player is still waiting.
async fn wait_in(ladder: &str, client: &Client) -> Answer {
    let until = Instant::now() + Duration::from_secs(60);
    loop {
        let answer = client.send("queue", entry(ladder)).await?;
        if !answer.is_null() || Instant::now() > until {
            return Ok(answer);
        }
    }
}

/// Enters the queue of `duel`, and does not wait for the answer.
async fn enter(client: &Client) {
    drop(client.send("queue", entry("duel")));
    settle().await;
}

async fn pair(one: &Client, other: &Client) -> Value {
    let (code, same) = join!(wait_in("duel", one), wait_in("duel", other));
    assert!(code == same && code.as_ref().is_ok_and(Value::is_string), "{code:?} and {same:?}");
    code.unwrap()
}

async fn join_with_key(client: &Client, code: &Value, number: u8) -> Answer {
    let player = client.proof(number).await;
    client.enter("join", json!({ "code": code, "features": ["format-2"], "player": player })).await
}

/// Once the nodes have agreed on a matcher.
async fn deployments() -> [Deployment; 2] {
    let deployments = Deployment::each().await;
    sleep(2 * TICKET_LIST_INTERVAL).await;
    deployments
}

#[tokio::test(start_paused = true)]
async fn two_players_get_one_room_that_is_for_them_alone() {
    for server in deployments().await {
        let [ada, bo, eve] = ["ada", "bo", "eve"].map(|user| server.log_in(user, true));
        let code = pair(&ada, &bo).await;
        assert_eq!(join_with_key(&eve, &code, 3).await, Err("not-invited".into()));
        let seat = join_with_key(&ada, &code, 1).await.unwrap()["seat"].as_u64().unwrap();
        let expected = server.ladders.expected.lock();
        assert_eq!((expected.len(), expected[0][seat as usize].as_str()), (1, "ada"));
    }
}

#[tokio::test(start_paused = true)]
async fn players_who_are_far_apart_meet_once_the_window_has_widened() {
    for server in deployments().await {
        let [ada, bo] = ["ada@1000", "bo@1700"].map(|user| server.log_in(user, true));
        let start = Instant::now();
        pair(&ada, &bo).await;
        assert_eq!(start.elapsed().as_secs(), (700 - 100) / 50);
    }
}

#[tokio::test(start_paused = true)]
async fn a_users_second_page_replaces_the_first_and_is_never_paired_with_it() {
    for server in deployments().await {
        let [first, second] = ["ada"; 2].map(|user| server.log_in(user, true));
        enter(&first).await;
        let answers = join!(wait_in("duel", &first), wait_in("duel", &second));
        assert_eq!(answers, (Err("replaced".into()), Ok(Value::Null)));
        assert!(server.ladders.expected.lock().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn whoever_leaves_or_disconnects_is_out_of_the_queue() {
    for server in deployments().await {
        let [ada, bo, cy] = ["ada", "bo", "cy"].map(|user| server.log_in(user, true));
        enter(&ada).await;
        ada.close().await;
        enter(&bo).await;
        assert_eq!(bo.call("leave", Value::Null).await, Ok(Value::Null));
        assert_eq!(wait_in("duel", &cy).await, Ok(Value::Null));
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_stops_asking_is_not_matched_until_it_asks_again() {
    for server in deployments().await {
        let [ada, bo] = ["ada", "bo"].map(|user| server.log_in(user, true));
        enter(&ada).await;
        sleep(QUEUE_PLACE_KEPT_FOR + TICKET_LIST_INTERVAL).await;
        assert_eq!(wait_in("duel", &bo).await, Ok(Value::Null));
        pair(&ada, &bo).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rush_is_rated_in_few_reads_and_everybody_gets_one_room() {
    for server in deployments().await {
        let user = |number| server.log_in(&format!("user{number}"), true);
        let clients: Vec<_> = (0..2 * RATINGS_AT_ONCE).map(user).collect();
        let asked: Vec<_> = clients.iter().map(|it| it.send("queue", entry("duel"))).collect();
        let codes = join_all(asked).await.into_iter().map(Result::unwrap);
        let codes: HashSet<_> = codes.map(|code| code.as_str().unwrap().to_owned()).collect();
        assert_eq!(codes.len(), RATINGS_AT_ONCE);
        assert_eq!(server.ladders.expected.lock().len(), RATINGS_AT_ONCE);
        assert_eq!(*server.ladders.reads.lock(), [RATINGS_AT_ONCE; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_server_keeps_its_queue_and_still_sends_players_back_to_their_rooms() {
    let server = Deployment::single(RoomLimits { max_rooms: 1, ..NO_LIMITS });
    let [ada, bo, cy, di] = ["ada", "bo", "cy", "di"].map(|user| server.log_in(user, true));
    let (code, start) = (pair(&ada, &bo).await, Instant::now());
    let (next, recalled) = join!(pair(&cy, &di), wait_in("duel", &ada));
    assert_eq!(recalled, Ok(code.clone()));
    assert!(next != code && start.elapsed() > SHOW_UP_TIME - MATCH_INTERVAL);
}

#[tokio::test(start_paused = true)]
async fn a_room_is_cancelled_if_a_player_leaves_while_it_is_booked() {
    let server = Deployment::single(NO_LIMITS);
    let [ada, bo] = ["ada", "bo"].map(|user| server.log_in(user, true));
    let start = Instant::now();
    enter(&ada).await;
    enter(&bo).await;
    tokio::time::sleep_until(start + MATCH_INTERVAL + STORING_TAKES / 2).await;
    let rooms = || server.nodes[0].service.storage.own_rooms().len();
    assert_eq!(rooms(), 1);
    ada.close().await;
    sleep(STORING_TAKES).await;
    assert_eq!(rooms(), 0);
    pair(&bo, &server.log_in("cy", true)).await;
}

#[tokio::test(start_paused = true)]
async fn a_player_gets_the_same_room_again_for_as_long_as_it_waits() {
    for server in deployments().await {
        let [ada, bo, again] = ["ada", "bo", "ada"].map(|user| server.log_in(user, true));
        let code = pair(&ada, &bo).await;
        assert_eq!(wait_in("duel", &again).await, Ok(code.clone()));
        wait_past(SHOW_UP_TIME).await;
        assert_ne!(pair(&again, &bo).await, code);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reloaded_page_is_sent_back_to_its_match_and_one_that_has_left_is_not() {
    for server in deployments().await {
        let [ada, bo, reloaded] = ["ada", "bo", "ada"].map(|user| server.log_in(user, true));
        let code = pair(&ada, &bo).await;
        for (client, number) in [(&ada, 1), (&bo, 2)] {
            join_with_key(client, &code, number).await.unwrap();
            client.ready().await;
        }
        ada.close().await;
        assert_eq!(wait_in("duel", &reloaded).await, Ok(code.clone()));
        join_with_key(&reloaded, &code, 1).await.unwrap();
        reloaded.call("leave", Value::Null).await.unwrap();
        assert_eq!(wait_in("duel", &reloaded).await, Ok(Value::Null));
    }
}

#[tokio::test(start_paused = true)]
async fn a_score_ladder_books_at_once_with_the_seed_of_the_day() {
    for server in deployments().await {
        for ada in ["ada", "bo"].map(|user| server.log_in(user, true)) {
            let start = Instant::now();
            let code = wait_in("daily", &ada).await.unwrap();
            assert!(start.elapsed() < STORING_TAKES + MATCH_INTERVAL / 5);
            join_with_key(&ada, &code, 1).await.unwrap();
            ada.ready().await;
            assert_eq!(ada.state()["round"]["header"]["body"]["seed"], json!(DAILY_SEED));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_room_or_the_ladder_would_refuse_is_refused_in_the_queue() {
    let server = Deployment::single(NO_LIMITS);
    let ada = server.log_in("ada", true);
    for (fields, code) in [
        (json!({ "ladder": "blitz", "game": "chess" }), "no-such-ladder"),
        (json!({ "ladder": "duel", "game": "go" }), "version-mismatch"),
        (json!({ "ladder": "duel", "game": "chess", "version": "2" }), "version-mismatch"),
        (json!({ "ladder": "duel", "game": "chess", "name": "a".repeat(33) }), "bad-request"),
        (json!({ "ladder": 1 }), "bad-request"),
    ] {
        assert_eq!(ada.call("queue", &fields).await, Err(code.into()), "{fields}");
    }
    assert_eq!(wait_in("absent-game", &ada).await, Err("bad-request".into()));
    assert_eq!(wait_in("duel", &server.client()).await, Err("not-invited".into()));
    for (user, code) in [(STRUCK, "not-invited"), (UNREADABLE, "unavailable")] {
        assert_eq!(wait_in("duel", &server.log_in(user, true)).await, Err(code.into()));
    }
    enter(&ada).await;
    assert_eq!(wait_in("daily", &ada).await, Err("already-in-room".into()));
}

#[tokio::test(start_paused = true)]
async fn the_queues_are_bounded_in_all_and_for_each_address() {
    let max_queued = Limit { total: 2, per_address: 1 };
    let server = Deployment::single(RoomLimits { max_queued, ..NO_LIMITS });
    let [ada, neighbour, bo, cy] =
        [("ada@0", 1), ("al", 1), ("bo@9000", 2), ("cy", 3)].map(|(user, host)| {
            let mut client = server.log_in(user, true);
            client.address = Ipv4Addr::new(192, 0, 2, host).into();
            client
        });
    enter(&ada).await;
    assert_eq!(wait_in("duel", &neighbour).await, Err("rate-limited".into()));
    enter(&bo).await;
    assert_eq!(wait_in("duel", &cy).await, Err("rate-limited".into()));
    ada.close().await;
    assert!(wait_in("daily", &neighbour).await.unwrap().is_string());
}

#[tokio::test(start_paused = true)]
async fn nobody_gets_a_room_that_the_ladder_has_not_stored() {
    let server = Deployment::single(NO_LIMITS);
    let [ada, bo] = ["ada", "bo"].map(|user| server.log_in(user, true));
    server.ladders.is_failing.store(true, Relaxed);
    let answers = join!(wait_in("duel", &ada), wait_in("duel", &bo));
    assert_eq!(answers, (Ok(Value::Null), Ok(Value::Null)));
    server.ladders.is_failing.store(false, Relaxed);
    pair(&ada, &bo).await;
    assert_eq!(server.nodes[0].service.storage.own_rooms().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_queue_outlives_each_node_and_drops_its_players() {
    for dead in 0..3 {
        let server = Deployment::cluster(3, NO_LIMITS).await;
        let mut clients = Vec::from(["ada", "bo", "cy"].map(|user| server.log_in(user, true)));
        enter(&clients.remove(dead)).await;
        server.bus.kill(server.nodes[dead].id);
        sleep(LEASE + 2 * TICKET_LIST_INTERVAL).await;
        pair(&clients[0], &clients[1]).await;
        assert_eq!(server.ladders.expected.lock().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn players_who_entered_while_the_bus_was_down_meet_when_it_is_back() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let [ada, bo] = ["ada", "bo"].map(|user| server.log_in(user, true));
    server.bus.stop();
    enter(&ada).await;
    enter(&bo).await;
    sleep(LEASE).await;
    server.bus.start();
    pair(&ada, &bo).await;
}

#[tokio::test(start_paused = true)]
async fn a_server_that_drains_turns_its_queues_away() {
    let server = Deployment::single(NO_LIMITS);
    let [ada, bo] = ["ada", "bo"].map(|user| server.log_in(user, true));
    enter(&ada).await;
    let held = ada.send("queue", entry("duel"));
    server.nodes[0].service.queues.drain();
    assert_eq!(held.await, Err("server-stopping".into()));
    assert_eq!(wait_in("duel", &bo).await, Err("server-stopping".into()));
}
