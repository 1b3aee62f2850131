//! The commitment and the shares in a room of secret matches.

use std::time::Duration;

use serde_json::{Value, json};
use tickseal_sim::Hex;
use tickseal_sim::format::{Hash, Header, Reveal, Secret, Share};

use super::client::{Answer, Client, key};
use super::deployment::{BUILT_IN, BUILT_IN_ABI_2, Deployment, rules, wait_past};
use super::pages::open_room;
use crate::StartError;
use crate::limits::RELOAD_TIME;

fn secret_rules(mode: &str, module: Hash) -> Value {
    let mut rules = rules(mode, module);
    rules["secret"] = json!(true);
    rules
}

fn secret_room() -> Value {
    open_room(json!({ "rules": secret_rules("hosted", BUILT_IN_ABI_2) }))
}

fn commitment(page: &Client) -> Hash {
    serde_json::from_value(page.state()["commitment"].take()).unwrap()
}

/// The answer of the key `number` to the commitment that `page` sees.
fn share(page: &Client, number: u8) -> Share {
    Share::new(Hex([number; 32]), commitment(page), &key(number))
}

async fn ready_with(page: &Client, share: Share) -> Answer {
    page.call("ready", json!({ "ready": true, "share": share })).await
}

/// Each page has the key of its seat's number and one.
async fn all_share(pages: &[Client]) -> Secret {
    let commitment = commitment(&pages[0]);
    let mut shares = Vec::new();
    for (page, number) in pages.iter().zip(1..) {
        shares.push(Some(share(page, number)));
        ready_with(page, share(page, number)).await.unwrap();
    }
    Secret { commitment, shares }
}

/// What the round's match was given.
fn reveal(server: &Deployment, header: &Header) -> Reveal {
    server.matches.reveals.lock()[&header.match_id]
}

