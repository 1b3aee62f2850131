//! Matches whose pages are frozen for minutes, and lose their connections meanwhile.

use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::client::Client;
use super::deployment::{BUILT_IN_ABI_2, Deployment, rules, wait_past};
use super::pages::{all_ready, open_room};
use crate::limits::DESERTED_ROOM_KEPT_FOR;

const TURN: Duration = Duration::from_secs(600);

async fn running<const N: usize>(server: &Deployment, leave_after: Duration) -> [Client; N] {
    let mut rules = rules("hosted", BUILT_IN_ABI_2);
    rules["leaveAfterMs"] = json!(leave_after.as_millis());
    let pages = server.pages(open_room(json!({ "rules": rules }))).await;
    all_ready(&pages).await;
    pages
}

#[tokio::test(start_paused = true)]
async fn a_room_outlasts_a_turn_for_which_nobody_is_online_but_not_for_ever() {
    for server in Deployment::each().await {
        for page in running::<2>(&server, Duration::from_secs(3600)).await {
            page.close().await;
        }
        sleep(TURN).await;
        let bob = server.page(2, json!({})).await.unwrap();
        assert_eq!(bob.players("connected"), [false, true]);
        assert_eq!(bob.round().get("isOver"), None);

        bob.close().await;
        wait_past(DESERTED_ROOM_KEPT_FOR).await;
        assert_eq!(server.page(2, json!({})).await.err().unwrap(), "no-such-room");
    }
}

#[tokio::test(start_paused = true)]
async fn players_who_are_done_do_not_end_a_round_that_still_waits_for_a_frozen_page() {
    for server in Deployment::each().await {
        let [ada, bob, eve] = running(&server, TURN).await;
        eve.close().await;
        all_ready([&ada, &bob]).await;
        sleep(TURN - Duration::from_secs(1)).await;
        assert_eq!((&ada.round()["number"], ada.round().get("isOver")), (&json!(1), None));
        wait_past(Duration::from_secs(1)).await;
        assert_eq!((&ada.round()["number"], ada.starters()), (&json!(2), vec![0, 1]));
    }
}
