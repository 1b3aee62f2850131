//! Newcomers to a match that has begun.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tickseal_sim::format::{MAX_OCCUPANTS, Occupant, Signed};

use super::client::{Client, entry, key};
use super::deployment::{BUILT_IN_ABI_2, Deployment, NO_LIMITS, rules, wait_past};
use super::pages::{all_ready, open_room};
use crate::StartError;
use crate::limits::{MAX_ADMISSIONS_PER_ADDRESS, RELOAD_TIME, SEAT_KEPT_FOR};

/// Two players in a running match that may be joined.
async fn running(server: &Deployment, mut settings: Value) -> [Client; 2] {
    settings["joinInProgress"] = json!(true);
    let pages = server.pages(open_room(settings)).await;
    all_ready(&pages).await;
    pages
}

async fn admission(page: &Client, after: Option<u16>) -> Result<Option<Signed<Occupant>>, String> {
    let answer = page.call("admission", json!({ "round": 1, "after": after })).await?;
    Ok(serde_json::from_value(answer).unwrap())
}

/// Its id and seat.
async fn admitted(page: &Client, after: Option<u16>) -> (u16, u8) {
    let Occupant { id, seat, .. } = admission(page, after).await.unwrap().unwrap().body;
    (id.0, seat.0)
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_gets_one_signed_admission_and_the_same_after_a_reload() {
    for server in Deployment::each().await {
        let [ada, _] = running(&server, json!({})).await;
        assert_eq!(admission(&ada, None).await, Ok(None));
        let eve = server.page(3, json!({})).await.unwrap();
        eve.call("setPlayer", json!({ "name": "Eve", "metadata": [1] })).await.unwrap();
        eve.call("takeSeat", json!({ "seat": 3 })).await.unwrap();
        eve.ready().await;

        let signed = admission(&eve, None).await.unwrap().unwrap();
        assert_eq!(ada.header().check_admission(&signed), Ok(()));
        let Occupant { id, seat, player, metadata } = &signed.body;
        assert_eq!((id.0, seat.0, player.key, &**metadata), (4, 3, key(3).public(), "[1]"));
        assert_eq!(
            (&ada.players("occupant")[2], &ada.players("ready")[2]),
            (&json!(4), &json!(false))
        );

        eve.close().await;
        let reloaded = server.page(3, json!({})).await.unwrap();
        assert_eq!(admission(&reloaded, None).await, Ok(Some(signed)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_seat_that_was_left_goes_to_a_newcomer_or_again_to_its_player() {
    for server in Deployment::each().await {
        let [ada, bob] = running(&server, json!({})).await;
        assert_eq!(admitted(&bob, Some(1)).await, (4, 1));
        assert_eq!(admitted(&bob, Some(1)).await, (4, 1), "a repeated request gets no second");
        bob.call("leave", Value::Null).await.unwrap();
        assert_eq!(admitted(&server.page(3, json!({})).await.unwrap(), None).await, (5, 1));

        ada.call("leave", Value::Null).await.unwrap();
        // The starter of seat 0 comes back before anybody has taken it.
        let again = server.page(1, json!({})).await.unwrap();
        assert_eq!(admission(&again, None).await, Ok(None));
        assert_eq!(admitted(&server.page(2, json!({})).await.unwrap(), None).await, (6, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_who_race_for_the_last_seat_one_gets_it() {
    for server in Deployment::each().await {
        running(&server, json!({ "size": 3 })).await;
        let mut entries = Vec::new();
        for (client, number) in server.clients::<2>().into_iter().zip(3..) {
            let player = client.proof(number).await;
            entries
                .push((client, json!({ "code": "X", "features": ["format-2"], "player": player })));
        }
        let sent =
            entries.iter().map(|(client, fields)| client.send("join", entry(fields.clone())));
        let answers = join_all(sent).await;
        let mut seats: Vec<_> =
            answers.into_iter().map(|it| it.map(|it| it["seat"].as_u64())).collect();
        seats.sort();
        assert_eq!(seats, [Ok(Some(2)), Err("room-full".into())]);
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_is_admitted_to_a_closed_room_another_round_or_one_that_is_over() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({}))).await;
        assert_eq!(admission(&ada, None).await.unwrap_err(), "in-progress");
        all_ready([&ada, &bob]).await;
        assert_eq!(server.page(3, json!({})).await.err().unwrap(), "in-progress");
        assert_eq!(admission(&bob, Some(1)).await.unwrap_err(), "in-progress");

        ada.finish(1).await;
        bob.finish(1).await;
        ada.call("setRoom", json!({ "joinInProgress": true })).await.unwrap();
        let eve = server.page(3, json!({})).await.unwrap();
        assert_eq!(admission(&eve, None).await.unwrap_err(), "in-progress");
        all_ready([&ada, &bob, &eve]).await;
        assert_eq!(admission(&eve, Some(2)).await.unwrap_err(), "in-progress");
    }
}

#[tokio::test(start_paused = true)]
async fn an_admission_that_cannot_be_signed_is_refused_and_can_be_asked_for_again() {
    for server in Deployment::each().await {
        running(&server, json!({})).await;
        let eve = server.page(3, json!({})).await.unwrap();
        *server.matches.failure.lock() = Some(|| StartError::Stopping);
        assert_eq!(admission(&eve, None).await.unwrap_err(), "server-stopping");
        assert_eq!(admitted(&eve, None).await, (4, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_joins_ends_at_the_share_of_an_address_and_at_the_total_of_the_match() {
    let server = Deployment::single(NO_LIMITS);
    running(&server, json!({})).await;
    let (mut last, mut refusals) = (None, Vec::new());
    for host in 1..=4 {
        let mut flooder = server.client();
        flooder.address = [192, 0, 2, host].into();
        flooder.enter_as_page("join", 3, json!({})).await.unwrap();
        for _ in 0..=MAX_ADMISSIONS_PER_ADDRESS {
            match admission(&flooder, last).await {
                Ok(signed) => last = Some(signed.unwrap().body.id.0),
                Err(code) => {
                    refusals.push(code);
                    break;
                }
            }
        }
    }
    assert_eq!(refusals, ["rate-limited", "rate-limited", "rate-limited", "in-progress"]);
    assert_eq!(last, Some(MAX_OCCUPANTS as u16 - 1));
    assert_eq!(server.page(4, json!({})).await.err().unwrap(), "in-progress");
}

#[tokio::test(start_paused = true)]
async fn a_running_match_with_a_free_seat_is_listed_and_is_found_by_a_quick_match() {
    for server in Deployment::each().await {
        let room = open_room(json!({ "minSize": 1, "joinInProgress": true, "public": true }));
        let ada = server.page_by("quickMatch", 1, room.clone()).await.unwrap();
        ada.call("start", json!({})).await.unwrap();
        let list = ada.call("list", json!({ "game": "chess" })).await.unwrap();
        assert_eq!(list[0]["match"], ada.header().match_id.to_string());
        let bob = server.page_by("quickMatch", 2, room.clone()).await.unwrap();
        assert_eq!(bob.round(), ada.round());

        ada.finish(1).await;
        let eve = server.page_by("quickMatch", 3, room).await.unwrap();
        assert_ne!(eve.state()["code"], ada.state()["code"], "they may never play again");
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_players_seat_is_kept_for_as_long_as_the_match_waits_for_it() {
    let minutes = |count: u64| Duration::from_secs(60 * count);
    for (leave_after_ms, kept_for) in [(2000, RELOAD_TIME), (300_000, minutes(5))] {
        for server in Deployment::each().await {
            let mut rules = rules("mesh", BUILT_IN_ABI_2);
            rules["leaveAfterMs"] = json!(leave_after_ms);
            let [ada, bob] = running(&server, json!({ "size": 2, "rules": rules })).await;
            bob.close().await;
            tokio::time::sleep(kept_for - Duration::from_secs(1)).await;
            assert_eq!(server.page(3, json!({})).await.err().unwrap(), "room-full");
            wait_past(Duration::from_secs(1)).await;
            assert_eq!(ada.players("seat"), [0]);

            ada.close().await;
            wait_past(SEAT_KEPT_FOR).await;
            assert_eq!(server.page(1, json!({})).await.err().unwrap(), "no-such-room");
        }
    }
}
