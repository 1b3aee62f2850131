//! The routes other than those of replays and metrics.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::json;
use tickseal_built_in::current_arena;

use super::harness::{TOKEN, TestServer, operator, request};

#[tokio::test]
async fn only_the_token_opens_the_routes_of_the_operator() {
    let test = TestServer::start(&[]).await;
    let wrong =
        [String::new(), "Bearer ".into(), format!("Bearer {TOKEN}x"), format!("Basic {TOKEN}")];
    for path in ["/metrics", "/admin", "/v1/admin", "/v1/games", "/v1/replays"] {
        let line = format!("GET {path}");
        for authorization in &wrong {
            let answer = test.call(request(&line).header("authorization", authorization)).await;
            assert_eq!(answer.status, 401, "{path} with {authorization:?}");
        }
        assert_eq!(test.call(operator(&line)).await.status, 200, "{path}");
    }
}

#[tokio::test]
async fn ice_names_the_host_of_the_request_unless_the_relay_has_its_own() {
    for (flags, host) in [(&[][..], "game.example"), (&["--turn-host", "127.0.0.1"], "127.0.0.1")] {
        let answer = TestServer::start(flags).await.call(request("GET /v1/ice")).await.json();
        let turn = &answer["iceServers"][1];
        assert!(turn["urls"][0].as_str().unwrap().starts_with(&format!("turn:{host}:")), "{turn}");
        assert!(turn["username"].is_string() && turn["credential"].is_string(), "{turn}");
    }
}

#[tokio::test]
async fn ice_limits_each_client_behind_a_trusted_proxy_on_its_own() {
    let test = TestServer::start(&["--trusted-proxy", "192.0.2.1"]).await;
    let ask =
        async |client| test.call(request("GET /v1/ice").header("x-forwarded-for", client)).await;
    let mut granted = 0;
    while ask("198.51.100.1").await.status == 200 {
        granted += 1;
        assert!(granted < 1000, "no request was refused");
    }
    assert!(granted >= 120, "{granted}");
    assert_eq!(ask("198.51.100.2").await.status, 200);
}

#[tokio::test]
async fn ice_can_need_a_login_and_a_page_can_read_the_refusal() {
    let secret = "a-secret-that-is-long-enough-for-hs256";
    let flags = ["--ice-needs-login", "--jwt-secret", secret, "--allow-origin", "*"];
    let test = TestServer::start(&flags).await;
    let answer = test.call(request("GET /v1/ice").header("origin", "https://a.example")).await;
    assert_eq!((answer.status, answer.header("access-control-allow-origin")), (401, Some("*")));
}

#[tokio::test]
async fn only_allowed_origins_may_read_the_api_or_reach_the_hub() {
    let test = TestServer::start(&["--allow-origin", "https://*.itch.zone"]).await;
    let (allowed, other) = ("https://a.itch.zone", "https://a.example");
    for line in ["GET /v1/ice", "GET /v1/keys", "GET /health-check"] {
        for (origin, expected) in [(allowed, Some(allowed)), (other, None)] {
            let answer = test.call(request(line).header("origin", origin)).await;
            assert_eq!(answer.header("access-control-allow-origin"), expected, "{line}");
        }
    }
    assert_eq!(test.call(request("GET /deepstream").header("origin", other)).await.status, 403);
}

#[tokio::test]
async fn a_module_is_the_same_plain_and_gzipped_and_an_invalid_one_is_refused() {
    let test = TestServer::start(&[]).await;
    let line = format!("GET /v1/games/{}", current_arena());
    let plain = test.call(request(&line)).await;
    assert_eq!((plain.header("content-encoding"), &plain.body[..4]), (None, &b"\0asm"[..]));
    for _ in 0..2 {
        let gzipped = test.call(request(&line).header("accept-encoding", "gzip")).await;
        assert_eq!(gzipped.header("content-encoding"), Some("gzip"));
        // Only a file that was compressed beforehand has a known length.
        assert_eq!(gzipped.header("content-length"), Some(&*gzipped.body.len().to_string()));
        let mut unpacked = Vec::new();
        GzDecoder::new(&*gzipped.body).read_to_end(&mut unpacked).unwrap();
        assert!(unpacked == plain.body);
    }
    test.call(request("GET /v1/games/00")).await.assert_refused(404, "no such game module");
    test.send(operator("POST /v1/games"), "text").await.assert_refused(400, "name");
    assert_eq!(test.send(operator("POST /v1/games?name=text"), "text").await.status, 400);
}

#[tokio::test]
async fn only_the_operator_books_a_room_looks_it_up_and_cancels_it() {
    let test = TestServer::start(&[]).await;
    let rules = json!({ "mode": "mesh", "module": current_arena(), "options": r#"{"ticks":60}"#, "tickMicros": 16_667, "deadlineMs": 400 });
    let booking = json!({ "rules": rules, "game": "arena", "users": ["ada", "bo"] }).to_string();
    let book = "POST /v1/rooms";
    test.send(request(book), booking.clone()).await.assert_refused(401, "the operator's token");
    assert_eq!(test.send(operator(book), "{").await.status, 400);
    let booked = test.send(operator(book), booking).await;
    assert_eq!(booked.status, 200, "{}", booked.text());

    let summary = format!("GET /v1/matches/{}", booked.json()["match"].as_str().unwrap());
    let public = test.call(request(&summary)).await.json();
    assert_eq!((&public["state"], public.get("code")), (&json!("booked"), None));
    test.call(request(&format!("{summary}/live"))).await.assert_refused(400, "WebSockets only");

    let room = format!("/v1/rooms/{}", booked.json()["code"].as_str().unwrap());
    for (method, state) in [("GET", "booked"), ("DELETE", "ended")] {
        let route = format!("{method} {room}");
        test.call(request(&route)).await.assert_refused(401, "the operator's token");
        assert_eq!(test.call(operator(&route)).await.json()["state"], state);
        assert_eq!(test.call(request(&summary)).await.json()["state"], state);
        let unknown = operator(&format!("{method} /v1/rooms/%00"));
        test.call(unknown).await.assert_refused(404, "no booking");
    }
}

#[tokio::test]
async fn the_demo_can_be_cached_and_an_unknown_path_is_refused() {
    let test = TestServer::start(&[]).await;
    let page = test.call(request("GET /")).await;
    assert_eq!(page.header("content-type"), Some("text/html"));
    assert_eq!(page.header("x-content-type-options"), Some("nosniff"));
    let again = request("GET /").header("if-none-match", page.header("etag").unwrap());
    assert_eq!(test.call(again).await.status, 304);
    test.call(request("GET /absent.js")).await.assert_refused(404, "no such page");
}
