//! What only a single server promises.

use std::num::NonZeroU32;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tickseal_limits::refusals::{self, Kind};

use super::client::entry;
use super::deployment::{Deployment, NO_LIMITS};
use super::requests::assert_rooms_of_five_are_filled;
use crate::RoomLimits;

#[tokio::test]
async fn a_request_is_answered_at_once_and_after_its_state_even_if_it_changes_nothing() {
    let client = Deployment::single(NO_LIMITS).client();
    let open = entry(json!({ "room": { "size": 2 } }));
    for (verb, argument) in [("quickMatch", open), ("ready", json!({ "ready": false }))] {
        assert!(client.send(verb, argument).now_or_never().unwrap().is_ok());
        let names: Vec<_> = client.take_inbox().into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["state", "ok"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn joins_on_several_threads_fill_each_seat_once() {
    let server = Deployment::single(NO_LIMITS);
    for (verb, code, admitted) in [("join", json!("X"), 5), ("quickMatch", Value::Null, 40)] {
        let mut joins = tokio::task::JoinSet::new();
        for client in server.clients::<40>() {
            let entry = entry(json!({ "code": code, "room": { "size": 5 } }));
            joins.spawn(async move { client.send(verb, entry).await });
        }
        assert_rooms_of_five_are_filled(&joins.join_all().await, admitted);
    }
}

#[tokio::test(start_paused = true)]
async fn rooms_and_guesses_at_codes_are_limited_and_refusals_are_counted() {
    let limits = RoomLimits { max_rooms: 1, entries_per_minute: NonZeroU32::new(3), ..NO_LIMITS };
    let [a, b] = Deployment::single(limits).clients();
    let open = json!({ "room": { "size": 2 } });
    let code = a.enter("create", open.clone()).await.unwrap()["room"]["code"].take();
    assert_eq!(code.as_str().unwrap().len(), 10);
    assert_eq!(b.enter("create", open).await.unwrap_err(), "too-many-rooms");
    assert_eq!(b.enter("join", json!({ "code": "guess" })).await.unwrap_err(), "no-such-room");
    assert_eq!(b.enter("join", json!({ "code": code })).await.unwrap_err(), "rate-limited");
    assert!(refusals::counts().contains_key(&Kind { part: "rooms", reason: "too_many_rooms" }));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_drains_opens_no_room_but_lets_a_player_return() {
    let server = Deployment::single(NO_LIMITS);
    server.player(1).await.unwrap().0.close().await;
    server.nodes[0].service.storage.drain();
    let opened = server.client().enter("create", json!({ "room": { "size": 2 } })).await;
    assert_eq!(opened.unwrap_err(), "server-stopping");
    assert_eq!(server.player(1).await.unwrap().1, 0);
}