#[tokio::test(start_paused = true)]
async fn each_round_has_its_own_commitment_and_only_its_match_learns_the_servers_share() {
    for server in Deployment::each().await {
        let pages: [_; 2] = server.pages(secret_room()).await;
        let watcher = server.page(9, json!({ "watch": true })).await.unwrap();
        let mut reveals = Vec::new();
        for _ in 0..3 {
            let secret = all_share(&pages).await;
            let header = pages[1].header();
            assert_eq!((header.check(), header.secret()), (Ok(()), Some(&secret)));
            assert!(secret.seed(&reveal(&server, &header)).is_some());
            assert!(!reveals.contains(&reveal(&server, &header)));
            reveals.push(reveal(&server, &header));
        }
        wait_past(Duration::ZERO).await;
        for client in pages.iter().chain([&watcher]) {
            let received = format!("{:?}", client.take_inbox());
            assert!(received.contains(&reveals[2].commitment().to_string()));
            assert!(reveals.iter().all(|reveal| !received.contains(&reveal.share.to_string())));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hosts_start_takes_the_shares_that_are_there_and_keeps_none_for_the_next_round() {
    for server in Deployment::each().await {
        let [ada, bob, eve] = server.pages(secret_room()).await;
        let shares = [Some(share(&ada, 1)), Some(share(&bob, 2)), None];
        ready_with(&bob, share(&bob, 2)).await.unwrap();
        // Nobody can take a share back.
        bob.call("ready", json!({ "ready": false })).await.unwrap();
        bob.close().await;
        let bob = server.page(2, json!({})).await.unwrap();
        ada.call("start", json!({ "share": shares[0] })).await.unwrap();
        assert_eq!(bob.header().secret().unwrap().shares, shares);

        for page in [&ada, &bob, &eve] {
            page.finish(1).await;
        }
        ada.call("start", json!({})).await.unwrap();
        assert_eq!(bob.header().secret().unwrap().shares, [None; 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_share_moves_with_its_player_and_one_who_is_offline_adds_none() {
    for server in Deployment::each().await {
        let [ada, bob, eve] = server.pages(secret_room()).await;
        let shares = [1, 2, 3].map(|number| share(&ada, number));
        ready_with(&ada, shares[0]).await.unwrap();
        ada.call("takeSeat", json!({ "seat": 3 })).await.unwrap();
        ready_with(&eve, shares[2]).await.unwrap();
        eve.close().await;
        ready_with(&bob, shares[1]).await.unwrap();
        wait_past(RELOAD_TIME).await;
        let header = ada.header();
        assert_eq!(header.secret().unwrap().shares, [Some(shares[1]), Some(shares[0])]);
        assert_eq!((ada.starters(), header.forged_share()), (vec![1, 3], None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_share_for_another_key_or_commitment_is_refused_and_a_late_one_does_nothing() {
    for server in Deployment::each().await {
        let pages: [_; 2] = server.pages(secret_room()).await;
        let (ada, stale) = (&pages[0], share(&pages[0], 1));
        assert_eq!(ready_with(ada, share(ada, 2)).await.unwrap_err(), "bad-proof");
        let forged = json!({ "share": Share { share: Hex([7; 32]), ..stale } });
        assert_eq!(ada.call("start", forged).await.unwrap_err(), "bad-proof");
        let malformed = json!({ "ready": true, "share": { "share": "00" } });
        assert_eq!(ada.call("ready", malformed).await.unwrap_err(), "bad-request");

        all_share(&pages).await;
        assert_eq!(ready_with(ada, stale).await.unwrap_err(), "bad-proof");
        ada.call("ready", json!({ "ready": true, "round": 1, "share": stale })).await.unwrap();
        assert_eq!(ada.players("ready"), [false, false]);

        let mut public = open_room(json!({}));
        public["code"] = json!("Y");
        let page = server.page(1, public).await.unwrap();
        assert_eq!(ready_with(&page, stale).await.unwrap_err(), "bad-request");
        assert_eq!(page.state().get("commitment"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_match_that_cannot_start_leaves_the_commitment_and_the_shares_as_they_were() {
    let busy = || StartError::Busy("too many".into());
    for server in Deployment::each().await {
        let [ada, bob, eve] = server.pages(secret_room()).await;
        let (committed, shares) = (commitment(&ada), [share(&ada, 1), share(&bob, 2)]);
        ready_with(&ada, shares[0]).await.unwrap();
        ready_with(&bob, shares[1]).await.unwrap();
        *server.matches.failure.lock() = Some(busy);
        assert_eq!(ada.call("start", json!({})).await.unwrap_err(), "too-many-matches");
        *server.matches.failure.lock() = Some(busy);
        eve.call("leave", Value::Null).await.unwrap();
        assert_eq!(ada.players("ready"), [false, false]);

        ada.call("start", json!({})).await.unwrap();
        let secret = Secret { commitment: committed, shares: shares.map(Some).into() };
        assert_eq!(bob.header().secret(), Some(&secret));
    }
}

#[tokio::test(start_paused = true)]
async fn a_quick_match_that_is_secret_meets_only_its_kind() {
    for server in Deployment::each().await {
        let room = |rules| json!({ "room": { "size": 2, "rules": rules } });
        let secret = || room(secret_rules("hosted", BUILT_IN_ABI_2));
        let ada = server.page_by("quickMatch", 1, secret()).await.unwrap();
        server.page_by("quickMatch", 3, room(rules("hosted", BUILT_IN_ABI_2))).await.unwrap();
        let pages = [ada, server.page_by("quickMatch", 2, secret()).await.unwrap()];
        let secret = all_share(&pages).await;
        assert_eq!(pages[0].header().secret(), Some(&secret));
    }
}

#[tokio::test(start_paused = true)]
async fn a_booked_room_commits_for_its_one_match() {
    for server in Deployment::each().await {
        let rules = secret_rules("hosted", BUILT_IN_ABI_2);
        let request = json!({ "game": "chess", "rules": rules, "users": ["ada", "bob"] });
        let request = serde_json::from_str(&request.to_string()).unwrap();
        let booked = server.nodes[0].service.book(request).await.unwrap();
        let pages = ["ada", "bob"].map(|user| server.log_in(user, true));
        for (page, number) in pages.iter().zip(1..) {
            page.enter_as_page("join", number, json!({ "code": booked.code })).await.unwrap();
        }
        let secret = all_share(&pages).await;
        let header = pages[0].header();
        assert_eq!((header.match_id, header.secret()), (booked.match_id, Some(&secret)));
        assert_eq!(pages[0].state().get("commitment"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_refused_with_the_reason_where_it_could_not_be_kept() {
    for server in Deployment::each().await {
        let client = server.client();
        for (mode, module, reason) in [
            ("mesh", BUILT_IN_ABI_2, "secret needs the mode hosted"),
            ("refereed", BUILT_IN_ABI_2, "secret needs the mode hosted"),
            ("hosted", BUILT_IN, "has ABI 1, which has one view for all seats"),
        ] {
            let room = json!({ "room": { "size": 2, "rules": secret_rules(mode, module) } });
            assert_eq!(client.enter_as_page("create", 1, room).await.unwrap_err(), "bad-request");
            assert!(client.last_answer().contains(reason), "{}", client.last_answer());
        }
        server.page(1, secret_room()).await.unwrap();
        let entry = json!({ "code": "X", "player": client.proof(2).await });
        assert_eq!(client.enter("join", entry).await.unwrap_err(), "version-mismatch");
        assert!(client.last_answer().contains("too old for the room, which plays secret matches"));
    }
}
