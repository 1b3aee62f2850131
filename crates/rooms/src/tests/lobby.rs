//! Rooms that start with whoever came, and whose host changes them.

use std::time::Duration;

use serde_json::{Value, json};
use tickseal_sim::format::{FORMAT_1, FORMAT_2};
use tokio::time::sleep;

use super::deployment::{
    ADDED_ABI_2, BUILT_IN, BUILT_IN_ABI_2, BUNDLE, BUNDLED, COMPILING_TAKES, Deployment, NO_LIMITS,
    rules, wait_past,
};
use super::pages::{all_ready, open_room};
use crate::StartError;
use crate::limits::{DEFAULT_QUICK_WAIT, RELOAD_TIME};

#[tokio::test(start_paused = true)]
async fn two_start_a_room_of_four_and_their_picks_are_signed_into_the_header() {
    for server in Deployment::each().await {
        let ada = server.page(1, open_room(json!({ "watchDelayMs": 900 }))).await.unwrap();
        ada.ready().await;
        assert_eq!(ada.round(), Value::Null);
        let bob = server.page(2, json!({ "seat": 3 })).await.unwrap();
        bob.call("setPlayer", json!({ "name": "Bob", "metadata": { "team": 1 } })).await.unwrap();
        bob.ready().await;

        let header = ada.header();
        assert_eq!(header.check(), Ok(()));
        assert_eq!((header.format, header.size, header.watch_delay_ms), (FORMAT_2, 4, Some(900)));
        let starters =
            header.starters.iter().map(|it| (it.seat.0, &*it.player.name, &*it.metadata));
        assert_eq!(Vec::from_iter(starters), [(0, "", "null"), (3, "Bob", r#"{"team":1}"#)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pick_outlasts_a_reload_that_brings_no_other() {
    for server in Deployment::each().await {
        let ada = server.page(1, open_room(json!({}))).await.unwrap();
        ada.call("setPlayer", json!({ "metadata": { "team": 1 } })).await.unwrap();
        ada.close().await;
        let reloaded = server.page(1, json!({})).await.unwrap();
        assert_eq!(reloaded.players("metadata"), [json!({ "team": 1 })]);

        let again = server.client();
        let mut player = again.proof(1).await;
        player["metadata"] = json!({ "team": 0 });
        let entry = json!({ "features": ["format-2"], "code": "X", "player": player });
        again.enter("join", entry).await.unwrap();
        assert_eq!(again.players("metadata"), [json!({ "team": 0 })]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_host_starts_with_those_who_are_online_and_with_new_options() {
    for server in Deployment::each().await {
        let host = server.page(1, open_room(json!({ "countdownMs": 0 }))).await.unwrap();
        server.page(2, json!({})).await.unwrap().close().await;
        let start = json!({ "round": 1, "options": "ice" });
        assert_eq!(host.call("start", &start).await.unwrap_err(), "bad-request");
        let guest = server.page(3, json!({})).await.unwrap();
        assert_eq!(guest.state()["rules"]["options"], "");
        assert_eq!(guest.call("start", &start).await.unwrap_err(), "not-host");

        host.call("start", &start).await.unwrap();
        assert_eq!((guest.starters(), &*guest.header().rules.options), (vec![0, 2], "ice"));
        let now = guest.call("time", Value::Null).await.unwrap();
        assert!(guest.round()["startMs"].as_f64() <= now.as_f64());
        // A second click, and then a start in the middle of the match.
        host.call("start", &start).await.unwrap();
        assert_eq!(host.call("start", json!({ "round": 2 })).await.unwrap_err(), "in-progress");
        assert_eq!(server.matches.launched.lock().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ready_that_crosses_its_rounds_start_does_not_count_for_the_next() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({}))).await;
        let ready_for = |round: u32| json!({ "ready": true, "round": round });
        for page in [&ada, &bob, &bob] {
            page.call("ready", ready_for(1)).await.unwrap();
        }
        ada.call("ready", ready_for(2)).await.unwrap();
        assert_eq!(ada.round()["number"], 1);
        assert_eq!(ada.players("ready"), [true, false]);
        assert_eq!(bob.call("ready", ready_for(3)).await.unwrap_err(), "bad-request");

        bob.call("leave", Value::Null).await.unwrap();
        assert_eq!((ada.round(), ada.state()["lastRound"].take()), (Value::Null, json!(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rematch_starts_when_the_last_who_does_not_want_it_leaves() {
    for server in Deployment::each().await {
        let pages: [_; 3] = server.pages(open_room(json!({}))).await;
        all_ready(&pages).await;
        all_ready(&pages[1..]).await;
        pages[0].call("leave", Value::Null).await.unwrap();
        assert_eq!(
            (pages[1].round()["number"].take(), pages[1].starters()),
            (json!(2), vec![1, 2])
        );
        assert_eq!(pages[1].header().sealer.unwrap().0, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rematch_waits_for_a_player_who_reloads_but_not_for_one_who_stays_away() {
    for server in Deployment::each().await {
        let [host, bob, eve] = server.pages(open_room(json!({}))).await;
        all_ready([&host, &bob, &eve]).await;
        host.finish(1).await;
        host.close().await;
        all_ready([&bob, &eve]).await;
        sleep(RELOAD_TIME - Duration::from_secs(1)).await;
        let host = server.page(1, json!({})).await.unwrap();
        wait_past(RELOAD_TIME).await;
        assert_eq!((&host.round()["number"], &host.round()["isOver"]), (&json!(1), &json!(true)));
        host.ready().await;
        assert_eq!((host.round()["number"].take(), host.starters()), (json!(2), vec![0, 1, 2]));

        host.close().await;
        all_ready([&bob, &eve]).await;
        wait_past(RELOAD_TIME).await;
        assert_eq!((bob.round()["number"].take(), bob.starters()), (json!(3), vec![1, 2]));
        assert_eq!(bob.header().check(), Ok(()), "the offline host does not seal");
        assert_eq!(server.matches.launched.lock().len(), 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_leave_succeeds_although_the_round_that_it_brings_about_cannot_start() {
    for server in Deployment::each().await {
        let [ada, bob, eve] = server.pages(open_room(json!({}))).await;
        all_ready([&ada, &bob]).await;
        *server.matches.failure.lock() = Some(|| StartError::Busy("full".into()));
        eve.call("leave", Value::Null).await.unwrap();
        assert_eq!((ada.round(), ada.players("ready")), (Value::Null, vec![json!(false); 2]));
        all_ready([&ada, &bob]).await;
        assert_eq!(ada.round()["number"], 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_round_that_starts_by_itself_does_so_on_a_node_that_has_compiled_its_game() {
    let server = Deployment::cluster(2, NO_LIMITS).await;
    let room = open_room(json!({ "minSize": 1, "rules": rules("hosted", ADDED_ABI_2) }));
    let [ada, bob] = server.pages(room).await;
    ada.ready().await;
    server.table.lock().paused.insert(server.nodes[0].id);
    bob.call("leave", Value::Null).await.unwrap();
    sleep(COMPILING_TAKES - Duration::from_secs(1)).await;
    assert!(server.matches.launched.lock().is_empty());
    wait_past(Duration::from_secs(1)).await;
    assert_eq!(ada.starters(), [0]);
}

#[tokio::test(start_paused = true)]
async fn a_quick_room_starts_at_once_if_it_is_full_and_otherwise_after_its_wait() {
    for server in Deployment::each().await {
        let quick = async |key, room: &Value| {
            let page = server.page_by("quickMatch", key, room.clone()).await.unwrap();
            page.ready().await;
            page
        };
        let room = open_room(json!({ "size": 3 }));
        let full = [quick(1, &room).await, quick(2, &room).await, quick(3, &room).await];
        assert_eq!(full[0].starters(), [0, 1, 2]);

        let pair = [quick(4, &room).await, quick(5, &room).await];
        let patient = open_room(json!({ "size": 3, "startAfterMs": 60_000 }));
        let others = [quick(6, &patient).await, quick(7, &patient).await];
        sleep(DEFAULT_QUICK_WAIT - Duration::from_secs(1)).await;
        assert_eq!(pair[0].round(), Value::Null);
        wait_past(Duration::from_secs(1)).await;
        assert_eq!((pair[0].starters(), others[0].round()), (vec![0, 1], Value::Null));
        all_ready(&pair).await;
        assert_eq!(pair[0].round()["number"], 2, "a rematch does not wait");
        let change = json!({ "size": 4 });
        assert_eq!(others[0].call("setRoom", change).await.unwrap_err(), "bad-request");
    }
}

#[tokio::test(start_paused = true)]
async fn a_quick_match_meets_those_with_an_equal_filter_and_equal_settings() {
    for server in Deployment::each().await {
        let seat = async |filter: &str, room: &str| {
            let entry = format!(
                r#"{{"protocol":1,"features":["format-2"],"game":"chess","filter":{filter},
                "room":{{"size":4{room}}}}}"#
            );
            server.client().call("quickMatch", entry).await.map(|welcome| welcome["seat"].clone())
        };
        let released = server.client().enter("quickMatch", json!({ "room": { "size": 4 } })).await;
        assert_eq!(released.unwrap()["seat"], 0);
        assert_eq!(seat("null", r#","minSize":4,"countdownMs":3000"#).await.unwrap(), 1);
        assert_eq!(seat("null", r#","minSize":2"#).await.unwrap(), 0);
        assert_eq!(seat("null", r#","allowWatchers":false"#).await.unwrap(), 0);
        assert_eq!(seat(r#"{"map":1,"eu":true}"#, "").await.unwrap(), 0);
        assert_eq!(seat(r#"{"eu":true,"map":2}"#, "").await.unwrap(), 0);
        assert_eq!(seat(r#"{"eu":true,"map":1}"#, "").await.unwrap(), 1);
        assert_eq!(seat(&format!("{:?}", "x".repeat(600)), "").await.unwrap_err(), "bad-request");
    }
}

#[tokio::test(start_paused = true)]
async fn players_choose_their_seats_and_move_up_when_the_host_makes_the_room_smaller() {
    for server in Deployment::each().await {
        let [host, guest] = server.pages(open_room(json!({ "minSize": 3 }))).await;
        for (seat, code) in [(1, "room-full"), (4, "no-such-seat")] {
            assert_eq!(host.call("takeSeat", json!({ "seat": seat })).await.unwrap_err(), code);
            assert_eq!(server.page(3, json!({ "seat": seat })).await.err().unwrap(), code);
        }
        host.call("takeSeat", json!({ "seat": 3 })).await.unwrap();
        assert_eq!(
            (guest.players("seat"), &guest.state()["host"]),
            (vec![json!(1), json!(3)], &json!(3))
        );

        assert_eq!(host.call("setRoom", json!({ "size": 1 })).await.unwrap_err(), "bad-request");
        all_ready([&host, &guest]).await;
        host.call("setRoom", json!({ "size": 2, "options": "duel" })).await.unwrap();
        assert_eq!((guest.starters(), guest.header().size), (vec![0, 1], 2));
        assert_eq!((&guest.state()["host"], &guest.state()["minSize"]), (&json!(0), &json!(2)));

        let grow = json!({ "size": 5 });
        assert_eq!(host.call("setRoom", &grow).await.unwrap_err(), "in-progress");
        host.call("setRoom", json!({ "public": true })).await.unwrap();
        host.finish(1).await;
        guest.finish(1).await;
        host.call("setRoom", &grow).await.unwrap();
        all_ready([&host, &guest]).await;
        assert_eq!((guest.header().size, &*guest.header().rules.options), (5, "duel"));
        assert_eq!(guest.call("takeSeat", json!({ "seat": 4 })).await.unwrap_err(), "in-progress");
    }
}

#[tokio::test(start_paused = true)]
async fn settings_that_cannot_be_played_are_refused_at_the_opening_and_from_the_host() {
    for server in Deployment::each().await {
        let fixed = json!({ "minSize": 4, "rules": rules("mesh", BUILT_IN) });
        let host = server.page(1, open_room(fixed.clone())).await.unwrap();
        let cases = [
            (json!({ "minSize": 0 }), "minSize is from 1"),
            (json!({ "minSize": 5 }), "minSize is from 1"),
            (json!({ "size": 17, "minSize": 17 }), "the number of seats"),
            (json!({ "countdownMs": 60_001 }), "countdownMs is from 0"),
            (json!({ "watchDelayMs": 600_001 }), "watchDelayMs is from 0"),
            (json!({ "minSize": 2 }), "has ABI 1"),
            (json!({ "joinInProgress": true }), "has ABI 1"),
        ];
        for (change, message) in cases {
            let mut entry = open_room(fixed.clone());
            entry["room"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            let other = server.client();
            assert_eq!(other.enter_as_page("create", 2, entry).await.unwrap_err(), "bad-request");
            assert_eq!(host.call("setRoom", &change).await.unwrap_err(), "bad-request");
            for client in [&other, &host] {
                assert!(client.last_answer().contains(message), "{change}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_released_page_is_told_that_it_is_too_old_for_what_needs_format_2() {
    let mut timed = rules("mesh", BUNDLED);
    timed["leaveAfterMs"] = json!(5000);
    let rooms = [
        (json!({ "size": 2, "minSize": 1 }), "has open seats"),
        (json!({ "size": 1, "joinInProgress": true }), "has open seats"),
        (json!({ "size": 2, "rules": timed }), "sets leaveAfterMs"),
        (json!({ "size": 2, "rules": rules("mesh", BUILT_IN_ABI_2) }), "plays a game module of"),
    ];
    for (room, need) in rooms {
        for server in Deployment::each().await {
            server.page(1, json!({ "room": room })).await.unwrap();
            let old = server.client();
            let entry = json!({ "code": "X", "player": old.proof(2).await });
            assert_eq!(old.enter("join", entry).await.unwrap_err(), "version-mismatch");
            assert!(old.last_answer().contains(&format!("too old for the room, which {need}")));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_round_has_format_2_only_if_every_page_speaks_it() {
    for server in Deployment::each().await {
        let room = json!({ "room": { "size": 2, "rules": rules("mesh", BUNDLED) } });
        let new = server.page(1, room).await.unwrap();
        new.call("setPlayer", json!({ "metadata": "red" })).await.unwrap();
        let (old, _) = server.player_of(rules("mesh", BUNDLED), 2).await.unwrap();
        let flexible = json!({ "minSize": 1 });
        assert_eq!(new.call("setRoom", flexible).await.unwrap_err(), "version-mismatch");
        all_ready([&new, &old]).await;
        let header = new.header();
        assert_eq!((header.format, header.bundle, header.check()), (FORMAT_1, None, Ok(())));

        let reloaded = server.page(2, json!({})).await.unwrap();
        all_ready([&new, &reloaded]).await;
        assert_eq!((new.header().format, new.header().bundle), (FORMAT_2, Some(BUNDLE)));
        assert_eq!(server.player(2).await.err().unwrap(), "version-mismatch");
    }
}

#[tokio::test(start_paused = true)]
async fn a_mismatch_names_the_rooms_version_and_a_deserted_room_gives_way() {
    for server in Deployment::each().await {
        let of = |version: &str| json!({ "version": version, "room": { "size": 2 } });
        let [ada, bob] = server.pages(of("1")).await;
        let watcher = server.page(3, json!({ "version": "1", "watch": true })).await.unwrap();
        ada.close().await;
        let newer = server.client();
        assert_eq!(newer.enter_as_page("join", 1, of("2")).await.unwrap_err(), "version-mismatch");
        assert!(newer.last_answer().contains(r#""roomVersion":"1""#));

        bob.close().await;
        for entry in [json!({ "version": "2" }), json!({ "game": "go", "room": { "size": 2 } })] {
            assert_eq!(server.page(1, entry).await.err().unwrap(), "version-mismatch");
        }
        newer.enter_as_page("join", 1, of("2")).await.unwrap();
        assert_eq!((newer.state()["version"].take(), newer.players("seat").len()), (json!("2"), 1));
        assert_eq!(watcher.events("removed")[0]["roomVersion"], "2");
        assert_eq!(server.page(2, of("1")).await.err().unwrap(), "version-mismatch");
    }
}
