use std::time::Duration;

use tickseal_store::Record;

use super::harness::{TestClient, TestHub, limited};
use crate::clock::now;
use crate::limits::{MAX_UNSAVED_WRITES, RESYNC_DELAY};
use crate::refusal::Refusal;
use crate::wire::{Message, RecordAction as Action, RecordMessage};
use crate::{Config, Limits, Retention};

pub(super) fn about(action: Action, name: &str) -> RecordMessage {
    RecordMessage { name: name.into(), ..RecordMessage::new(action) }
}

pub(super) fn value(action: Action, name: &str, version: i32, data: &str) -> RecordMessage {
    RecordMessage { version: Some(version), data: Some(data.into()), ..about(action, name) }
}

pub(super) fn acked(message: RecordMessage) -> RecordMessage {
    RecordMessage { is_write_ack: true, correlation_id: "7".into(), ..message }
}

/// A write that creates the record if need be, whatever its version.
pub(super) fn put(name: &str, data: &str) -> RecordMessage {
    acked(value(Action::CreateAndUpdate, name, -1, data))
}

pub(super) fn error(action: Action, request: &RecordMessage) -> RecordMessage {
    RecordMessage { is_error: true, ..request.notice(&request.name, action) }
}

pub(super) async fn save(client: &mut TestClient, name: &str, data: &str) {
    client.send(put(name, data)).await;
    client.expect(acked(about(Action::WriteAcknowledgement, name))).await;
}

async fn expect_refusal(client: &mut TestClient, request: RecordMessage, action: Action) {
    client.send(request.clone()).await;
    client.expect(error(action, &request)).await;
}

async fn expect_value(client: &mut TestClient, name: &str, version: i32, data: &str) {
    client.send(about(Action::Read, name)).await;
    client.expect(value(Action::ReadResponse, name, version, data)).await;
}

pub(super) async fn open(client: &mut TestClient, name: &str, version: i32, data: &str) {
    let request = RecordMessage {
        names: vec![name.into()],
        ..RecordMessage::new(Action::SubscribeCreateAndRead)
    };
    client.send(request.clone()).await;
    client.expect(RecordMessage { is_ack: true, ..request }).await;
    client.expect(value(Action::ReadResponse, name, version, data)).await;
}

#[tokio::test]
async fn the_loser_of_a_race_sees_the_winning_write_before_its_conflict() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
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
    let server = TestHub::new(Config::default()).await;
    let mut ann = server.log_in("ann").await;
    save(&mut ann, "r", "[1]").await;
    let stored = server.store.load_records(&["r".into()]).await.unwrap();
    assert_eq!(stored, [("r".into(), Record { version: 1, data: "[1]".into() })]);
}

