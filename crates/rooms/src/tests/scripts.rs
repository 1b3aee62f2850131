//! Rooms of TypeScript games, with and without their bundles.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::client::{Answer, Client};
use super::deployment::{BUNDLED, COMPILING_TAKES, Deployment, rules};

/// Enters as a page that has `features`, or without that field as the first release's.
async fn enter(client: &Client, verb: &str, mut entry: Value, features: Option<Value>) -> Answer {
    entry["player"] = client.proof(client.number as u8 + 1).await;
    if let Some(features) = features {
        entry["features"] = features;
    }
    client.enter(verb, entry).await
}

fn room(mode: &str, script: &str) -> Value {
    json!({ "room": { "size": 2, "rules": rules(mode, script) } })
}

fn newer_page() -> Option<Value> {
    Some(json!(["hosted-scripts", "something-later"]))
}

#[tokio::test(start_paused = true)]
async fn a_script_is_hosted_only_if_the_server_has_its_bundle() {
    for server in Deployment::each().await {
        let [a, b] = server.clients();
        let refused = enter(&a, "create", room("hosted", "script:go@1"), newer_page()).await;
        assert_eq!(refused.unwrap_err(), "bad-request");
        assert!(a.last_answer().contains("no bundle of script:go@1: make one with"));
        enter(&a, "create", room("hosted", BUNDLED), newer_page()).await.unwrap();
        enter(&b, "create", room("refereed", "script:go@1"), None).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_that_cannot_play_a_hosted_script_is_told_so_at_every_way_in() {
    for server in Deployment::each().await {
        let [new, old] = server.clients();
        let hosted = || room("hosted", BUNDLED);
        let welcome = enter(&new, "quickMatch", hosted(), newer_page()).await.unwrap();
        let by_code = json!({ "code": welcome["room"]["code"] });
        for (verb, entry) in [("create", hosted()), ("quickMatch", hosted()), ("join", by_code)] {
            assert_eq!(enter(&old, verb, entry, None).await.unwrap_err(), "version-mismatch");
            assert!(old.last_answer().contains("this page is too old for the room"));
        }
        assert_eq!(new.players("seat"), [0]);
    }
}

#[tokio::test(start_paused = true)]
async fn ready_waits_for_the_compiler_only_where_the_server_may_play_a_bundle() {
    let cases =
        [("refereed", BUNDLED, true), ("refereed", "script:go@1", false), ("mesh", BUNDLED, false)];
    for (mode, script, waits) in cases {
        for server in Deployment::each().await {
            let (player, _) = server.player_of(rules(mode, script), 1).await.unwrap();
            let asked_at = Instant::now();
            player.ready().await;
            assert_eq!(asked_at.elapsed() >= COMPILING_TAKES, waits, "{mode} {script}");
        }
    }
}
