//! Rooms while a node, the bus or the database fails.

use std::time::Duration;

use serde_json::{Value, json};
use tickseal_cluster::LEASE;
use tokio::time::sleep;

use super::client::Client;
use super::deployment::{BUILT_IN, Deployment, NO_LIMITS, rules, settle};
use super::requests::SECRET;
use crate::limits::{REPAIR_INTERVAL, SEAT_KEPT_FOR};

/// Long enough for every node to repair a room, one after another.
async fn repairs() {
    sleep(3 * REPAIR_INTERVAL).await;
}

/// Two players in the room "X", on the first and the second node. The second can retake its seat.
async fn lobby(nodes: usize) -> (Deployment, Client, Client) {
    let server = Deployment::cluster(nodes, NO_LIMITS).await;
    let [ada, bob] = server.clients();
    ada.enter("create", json!({ "code": "X", "room": { "size": 2 } })).await.unwrap();
    bob.enter("join", json!({ "code": "X", "player": { "secret": SECRET } })).await.unwrap();
    assert_eq!(ada.players("connected"), [true, true]);
    (server, ada, bob)
}

impl Deployment {
    /// Returns when the node's lease has been revoked.
    async fn kill(&self, node: usize) {
        self.bus.kill(self.nodes[node].id);
        self.pause(node).await;
    }

    /// Returns when the node's lease has been revoked.
    async fn pause(&self, node: usize) {
        let id = self.nodes[node].id;
        self.bus.pause(id);
        self.table.lock().paused.insert(id);
        sleep(LEASE).await;
        self.table.lock().without_lease.insert(id);
    }

    fn resume(&self, node: usize) {
        let id = self.nodes[node].id;
        self.bus.resume(id);
        let mut database = self.table.lock();
        database.paused.remove(&id);
        database.without_lease.remove(&id);
    }

    fn has_row(&self, code: &str) -> bool {
        self.table.lock().rows.contains_key(code)
    }
}

#[tokio::test(start_paused = true)]
async fn the_rooms_of_a_killed_node_stay_and_its_players_return_through_another() {
    let (server, ada, _) = lobby(3).await;
    server.kill(1).await;
    repairs().await;
    assert_eq!(ada.players("connected"), [true, false]);
    let entry = json!({ "code": "X", "player": { "secret": SECRET } });
    assert_eq!(server.client().enter("join", entry).await.unwrap()["seat"], 1);
    assert_eq!(ada.players("connected"), [true, true]);
}

#[tokio::test(start_paused = true)]
async fn the_players_of_a_node_that_was_paused_past_its_lease_are_back_when_it_is() {
    let (server, ada, bob) = lobby(2).await;
    server.pause(1).await;
    repairs().await;
    assert_eq!(ada.players("connected"), [true, false]);
    server.resume(1);
    repairs().await;
    for player in [ada, bob] {
        assert_eq!(player.players("connected"), [true, true]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_player_whose_node_was_paused_for_longer_than_a_seat_is_kept_is_told() {
    let (server, ada, bob) = lobby(2).await;
    server.pause(1).await;
    sleep(SEAT_KEPT_FOR).await;
    repairs().await;
    server.resume(1);
    repairs().await;
    assert_eq!(ada.players("connected"), [true]);
    assert_eq!(bob.removed(), "replaced");
    assert_eq!(bob.enter("join", json!({ "code": "X" })).await.unwrap()["seat"], 1);
}

#[tokio::test(start_paused = true)]
async fn without_the_bus_messages_are_refused_and_changes_are_read_from_the_database() {
    let (server, ada, bob) = lobby(2).await;
    server.bus.stop();
    settle().await;
    assert_eq!(ada.call("send", json!({ "data": "lost" })).await.unwrap_err(), "unavailable");
    ada.call("setPlayer", json!({ "name": "Ada" })).await.unwrap();
    repairs().await;
    assert_eq!(bob.players("name"), ["Ada", ""]);

    server.bus.start();
    sleep(Duration::from_secs(1)).await;
    ada.call("send", json!({ "data": "again" })).await.unwrap();
    assert_eq!(bob.events("message"), [json!({ "from": 0, "data": "again" })]);
}

#[tokio::test(start_paused = true)]
async fn without_the_database_changes_are_refused_and_messages_pass() {
    let (server, ada, bob) = lobby(2).await;
    let leaver = server.client();
    leaver.enter("create", json!({ "code": "Y", "room": { "size": 2 } })).await.unwrap();

    server.table.lock().is_down = true;
    assert_eq!(
        ada.call("setPlayer", json!({ "name": "Refused" })).await.unwrap_err(),
        "unavailable"
    );
    leaver.close().await;
    ada.call("send", json!({ "data": "still here" })).await.unwrap();
    assert_eq!(bob.events("message").len(), 1);
    sleep(2 * LEASE).await;

    server.table.lock().is_down = false;
    repairs().await;
    assert!(!server.has_row("Y"));
    bob.call("setPlayer", json!({ "name": "Bob" })).await.unwrap();
    assert_eq!(bob.players("name"), ["", "Bob"]);
    assert_eq!(bob.players("connected"), [true, true]);
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_answer_is_lost_is_undone_if_it_was_an_entry_and_shown_otherwise() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let [ada, bob] = server.clients();
    ada.enter("create", json!({ "code": "X", "room": { "size": 2 } })).await.unwrap();

    server.table.lock().loses_next_answer = true;
    assert_eq!(bob.enter("join", json!({ "code": "X" })).await.unwrap_err(), "unavailable");
    repairs().await;
    assert_eq!(ada.players("connected"), [true]);
    assert!(bob.events("state").is_empty());

    bob.enter("join", json!({ "code": "X" })).await.unwrap();
    server.table.lock().loses_next_answer = true;
    assert_eq!(bob.call("setPlayer", json!({ "name": "Bob" })).await.unwrap_err(), "unavailable");
    repairs().await;
    for player in [ada, bob] {
        assert_eq!(player.players("name"), ["", "Bob"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_booked_room_outlives_the_node_that_took_the_booking_until_it_expires() {
    let server = Deployment::cluster(4, NO_LIMITS).await;
    let book = async |seconds: u64| {
        let request = json!({
            "game": "chess",
            "rules": rules("hosted", BUILT_IN),
            "users": ["ada", "bob"],
            "expiresInSeconds": seconds,
        });
        let request = serde_json::from_str(&request.to_string()).unwrap();
        server.nodes[3].service.book(request).await.unwrap()
    };
    let (booked, brief) = (book(600).await, book(1).await);
    assert!(server.has_row(&brief.code));
    server.kill(3).await;

    let join = async |user, key| {
        let client = server.log_in(user, true);
        let entry = json!({ "code": booked.code, "player": client.proof(key).await });
        client.enter("join", entry).await.map(|_| client)
    };
    assert_eq!(join("eve", 1).await.err().unwrap(), "not-invited");
    let players = [join("bob", 2).await.unwrap(), join("ada", 3).await.unwrap()];
    for player in &players {
        player.ready().await;
    }
    let rounds: [Value; 2] = players.map(|player| player.state()["round"].take());
    assert_eq!(rounds[0], rounds[1]);
    assert_eq!(rounds[0]["header"]["body"]["match"], booked.match_id.to_string());
    assert_eq!(server.table.lock().matches, [booked.match_id.to_string()]);
    assert!(!server.has_row(&brief.code));
}
