use std::collections::BTreeSet;

use super::events::{ack, subscribe};
use super::harness::{TestClient, TestHub};
use crate::Config;
use crate::limits::{LISTEN_RETRY_DELAY, LISTEN_TIMEOUT};
use crate::listening::Pattern;
use crate::wire::{EventAction as Action, EventMessage, Message};

fn message(action: Action, pattern: &str, name: &str) -> EventMessage {
    EventMessage { name: pattern.into(), subscription: name.into(), ..EventMessage::new(action) }
}

async fn listener(server: &TestHub, pattern: &str) -> TestClient {
    let mut client = server.log_in("listener").await;
    client.send(message(Action::Listen, pattern, "")).await;
    client.expect(EventMessage { is_ack: true, ..message(Action::Listen, pattern, "") }).await;
    client
}

async fn subscriber(server: &TestHub, name: &str) -> TestClient {
    let mut client = server.log_in("subscriber").await;
    subscribe(&mut client, &[name]).await;
    client.expect(ack()).await;
    client
}

#[tokio::test]
async fn a_silent_listener_is_passed_over_and_stopped_if_it_accepts_too_late() {
    let server = TestHub::new(Config::default()).await;
    let _ann = subscriber(&server, "a").await;
    let (mut slow, mut quick) = (listener(&server, "a").await, listener(&server, "^a").await);
    slow.expect(message(Action::SubscriptionForPatternFound, "a", "a")).await;
    server.skip(LISTEN_TIMEOUT);
    slow.expect(message(Action::ListenResponseTimeout, "a", "a")).await;
    quick.expect(message(Action::SubscriptionForPatternFound, "^a", "a")).await;
    quick.send(message(Action::ListenAccept, "^a", "a")).await;
    slow.send(message(Action::ListenAccept, "a", "a")).await;
    slow.expect(message(Action::SubscriptionForPatternRemoved, "a", "a")).await;
    quick.expect_nothing();
}

#[tokio::test]
async fn a_rejected_name_is_offered_again_while_it_has_subscribers() {
    let server = TestHub::new(Config::default()).await;
    let (mut bob, ann) = (listener(&server, "a").await, subscriber(&server, "a").await);
    bob.expect(message(Action::SubscriptionForPatternFound, "a", "a")).await;
    bob.send(message(Action::ListenReject, "a", "a")).await;
    bob.expect_nothing();
    server.skip(LISTEN_RETRY_DELAY);
    bob.expect(message(Action::SubscriptionForPatternFound, "a", "a")).await;
    drop(ann);
    server.skip(LISTEN_RETRY_DELAY * 3);
    bob.expect_nothing();
}

#[tokio::test]
async fn the_servers_own_names_are_offered_to_nobody() {
    let server = TestHub::new(Config::default()).await;
    let early = listener(&server, ".*").await;
    let _ann = subscriber(&server, "tickseal/rooms/secret").await;
    listener(&server, "secret").await.expect_nothing();
    early.expect_nothing();
}

#[test]
fn patterns_mean_what_they_mean_in_javascript() {
    for (pattern, matching, other) in [
        (r"^a\/\d+$", "a/12", "a/\u{661}"),
        (r"b.c", "ab-cd", "b\nc"),
        (r"^[^/]{1,64}$", "é", "a/b"),
        (r"^[[a&&-]+$", "[&-", "b"),
        (r"^[\w-.]x{,}$", "-x{,}", "x"),
        (r"\bz\z", "a zz", "azz"),
        (r"^(?:a|(?<n>b))[^]$", "b\n", "c\n"),
    ] {
        let compiled = Pattern::compile(pattern).unwrap();
        assert!(compiled.matches(matching) && !compiled.matches(other), "{pattern}");
    }
    for refused in ["(", "[", "\\", "(?=a)", "(?i)a", r"(a)\1", "a.{40}b", "(a{999}){999}"] {
        assert!(Pattern::compile(refused).is_err(), "{refused}");
    }
}

#[tokio::test]
async fn every_listener_is_asked_once_even_if_it_arrives_during_the_search() {
    let server = TestHub::new(Config::default()).await;
    let mut bob = server.log_in("bob").await;
    // No offer may time out on a busy machine.
    tokio::time::pause();
    let mut patterns: BTreeSet<_> = (0..100).map(|n| format!("a|{n}")).collect();
    let mut subscribers = Vec::new();
    for (n, pattern) in patterns.iter().enumerate() {
        if n == 90 {
            subscribers.push(subscriber(&server, "a").await);
        }
        bob.send(message(Action::Listen, pattern, "")).await;
    }
    while !patterns.is_empty() {
        let Some(Message::Event(offer)) = bob.next().await else { panic!("no offer") };
        if !offer.is_ack {
            assert!(patterns.remove(&offer.name), "{offer:?}");
            bob.send(message(Action::ListenReject, &offer.name, "a")).await;
        }
    }
    bob.expect_nothing();
}
