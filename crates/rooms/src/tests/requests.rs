//! What holds on a single server and on a cluster alike.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickseal_sim::Hex;
use tickseal_sim::format::{Header, Signed};
use tokio::time::sleep;

use super::client::{Answer, entry, key};
use super::deployment::{BUILT_IN, Deployment, rules, settle};
use crate::StartError;
use crate::limits::{MAX_LISTED_ROOMS, REPAIR_INTERVAL, SEAT_KEPT_FOR};

pub(super) const SECRET: &str = "the secret of a seat";

async fn let_kept_seats_expire() {
    sleep(SEAT_KEPT_FOR + 2 * REPAIR_INTERVAL).await;
}

/// Checks that `admitted` clients have a seat each in rooms of five, and that the rest found them full.
pub(super) fn assert_rooms_of_five_are_filled(answers: &[Answer], admitted: usize) {
    let welcomes = || answers.iter().flatten();
    let rooms: HashSet<_> = welcomes().map(|welcome| &welcome["room"]["code"]).collect();
    let places: HashSet<_> =
        welcomes().map(|welcome| (&welcome["room"]["code"], &welcome["seat"])).collect();
    assert_eq!((welcomes().count(), places.len(), rooms.len()), (admitted, admitted, admitted / 5));
    assert!(
        answers.iter().filter_map(|answer| answer.as_ref().err()).all(|code| code == "room-full")
    );
}

