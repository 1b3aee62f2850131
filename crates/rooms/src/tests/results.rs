//! The results and tallies that a room keeps.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use tickseal_store::ReplayEntry;
use tokio::time::sleep;

use super::client::{Client, key};
use super::deployment::Deployment;
use super::pages::{all_ready, open_room};
use crate::limits::{MAX_RESULT_POLL, MAX_RESULTS, RESULT_AWAITED_FOR};

/// A key's number, its seat, and whether it has left.
type Stay = (u8, u8, bool);

const BOTH: &[Stay] = &[(1, 0, false), (2, 1, false)];

impl Deployment {
    /// Stores a report on the match that `page` is in. With a `result` it settles the match.
    fn judge(&self, page: &Client, verdict: &str, result: Option<Value>, stays: &[Stay]) {
        let participant = |&(number, seat, has_left): &Stay| {
            let player = json!({
                "authenticated": false, "key": key(number).public(), "name": "N", "user": "open",
            });
            json!({ "seat": seat, "player": player, "leftAt": has_left.then_some(60) })
        };
        let (id, settles) = (page.header().match_id, result.is_some());
        let report = json!({
            "verdict": verdict,
            "result": result.map(|result| result.to_string()),
            "players": [{}, {}, {}, {}],
            "participation": Vec::from_iter(stays.iter().map(participant)),
        });
        let (match_id, report) = (id.to_string(), Some(report.to_string()));
        let entry = ReplayEntry {
            id: verdict.into(),
            match_id,
            uploaded_at: 0,
            report,
            settles,
            judged_at: None,
            conflict_at: None,
        };
        self.matches.replays.lock().insert(id, entry);
    }

    /// Plays a round to a verified `result`.
    async fn play(&self, pages: &[Client], result: Value, stays: &[Stay]) {
        all_ready(pages).await;
        self.judge(&pages[0], "verified", Some(result), stays);
        pages[0].finish(pages[0].round()["number"].as_u64().unwrap() as u32).await;
        sleep(Duration::from_secs(1)).await;
    }
}

fn results(page: &Client, field: &str) -> Vec<Value> {
    let state = page.state();
    state["results"].as_array().into_iter().flatten().map(|result| result[field].clone()).collect()
}

/// Wins, draws and losses.
fn tallies(page: &Client) -> Value {
    let counts = |tally: &Value| json!([tally["wins"], tally["draws"], tally["losses"]]);
    page.players("tally").iter().map(counts).collect()
}

#[tokio::test(start_paused = true)]
async fn a_late_verdict_ends_the_round_counts_once_and_outlasts_a_reload_of_every_page() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({}))).await;
        all_ready([&ada, &bob]).await;
        ada.finish(1).await;
        sleep(Duration::from_secs(5)).await;
        assert_eq!(bob.round()["isOver"], Value::Null);
        server.judge(&ada, "verified", Some(json!({ "winners": [1] })), BOTH);
        let id = ada.header().match_id;
        tokio::join!(ada.close(), bob.close());

        let [ada, bob] = server.pages(json!({})).await;
        tokio::join!(ada.finish(1), bob.finish(1));
        sleep(MAX_RESULT_POLL).await;
        let player = |number| json!({ "name": "N", "key": key(number).public(), "hasLeft": false });
        let result = json!({
            "round": 1, "match": id, "replay": "verified", "verdict": "verified",
            "result": r#"{"winners":[1]}"#, "players": [player(1), player(2), null, null],
        });
        bob.close().await;
        let bob = server.page(2, json!({})).await.unwrap();
        assert_eq!(bob.state()["results"], json!([result]));
        assert_eq!(tallies(&bob), json!([[0, 0, 1], [1, 0, 0]]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_tally_tells_wins_from_draws_and_follows_its_player_to_another_seat() {
    for server in Deployment::each().await {
        let pages: [_; 3] = server.pages(open_room(json!({}))).await;
        let all = [(1, 0, false), (2, 1, false), (3, 2, false)];
        let without_third = [(1, 0, false), (2, 1, false), (3, 2, true)];
        let third_replaced = [(1, 0, false), (2, 1, false), (3, 2, true), (9, 2, false)];
        let rounds: [(Value, &[Stay], Value); 7] = [
            (json!({ "winners": [0, 1] }), &all, json!([[1, 0, 0], [1, 0, 0], [0, 0, 1]])),
            (json!({ "winners": [] }), &all, json!([[1, 1, 0], [1, 1, 0], [0, 1, 1]])),
            (
                json!({ "winners": [0, 1] }),
                &without_third,
                json!([[1, 2, 0], [1, 2, 0], [0, 1, 2]]),
            ),
            (json!({ "winners": [2] }), &third_replaced, json!([[1, 2, 1], [1, 2, 1], [0, 1, 3]])),
            (json!({ "winners": [0] }), BOTH, json!([[2, 2, 1], [1, 2, 2], [0, 1, 3]])),
            (json!({ "winners": [3] }), &all, json!([[2, 2, 1], [1, 2, 2], [0, 1, 3]])),
            (json!("no winners"), &all, json!([[2, 2, 1], [1, 2, 2], [0, 1, 3]])),
        ];
        for (result, stays, expected) in rounds {
            server.play(&pages, result.clone(), stays).await;
            assert_eq!(pages[1].round()["isOver"], true);
            assert_eq!(tallies(&pages[1]), expected, "{result}");
        }
        assert_eq!(results(&pages[1], "round"), Vec::from_iter(8 - MAX_RESULTS..8));
        pages[0].call("takeSeat", json!({ "seat": 3 })).await.unwrap();
        assert_eq!(tallies(&pages[1])[2], json!([2, 2, 1]));
    }
}

#[tokio::test(start_paused = true)]
async fn neither_one_players_word_nor_a_partial_upload_ends_a_round() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({}))).await;
        all_ready([&ada, &bob]).await;
        server.judge(&ada, "incomplete", None, BOTH);
        ada.finish(1).await;
        bob.finish(0).await;
        sleep(MAX_RESULT_POLL).await;
        assert_eq!((bob.round()["isOver"].take(), results(&bob, "verdict")), (Value::Null, vec![]));

        bob.finish(1).await;
        sleep(MAX_RESULT_POLL).await;
        assert_eq!(results(&bob, "verdict"), ["incomplete"]);
        let states = bob.events("state").len();
        sleep(4 * MAX_RESULT_POLL).await;
        assert_eq!(bob.events("state").len(), states);

        // The whole replay is judged only when the rematch has begun, which goes on.
        server.judge(&ada, "verified", Some(json!({ "winners": [0] })), BOTH);
        all_ready([&ada, &bob]).await;
        sleep(2 * MAX_RESULT_POLL).await;
        assert_eq!(results(&bob, "verdict"), ["verified"]);
        assert_eq!(
            (bob.round()["isOver"].take(), tallies(&bob)[0].take()),
            (Value::Null, json!([1, 0, 0]))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_finishes_asks_the_database_little_and_a_missing_result_is_given_up() {
    for server in Deployment::each().await {
        let [ada, bob] = server.pages(open_room(json!({}))).await;
        all_ready([&ada, &bob]).await;
        let lookups = || server.matches.lookups.load(Relaxed);
        for _ in 0..50 {
            ada.finish(1).await;
        }
        assert!((1..=6).contains(&lookups()), "{}", lookups());
        sleep(RESULT_AWAITED_FOR + 2 * MAX_RESULT_POLL).await;
        let in_all = lookups();
        sleep(RESULT_AWAITED_FOR).await;
        assert!(lookups() == in_all && in_all < 80, "{in_all}");
    }
}
