use super::harness::{TestClient, TestHub, limited};
use crate::wire::{EventAction as Action, EventMessage};
use crate::{Config, Limits};

pub(super) fn emit(name: &str, data: &str) -> EventMessage {
    EventMessage { name: name.into(), data: Some(data.into()), ..EventMessage::new(Action::Emit) }
}

fn refusal(action: Action, of: Action, name: &str) -> EventMessage {
    EventMessage {
        name: name.into(),
        original_action: of.into(),
        is_error: action == Action::MessageDenied,
        ..EventMessage::new(action)
    }
}

pub(super) async fn subscribe(client: &mut TestClient, names: &[&str]) {
    let names = names.iter().map(|&name| name.into()).collect();
    client.send(EventMessage { names, ..EventMessage::new(Action::Subscribe) }).await;
}

pub(super) fn ack() -> EventMessage {
    EventMessage { is_ack: true, ..EventMessage::new(Action::Subscribe) }
}

#[tokio::test]
async fn an_event_reaches_every_subscriber_but_its_sender() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    for client in [&mut ann, &mut bob] {
        subscribe(client, &["e"]).await;
        client.expect(ack()).await;
    }
    ann.send(emit("e", "1")).await;
    bob.expect(emit("e", "1")).await;
    ann.expect_nothing();
}

#[tokio::test]
async fn broken_json_and_reserved_names_reach_nobody() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    subscribe(&mut bob, &["e", "tickseal/e"]).await;
    bob.expect(ack()).await;
    ann.send(emit("e", "{")).await;
    let data = Some(r#""The data is not valid JSON.""#.into());
    ann.expect(EventMessage { data, ..refusal(Action::InvalidMessageData, Action::Emit, "e") })
        .await;
    ann.send(emit("tickseal/e", "1")).await;
    ann.expect(refusal(Action::MessageDenied, Action::Emit, "tickseal/e")).await;
    bob.expect_nothing();
}

#[tokio::test]
async fn each_name_of_a_batch_is_refused_on_its_own() {
    let server = TestHub::new(limited(Limits { subscriptions: 1, ..Limits::DEFAULT })).await;
    let mut ann = server.log_in("ann").await;
    subscribe(&mut ann, &["", "a", "a", "b"]).await;
    ann.expect(refusal(Action::MessageDenied, Action::Subscribe, "")).await;
    ann.expect(refusal(Action::MultipleSubscriptions, Action::Subscribe, "a")).await;
    ann.expect(refusal(Action::MessageDenied, Action::Subscribe, "b")).await;
    ann.expect(ack()).await;
}
