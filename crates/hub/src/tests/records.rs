use tickseal_store::Record;

use super::peer::{Bench, Peer};
use crate::Config;
use crate::wire::{RecordAction as Action, RecordMessage};

pub(super) fn about(action: Action, name: &str) -> RecordMessage {
    RecordMessage { name: name.into(), ..RecordMessage::new(action) }
}

pub(super) fn value(action: Action, name: &str, version: i32, data: &str) -> RecordMessage {
    RecordMessage { version: Some(version), data: Some(data.into()), ..about(action, name) }
}

pub(super) fn acked(message: RecordMessage) -> RecordMessage {
    RecordMessage { is_write_ack: true, correlation_id: "7".into(), ..message }
}

pub(super) async fn open(peer: &mut Peer, name: &str, version: i32, data: &str) {
    let request = RecordMessage {
        names: vec![name.into()],
        ..RecordMessage::new(Action::SubscribeCreateAndRead)
    };
    peer.send(request.clone()).await;
    peer.expect(RecordMessage { is_ack: true, ..request }).await;
    peer.expect(value(Action::ReadResponse, name, version, data)).await;
}

#[tokio::test]
async fn the_loser_of_a_race_sees_the_winning_write_before_its_conflict() {
    let bench = Bench::new(Config::default()).await;
    let (mut ann, mut bob) = (bench.log_in("ann").await, bench.log_in("bob").await);
    open(&mut ann, "r", 0, "{}").await;
    open(&mut bob, "r", 0, "{}").await;
    ann.send(value(Action::Update, "r", 1, "[1]")).await;
    bob.send(value(Action::Update, "r", 1, "[2]")).await;
    bob.expect(value(Action::Update, "r", 1, "[1]")).await;
    let conflict = value(Action::VersionExists, "r", 1, "[1]");
    bob.expect(RecordMessage { original_action: Action::Update.into(), ..conflict }).await;
    ann.expect_nothing();
}

#[tokio::test]
async fn a_write_is_in_the_database_when_it_is_acknowledged() {
    let bench = Bench::new(Config::default()).await;
    let mut ann = bench.log_in("ann").await;
    ann.send(acked(value(Action::CreateAndUpdate, "r", -1, "[1]"))).await;
    ann.expect(acked(about(Action::WriteAcknowledgement, "r"))).await;
    let stored = bench.store.load_records(&["r".into()]).await.unwrap();
    assert_eq!(stored, [("r".into(), Record { version: 1, data: "[1]".into() })]);
}
