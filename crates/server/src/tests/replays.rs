//! `/v1/replays`.

use std::time::Duration;

use serde_json::{Value, json};

use super::harness::{TestServer, operator, request};

/// A module that the server lacks, so that the verdict needs no game to be compiled.
const MODULE: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// An unsigned log of one tick.
fn plain_log(seed: u8) -> String {
    let rules = json!({
        "format": 1,
        "module": MODULE,
        "options": r#"{"ticks":1}"#,
        "seats": 2,
        "seed": format!("{seed:064}"),
        "tickMicros": 16_667,
    });
    let seal = json!({ "inputs": ["01", "02"], "tick": 1 });
    format!("{}\n{}\n", json!({ "log": rules }), json!({ "seal": seal }))
}

/// Uploads a log as the operator, waits for its verdict, and gives its id.
async fn store(test: &TestServer, log: String) -> String {
    let mut report = test.send(operator("POST /v1/replays"), log).await.json();
    let id = report["id"].as_str().unwrap().to_owned();
    while report["verdict"] == "pending" {
        tokio::time::sleep(Duration::from_millis(10)).await;
        report = test.call(operator(&format!("GET /v1/replays/{id}"))).await.json();
    }
    assert_eq!(report["verdict"], "inconclusive");
    id
}

#[tokio::test]
async fn replays_are_stored_served_listed_in_pages_and_deleted() {
    let test = TestServer::start(&[]).await;
    let id = store(&test, plain_log(1)).await;
    let other = store(&test, plain_log(2)).await;
    assert_eq!(test.call(request(&format!("GET /v1/replays/{id}/log"))).await.text(), plain_log(1));

    let first = test.call(operator("GET /v1/replays?limit=1")).await.json();
    let next = format!("GET /v1/replays?limit=1&after={}", first["next"].as_str().unwrap());
    let second = test.call(operator(&next)).await.json();
    let listed = [&first, &second].map(|page| page["replays"][0]["id"].as_str().unwrap());
    assert!(listed.contains(&&*id) && listed.contains(&&*other));
    assert_eq!(second["next"], Value::Null);

    let delete = format!("DELETE /v1/replays/{id}");
    test.call(request(&delete)).await.assert_refused(401, "the operator's token");
    assert_eq!(test.call(operator(&delete)).await.status, 204);
    test.call(operator(&delete)).await.assert_refused(404, "no such replay");
}

#[tokio::test]
async fn with_operator_access_a_link_shows_the_verdict_but_not_the_log() {
    let test = TestServer::start(&["--replay-access", "operator"]).await;
    let id = store(&test, plain_log(1)).await;
    let (report, log) = (format!("GET /v1/replays/{id}"), format!("GET /v1/replays/{id}/log"));
    let public = test.call(request(&report)).await.json();
    assert_eq!((&public["verdict"], public.get("module")), (&json!("inconclusive"), None));
    assert_eq!(test.call(operator(&report)).await.json()["module"], MODULE);
    assert_eq!(test.call(request(&log)).await.status, 401);
    assert_eq!(test.call(operator(&log)).await.status, 200);
}

#[tokio::test]
async fn bad_uploads_and_queries_are_refused_in_words() {
    let test = TestServer::start(&[]).await;
    let upload = async |body: Vec<u8>| test.send(request("POST /v1/replays"), body).await;
    upload(Vec::new()).await.assert_refused(400, "the file is empty");
    upload(plain_log(1).into()).await.assert_refused(401, "nobody signed");
    upload(vec![0; 33 << 20]).await.assert_refused(413, "up to 32 MiB");
    for (query, words) in [("limit=0", "limit"), ("since=monday", "since"), ("user=ada", "user")] {
        test.call(operator(&format!("GET /v1/replays?{query}"))).await.assert_refused(400, words);
    }
}