#[tokio::test(start_paused = true)]
async fn when_all_are_ready_each_gets_the_same_signed_header_and_a_rematch_gets_another() {
    for server in Deployment::each().await {
        let (a, _) = server.player(1).await.unwrap();
        a.ready().await;
        let (b, _) = server.player(2).await.unwrap();
        assert_eq!(a.state()["round"], Value::Null);

        let mut headers = Vec::new();
        for number in [1, 2] {
            b.ready().await;
            let round = a.state()["round"].take();
            assert_eq!((&round, &round["number"]), (&b.state()["round"], &json!(number)));
            let header: Signed<Header> = serde_json::from_value(round["header"].clone()).unwrap();
            assert!(header.is_by_issuer() && header.body.issuer == key(0).public());
            let seats: Vec<_> = header
                .body
                .starters
                .iter()
                .map(|it| (it.player.key, it.player.authenticated))
                .collect();
            assert_eq!(seats, [(key(1).public(), false), (key(2).public(), false)]);
            headers.push(header.body);
            a.ready().await;
        }
        assert!(headers[0].match_id != headers[1].match_id && headers[0].seed != headers[1].seed);
        assert_eq!(*server.matches.launched.lock(), [headers[0].match_id, headers[1].match_id]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_that_cannot_start_leaves_the_room_as_it_was() {
    for server in Deployment::each().await {
        let (a, _) = server.player(1).await.unwrap();
        let (b, _) = server.player(2).await.unwrap();
        a.ready().await;
        let failures: [(fn() -> StartError, _); 3] = [
            (|| StartError::Busy("full".into()), "too-many-matches"),
            (|| StartError::Stopping, "server-stopping"),
            (|| panic!("a bug"), "no answer"),
        ];
        for (failure, code) in failures {
            *server.matches.failure.lock() = Some(failure);
            assert_eq!(b.call("ready", json!({ "ready": true })).await.unwrap_err(), code);
            assert_eq!(a.players("ready"), [true, false]);
        }
        b.ready().await;
        assert_eq!(a.state()["round"]["number"], 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_seat_freed_during_a_round_opens_only_when_the_rest_are_ready_again() {
    for server in Deployment::each().await {
        let (a, _) = server.player(1).await.unwrap();
        let (b, _) = server.player(2).await.unwrap();
        a.ready().await;
        b.ready().await;
        a.call("leave", Value::Null).await.unwrap();
        assert_eq!(b.state()["host"], 1);
        assert_eq!(server.player(3).await.err().unwrap(), "in-progress");
        b.ready().await;
        assert_eq!(server.player(3).await.unwrap().1, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_seat_is_kept_for_its_key_alone_and_for_a_minute() {
    for server in Deployment::each().await {
        let (a, _) = server.player(1).await.unwrap();
        server.player(2).await.unwrap().0.close().await;
        assert_eq!(a.players("connected"), [true, false]);
        assert_eq!(server.player(3).await.err().unwrap(), "room-full");

        let (b, seat) = server.player(2).await.unwrap();
        assert_eq!(seat, 1);
        let (again, _) = server.player(2).await.unwrap();
        assert_eq!(b.removed(), "replaced");
        assert_eq!(b.call("send", json!({})).await.unwrap_err(), "not-in-room");
        b.close().await;
        assert_eq!(a.players("connected"), [true, true]);

        again.close().await;
        let_kept_seats_expire().await;
        assert_eq!(a.players("connected"), [true]);
        assert_eq!(server.player(3).await.unwrap().1, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_proof_from_another_connection_or_none_takes_no_seat_in_a_match() {
    for server in Deployment::each().await {
        let (a, _) = server.player(1).await.unwrap();
        let other = server.client();
        for player in [a.proof(1).await, json!({ "key": key(1).public() }), json!({})] {
            let entry = json!({ "code": "X", "player": player });
            assert_eq!(other.enter("join", entry).await.unwrap_err(), "bad-proof");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_empty_room_is_gone() {
    for server in Deployment::each().await {
        let [a, b] = server.clients();
        a.enter("create", json!({ "code": "anonymous", "room": { "size": 2 } })).await.unwrap();
        a.close().await;
        server.player(1).await.unwrap().0.close().await;
        let joined = b.enter("join", json!({ "code": "anonymous" })).await;
        assert_eq!(joined.unwrap_err(), "no-such-room");
        let entry = json!({ "code": " x ", "room": { "size": 2 } });
        assert_eq!(b.enter("create", entry.clone()).await.unwrap_err(), "code-taken");
        let_kept_seats_expire().await;
        b.enter("create", entry).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn those_who_join_one_code_at_once_fill_one_room_and_quick_matches_fill_theirs() {
    for server in Deployment::each().await {
        for (verb, code, admitted) in [("join", json!("X"), 5), ("quickMatch", Value::Null, 30)] {
            let entry = entry(json!({ "code": code, "room": { "size": 5 } }));
            let answers = join_all(server.clients::<30>().map(|client| client.send(verb, &entry)));
            assert_rooms_of_five_are_filled(&answers.await, admitted);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn two_who_find_no_room_at_the_same_moment_end_up_in_one() {
    for server in Deployment::each().await {
        let pair = server.clients::<2>();
        for (verb, code) in [("join", json!("pair")), ("quickMatch", Value::Null)] {
            let entry = entry(json!({ "code": code, "room": { "size": 2 } }));
            for _ in 0..20 {
                let answers = join_all(pair.each_ref().map(|client| client.send(verb, &entry)));
                let welcomes: Vec<_> = answers.await.into_iter().map(Result::unwrap).collect();
                assert_eq!(welcomes[0]["room"]["code"], welcomes[1]["room"]["code"]);
                assert_ne!(welcomes[0]["seat"], welcomes[1]["seat"]);
                let left = join_all(pair.each_ref().map(|client| client.send("leave", "null")));
                assert!(left.await.iter().all(Result::is_ok));
            }
        }
        settle().await;
        assert!(pair.iter().all(|client| client.removed().is_null()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_quick_match_never_mixes_games_versions_or_sizes_or_fills_a_private_room() {
    for server in Deployment::each().await {
        let entries = [
            ("create", json!({ "room": { "size": 2 } })),
            ("quickMatch", json!({ "room": { "size": 2 } })),
            ("quickMatch", json!({ "room": { "size": 3 } })),
            ("quickMatch", json!({ "room": { "size": 2 }, "game": "go" })),
            ("quickMatch", json!({ "room": { "size": 2 }, "version": "2" })),
        ];
        for (verb, entry) in entries {
            assert_eq!(server.client().enter(verb, entry).await.unwrap()["seat"], 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_quick_match_prefers_a_kept_seat_and_then_the_room_in_which_most_wait() {
    for server in Deployment::each().await {
        let enter = async |player: Value| {
            let client = server.client();
            let entry = json!({ "room": { "size": 4 }, "player": player });
            let code = client.enter("quickMatch", entry).await.unwrap()["room"]["code"].take();
            (client, code)
        };
        let (dropped, first) = enter(json!({ "secret": SECRET })).await;
        dropped.close().await;
        let (_, second) = enter(json!({})).await;
        assert_ne!(first, second);
        assert_eq!(enter(json!({})).await.1, second);
        assert_eq!(enter(json!({ "secret": SECRET })).await.1, first);
        assert_eq!(enter(json!({})).await.1, second);
    }
}

#[tokio::test(start_paused = true)]
async fn the_list_has_the_fullest_public_rooms_of_one_game() {
    for server in Deployment::each().await {
        for number in 0..=MAX_LISTED_ROOMS {
            let room = json!({ "size": if number == 50 { 2 } else { 3 }, "public": true });
            let entry = json!({ "code": format!("{number:03}"), "room": room });
            server.client().enter("create", entry).await.unwrap();
        }
        for entry in [
            json!({ "room": { "size": 2 } }),
            json!({ "room": { "size": 1, "public": true } }),
            json!({ "room": { "size": 2, "public": true }, "game": "chess 2" }),
        ] {
            server.client().enter("create", entry).await.unwrap();
        }
        let list = server.client().call("list", json!({ "game": "chess" })).await.unwrap();
        assert_eq!(list.as_array().unwrap().len(), MAX_LISTED_ROOMS);
        assert_eq!([0, 1, 99].map(|index| &list[index]["code"]), ["050", "000", "099"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_host_kicks_and_the_kicked_stay_out() {
    for server in Deployment::each().await {
        let (host, _) = server.player(1).await.unwrap();
        let (guest, _) = server.player(2).await.unwrap();
        assert_eq!(guest.call("kick", json!({ "seat": 0 })).await.unwrap_err(), "not-host");
        assert_eq!(guest.call("setRoom", json!({ "public": true })).await.unwrap_err(), "not-host");
        host.call("kick", json!({ "seat": 1 })).await.unwrap();
        assert_eq!(guest.removed(), "kicked");
        assert_eq!(host.call("kick", json!({ "seat": 1 })).await.unwrap_err(), "no-such-seat");
        assert_eq!(server.player(2).await.err().unwrap(), "kicked");
        assert_eq!(server.player(3).await.unwrap().1, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_seat_is_retaken_on_another_node_and_a_kick_holds_on_all() {
    for server in Deployment::each().await {
        let [host, first, second, third] = server.clients();
        let anybody = json!({ "room": { "size": 3 } });
        let returning = json!({ "room": { "size": 3 }, "player": { "secret": SECRET } });
        let code = host.enter("quickMatch", anybody.clone()).await.unwrap()["room"]["code"].take();
        first.enter("quickMatch", returning.clone()).await.unwrap();
        assert_eq!(second.enter("quickMatch", returning).await.unwrap()["seat"], 1);
        assert_eq!(first.removed(), "replaced");
        assert_eq!(first.call("send", json!({})).await.unwrap_err(), "not-in-room");
        second.close().await;
        assert_eq!(host.players("connected"), [true, false]);

        let by_code = json!({ "code": code, "player": { "secret": SECRET } });
        third.enter("join", by_code.clone()).await.unwrap();
        host.call("kick", json!({ "seat": 1 })).await.unwrap();
        assert_eq!(third.removed(), "kicked");
        assert_eq!(first.enter("join", by_code).await.unwrap_err(), "kicked");
        assert_ne!(third.enter("quickMatch", anybody).await.unwrap()["room"]["code"], code);
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_wrong_with_an_entry_is_refused_and_opens_no_room() {
    for server in Deployment::each().await {
        server.player(1).await.unwrap();
        let client = server.client();
        let (rules, unknown_module) = (rules("mesh", BUILT_IN), rules("mesh", Hex([0; 32])));
        let in_y = |room: Value| json!({ "code": "Y", "room": room });
        let as_player = |player| json!({ "code": "Y", "room": { "size": 2 }, "player": player });
        let cases = [
            (json!({ "protocol": 2, "novel": true }), "version-mismatch"),
            (json!({ "code": "X", "version": "2" }), "version-mismatch"),
            (json!({ "code": "X", "game": "go" }), "version-mismatch"),
            (json!({}), "bad-request"),
            (in_y(json!({ "size": 0 })), "bad-request"),
            (in_y(json!({ "size": 65 })), "bad-request"),
            (in_y(json!({ "size": 17, "rules": rules })), "bad-request"),
            (in_y(json!({ "size": 2, "rules": unknown_module })), "bad-request"),
            (in_y(json!({ "size": 2, "rules": rules })), "bad-proof"),
            (in_y(json!({ "size": 2, "metadata": "x".repeat(5000) })), "bad-request"),
            (as_player(json!({ "name": "a\nb" })), "bad-request"),
            (as_player(json!({ "secret": "short" })), "bad-proof"),
            (json!({ "code": "Y" }), "no-such-room"),
        ];
        for (entry, code) in cases {
            assert_eq!(client.enter("join", entry.clone()).await.unwrap_err(), code, "{entry}");
        }
    }
}