#[tokio::test]
async fn a_write_that_cannot_be_applied_changes_nothing() {
    let server = TestHub::new(Config::default()).await;
    let mut ann = server.log_in("ann").await;
    save(&mut ann, "r", r#"{"a":[1]}"#).await;
    let write = |action, data: &str| acked(value(action, "r", 2, data));
    let patch =
        |path: &str, data| RecordMessage { path: Some(path.into()), ..write(Action::Patch, data) };
    for request in [
        write(Action::Update, "{"),
        write(Action::Update, "7"),
        write(Action::Update, &format!("{}{}", "[".repeat(65), "]".repeat(65))),
        patch("a", "nope"),
        patch("", "1"),
        patch("a[x]", "1"),
        patch("a[10001]", "1"),
        patch("a.length", "0"),
        patch("__proto__.x", "1"),
        write(Action::PatchMulti, "[]"),
        write(Action::PatchMulti, r#"[{"path":"b","data":1},{"path":"constructor","data":1}]"#),
    ] {
        expect_refusal(&mut ann, request, Action::InvalidMessageData).await;
    }
    expect_value(&mut ann, "r", 1, r#"{"a":[1]}"#).await;
}

#[tokio::test]
async fn several_patches_are_one_step_and_go_out_as_the_whole_record() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    open(&mut bob, "r", 0, "{}").await;
    let patches = r#"[{"path":"a","data":null},{"path":"b[1]","data":2}]"#;
    ann.send(value(Action::PatchMulti, "r", 1, patches)).await;
    bob.expect(value(Action::Update, "r", 1, r#"{"a":null,"b":[null,2]}"#)).await;
}

#[tokio::test]
async fn a_record_that_nobody_holds_leaves_memory_and_comes_back() {
    let server = TestHub::new(Config::default()).await;
    let residents =
        || server.hub.state.with_broker(|broker, _| broker.topics.records.cache.residents());
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    save(&mut ann, "r", "[1]").await;
    assert_eq!(residents(), (0, 0));
    open(&mut bob, "r", 1, "[1]").await;
    assert_eq!(residents().0, 1);
    drop(bob);
    assert_eq!(residents(), (0, 0));
}

#[tokio::test]
async fn at_a_limit_writes_are_refused_until_room_is_made() {
    let limits = Limits { records: 2, record_bytes: 8, stored_bytes: 14, ..Limits::DEFAULT };
    let stored = Record { version: 1, data: "[1,2,3]".into() };
    let server = TestHub::with_records(limited(limits), &[("a".into(), Some(stored))]).await;
    let mut ann = server.log_in("ann").await;
    expect_refusal(&mut ann, put("a", "[1,2,3,4]"), Action::RecordUpdateError).await;
    expect_refusal(&mut ann, put("b", "[1,2,3]"), Action::RecordUpdateError).await;
    save(&mut ann, "b", "[]").await;
    expect_refusal(&mut ann, put("c", "[]"), Action::RecordUpdateError).await;
    ann.send(about(Action::Delete, "a")).await;
    ann.expect(about(Action::DeleteSuccess, "a")).await;
    save(&mut ann, "c", "[1,2,3]").await;
}

#[tokio::test]
async fn without_its_database_the_hub_acknowledges_nothing() {
    let server = TestHub::new(Config::default()).await;
    let mut ann = server.log_in("ann").await;
    open(&mut ann, "r", 0, "{}").await;
    server.store.close().await;
    for _ in 0..2 {
        expect_refusal(&mut ann, put("r", "[1]"), Action::RecordUpdateError).await;
    }
    expect_refusal(&mut ann, about(Action::Read, "other"), Action::RecordLoadError).await;
}

#[tokio::test]
async fn a_notify_sends_subscribers_what_another_program_wrote() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    save(&mut ann, "r", "[1]").await;
    open(&mut bob, "r", 1, "[1]").await;
    let notify = RecordMessage { names: vec!["r".into()], ..RecordMessage::new(Action::Notify) };
    for (record, change) in [
        (Some(Record { version: 5, data: "[5]".into() }), value(Action::Update, "r", 5, "[5]")),
        (None, about(Action::Deleted, "r")),
    ] {
        server.store.save_records(&[("r".into(), record)], 0).await.unwrap();
        ann.send(notify.clone()).await;
        ann.expect(RecordMessage { is_ack: true, ..RecordMessage::new(Action::Notify) }).await;
        bob.expect(change).await;
    }
}

#[tokio::test]
async fn a_record_kept_off_the_disk_outlives_its_holders_but_not_its_lifetime() {
    let hour = Duration::from_secs(3600);
    let retention =
        Retention { lifetimes: vec![("m/*".into(), hour)], memory_only: vec!["m/*".into()] };
    let server = TestHub::new(Config { retention, ..Config::default() }).await;
    let mut ann = server.log_in("ann").await;
    save(&mut ann, "m/1", "[1]").await;
    save(&mut ann, "disk", "[]").await;
    assert_eq!(server.store.record_usage().await.unwrap().count, 1);
    server.skip(hour / 2);
    open(&mut ann, "m/1", 1, "[1]").await;
    server.skip(hour);
    ann.expect(about(Action::Deleted, "m/1")).await;
}

#[tokio::test]
async fn a_deleted_record_that_was_kept_off_the_disk_leaves_nothing_in_memory() {
    let retention = Retention { memory_only: vec!["m".into()], ..Retention::default() };
    let server = TestHub::new(Config { retention, ..Config::default() }).await;
    let mut ann = server.log_in("ann").await;
    save(&mut ann, "m", "[1]").await;
    ann.send(about(Action::Delete, "m")).await;
    ann.expect(about(Action::DeleteSuccess, "m")).await;
    let state = &server.hub.state;
    assert_eq!(state.with_broker(|broker, _| broker.topics.records.cache.residents()), (0, 0));
}

#[tokio::test]
async fn a_forbidden_change_is_refused_as_such_while_too_many_wait_for_the_disk() {
    let server = TestHub::new(Config::default()).await;
    let ann = server.log_in("ann").await;
    let cases = [("tickseal/r", Refusal::ReservedName), ("r", Refusal::TooManyWrites)];
    // All under one lock, so that no commit comes between.
    server.hub.state.with_broker(|broker, out| {
        let cache = &mut broker.topics.records.cache;
        let others = (0..MAX_UNSAVED_WRITES).map(|number| number.to_string());
        for name in others.chain(cases.map(|(name, _)| name.to_owned())) {
            cache.hold(&name);
            cache.remove_stored(&name, 0, now());
        }
        for (name, _) in cases {
            _ = broker.receive(ann.id(), Ok(about(Action::Delete, name).into()), now(), out);
        }
    });
    for (_, refusal) in cases {
        let Some(Message::Record(answer)) = ann.receive().await else { panic!("no answer") };
        assert_eq!(answer.data().trim_matches('"'), refusal.text());
    }
}

#[tokio::test]
async fn a_client_that_wrote_through_a_conflict_gets_the_record_once_it_is_quiet() {
    let server = TestHub::new(Config::default()).await;
    let (mut ann, mut bob) = (server.log_in("ann").await, server.log_in("bob").await);
    open(&mut ann, "r", 0, "{}").await;
    open(&mut bob, "r", 0, "{}").await;
    ann.send(value(Action::Update, "r", 1, "[1]")).await;
    bob.send(value(Action::Update, "r", 1, "[2]")).await;
    bob.send(value(Action::Update, "r", 2, "[3]")).await;
    // The broadcast and the conflict have made Bob's client drop both of its writes.
    for _ in 0..2 {
        bob.next().await;
    }
    ann.expect(value(Action::Update, "r", 2, "[3]")).await;
    server.skip(RESYNC_DELAY);
    bob.expect(value(Action::Update, "r", 2, "[3]")).await;
    server.skip(RESYNC_DELAY * 10);
    bob.expect_nothing();
    ann.expect_nothing();
}
