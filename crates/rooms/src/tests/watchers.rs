//! Connections that follow a room without a seat.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::client::Client;
use super::deployment::{BUILT_IN, Deployment, NO_LIMITS, rules, wait_past};
use super::pages::{all_ready, open_room};
use crate::limits::WATCHER_INTERVAL;

impl Deployment {
    async fn watcher(&self, number: u8) -> Result<Client, String> {
        self.page(number, json!({ "watch": true })).await
    }
}

async fn let_watchers_hear() {
    sleep(2 * WATCHER_INTERVAL).await;
}

#[tokio::test(start_paused = true)]
async fn a_watcher_gets_the_state_but_no_messages_and_can_change_nothing() {
    for server in Deployment::each().await {
        let ada = server.page(1, open_room(json!({ "minSize": 1 }))).await.unwrap();
        let watcher = server.client();
        let welcome = watcher.enter_as_page("join", 2, json!({ "watch": true })).await.unwrap();
        assert_eq!(welcome, json!({ "seat": null, "room": ada.state() }));
        for verb in
            ["ready", "start", "admission", "finish", "takeSeat", "setRoom", "send", "signal"]
        {
            assert_eq!(watcher.call(verb, json!({})).await.unwrap_err(), "not-in-room");
        }
        let another = json!({ "room": { "size": 2 } });
        assert_eq!(watcher.enter("create", another).await.unwrap_err(), "already-in-room");

        ada.call("send", json!({ "data": "secret" })).await.unwrap();
        ada.ready().await;
        let_watchers_hear().await;
        assert_eq!((watcher.state(), watcher.starters()), (ada.state(), vec![0]));
        assert!(watcher.events("message").is_empty());

        watcher.call("leave", Value::Null).await.unwrap();
        watcher.take_inbox();
        ada.finish(1).await;
        let_watchers_hear().await;
        assert_eq!(watcher.take_inbox(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn further_watchers_cost_the_players_nothing_and_a_flood_of_changes_reaches_them_thinned() {
    for server in Deployment::each().await {
        let ada = server.page(1, open_room(json!({}))).await.unwrap();
        let watchers = server.clients::<50>();
        for (index, watcher) in watchers.iter().enumerate() {
            if index == server.nodes.len() {
                ada.take_inbox();
            }
            watcher.enter("join", json!({ "code": "X", "watch": true })).await.unwrap();
        }
        assert_eq!(ada.take_inbox(), []);

        watchers[0].take_inbox();
        for name in 0..50 {
            ada.send("setPlayer", json!({ "name": name.to_string() })).await.unwrap();
        }
        let_watchers_hear().await;
        assert!(watchers[0].events("state").len() <= 4);
        assert!(watchers.iter().all(|watcher| watcher.players("name") == ["49"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_watcher_takes_a_seat_that_becomes_free_and_watches_on_until_then() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({ "size": 2 }))).await;
        all_ready([&ada, &bob]).await;
        let eve = server.watcher(3).await.unwrap();
        assert_eq!(eve.enter_as_page("join", 3, json!({})).await.unwrap_err(), "room-full");
        bob.call("leave", Value::Null).await.unwrap();
        assert_eq!(eve.enter_as_page("join", 3, json!({})).await.unwrap_err(), "in-progress");
        ada.finish(1).await;
        let_watchers_hear().await;
        assert_eq!(eve.round()["isOver"], true);

        assert_eq!(eve.enter_as_page("join", 3, json!({})).await.unwrap()["seat"], 1);
        all_ready([&ada, &eve]).await;
        assert_eq!(eve.round()["number"], 2);
        eve.call("leave", Value::Null).await.unwrap();
        assert_eq!(ada.players("seat"), [0]);
    }
}

#[tokio::test(start_paused = true)]
async fn watchers_are_refused_or_removed_with_the_reason() {
    for server in Deployment::each().await {
        let mut opening = open_room(json!({}));
        opening["watch"] = json!(true);
        assert_eq!(server.page(3, opening.clone()).await.err().unwrap(), "no-such-room");
        assert_eq!(server.page_by("create", 3, opening).await.err().unwrap(), "bad-request");

        let [host, _] = server.pages(open_room(json!({}))).await;
        host.call("kick", json!({ "seat": 1 })).await.unwrap();
        assert_eq!(server.watcher(2).await.err().unwrap(), "kicked");
        let newer = json!({ "watch": true, "version": "2" });
        assert_eq!(server.page(3, newer).await.err().unwrap(), "version-mismatch");

        let watchers = [server.watcher(3).await.unwrap(), server.watcher(4).await.unwrap()];
        host.call("setRoom", json!({ "allowWatchers": false })).await.unwrap();
        assert_eq!(watchers.each_ref().map(Client::removed), ["not-invited"; 2]);
        assert_eq!(server.watcher(3).await.err().unwrap(), "not-invited");

        host.call("setRoom", json!({ "allowWatchers": true })).await.unwrap();
        let watchers = [server.watcher(3).await.unwrap(), server.watcher(4).await.unwrap()];
        host.call("leave", Value::Null).await.unwrap();
        wait_past(WATCHER_INTERVAL).await;
        assert_eq!(watchers.each_ref().map(Client::removed), ["no-such-room"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_booked_room_can_be_watched_only_if_its_backend_says_so() {
    for server in Deployment::each().await {
        for allows in [false, true] {
            let mut request =
                json!({ "game": "chess", "rules": rules("mesh", BUILT_IN), "users": ["ada"] });
            if allows {
                request["allowWatchers"] = json!(true);
            }
            let request = serde_json::from_str(&request.to_string()).unwrap();
            let code = server.nodes[0].service.book(request).await.unwrap().code;
            let watcher = server.page(2, json!({ "code": code, "watch": true })).await;
            assert_eq!(watcher.err().as_deref(), (!allows).then_some("not-invited"));

            let ada = server.log_in("ada", true);
            ada.enter_as_page("join", 1, json!({ "code": code })).await.unwrap();
            ada.ready().await;
            assert_eq!(ada.header().watch_delay_ms, allows.then_some(0));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_live_list_has_the_public_matches_that_can_be_watched_while_they_run() {
    for server in Deployment::each().await {
        let mut hosts = Vec::new();
        for settings in [
            json!({ "size": 1, "minSize": 1, "public": true }),
            json!({ "size": 1, "minSize": 1, "public": true, "allowWatchers": false }),
            json!({ "size": 1, "minSize": 1 }),
        ] {
            hosts.push(server.page_by("create", 1, open_room(settings)).await.unwrap());
        }
        let list = async |live: bool| {
            server.client().call("list", json!({ "game": "chess", "live": live })).await.unwrap()
        };
        assert_eq!(list(true).await, json!([]));
        all_ready(&hosts).await;
        let (code, id) = (hosts[0].state()["code"].take(), hosts[0].header().match_id);
        let listing = json!({
            "code": code, "version": "", "size": 1, "players": 1, "metadata": null, "match": id,
        });
        assert_eq!((list(true).await, list(false).await), (json!([listing]), json!([])));
        hosts[0].finish(1).await;
        assert_eq!(list(true).await, json!([]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_with_only_a_watcher_catches_up_without_the_bus_and_forgets_the_room_after() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let ada = server.page(1, open_room(json!({}))).await.unwrap();
    let watcher = server.watcher(2).await.unwrap();
    server.bus.stop();
    ada.call("setPlayer", json!({ "name": "Ada" })).await.unwrap();
    wait_past(WATCHER_INTERVAL).await;
    assert_eq!(watcher.players("name"), ["Ada"]);

    watcher.close().await;
    wait_past(WATCHER_INTERVAL).await;
    assert_eq!(server.table.lock().rows["X"].row.nodes, [server.nodes[0].id.0]);
}
