use super::harness::{TestClient, TestHub};
use super::records::{about, error, open, put, save, value};
use crate::fuzzing::with_write_rule;
use crate::wire::{Message, RecordAction as Action, RecordMessage};
use crate::{Config, Permissions};

async fn server(permissions: Permissions) -> (TestHub, TestClient) {
    let server = TestHub::new(Config { permissions: Some(permissions), ..Config::default() }).await;
    let ann = server.log_in("ann").await;
    (server, ann)
}

fn records(rules: &str) -> Permissions {
    let others = "event: {'*': {}}\nrpc: {'*': {}}\npresence: {'*': {}}";
    Permissions::parse(&format!("record: {{{rules}}}\n{others}")).unwrap()
}

async fn answer(client: &mut TestClient, request: RecordMessage) -> Action {
    client.send(request).await;
    let Some(Message::Record(reply)) = client.next().await else { panic!("no answer") };
    reply.action()
}

#[tokio::test]
async fn a_rule_allows_only_when_it_is_truthy() {
    use Action::{
        MessageDenied as Denied, MessagePermissionError as Failed, WriteAcknowledgement as Done,
    };
    for (rule, expected) in [
        ("user.id === 'ann' && $id === 'x' && name === 'r/x'", Done),
        ("user.isAuthenticated", Denied),
        ("data.absent", Denied),
        ("data.absent.deeper", Failed),
        ("data.constructor", Denied),
        ("oldData === null && data.n + 1 > 2 && now > 1.7e12;", Done),
        ("action === 'UPDATE' && action === 18 && action !== 'PATCH'", Done),
        ("_('shop/' + _('index').current).stock >= data.n", Done),
        ("_('absent') !== null", Denied),
        ("_(data.n)", Failed),
    ] {
        let (_bench, mut ann) = server(with_write_rule(rule).unwrap()).await;
        save(&mut ann, "index", r#"{"current":"a"}"#).await;
        save(&mut ann, "shop/a", r#"{"stock":2}"#).await;
        assert_eq!(answer(&mut ann, put("r/x", r#"{"n":2}"#)).await, expected, "{rule}");
    }
}

#[tokio::test]
async fn every_form_of_write_is_judged_by_the_record_that_it_would_leave() {
    let (_bench, mut ann) = server(with_write_rule("data.owner === user.id").unwrap()).await;
    save(&mut ann, "r/x", r#"{"owner":"ann"}"#).await;
    let write = |action: Action, path: &str, data| RecordMessage {
        action: action.into(),
        path: Some(path.into()),
        ..put("r/x", data)
    };
    for request in [
        write(Action::Patch, "owner", r#""bob""#),
        write(Action::Erase, "owner", "0"),
        write(Action::CreateAndPatch, "owner", r#"{"owner":"ann"}"#),
        write(Action::PatchMulti, "", r#"[{"path":"owner","data":1}]"#),
        write(Action::Update, "", r#"{"owner":"ann","\u006fwner":"bob"}"#),
    ] {
        assert_eq!(answer(&mut ann, request).await, Action::MessageDenied);
    }
    assert_eq!(
        answer(&mut ann, write(Action::Patch, "n", "1")).await,
        Action::WriteAcknowledgement
    );
}

#[tokio::test]
async fn the_longest_pattern_with_the_rule_decides_for_each_name_of_a_batch() {
    let rules = "'*': {create: true, read: true}, 'a/*': {read: false}, 'a/open/*': {read: true}, \
                 'a/longer/*': {create: true}";
    let (_bench, mut ann) = server(records(rules)).await;
    let batch = |names: &[&str]| RecordMessage {
        names: names.iter().map(|&name| name.into()).collect(),
        ..RecordMessage::new(Action::SubscribeCreateAndRead)
    };
    ann.send(batch(&["a/longer/1", "a/open/1", "a/2"])).await;
    for name in ["a/longer/1", "a/2"] {
        ann.expect(error(Action::MessageDenied, &about(Action::SubscribeCreateAndRead, name)))
            .await;
    }
    ann.expect(RecordMessage { is_ack: true, ..batch(&["a/open/1"]) }).await;
    ann.expect(value(Action::ReadResponse, "a/open/1", 0, "{}")).await;
    open(&mut ann, "b", 0, "{}").await;
    assert_eq!(answer(&mut ann, about(Action::Delete, "b")).await, Action::MessageDenied);
}

#[tokio::test]
async fn a_conflict_does_not_show_a_record_to_one_who_may_only_write_it() {
    let (_bench, mut ann) = server(records("'*': {create: true, write: true, read: false}")).await;
    save(&mut ann, "r", r#"["secret"]"#).await;
    assert_eq!(answer(&mut ann, value(Action::Update, "r", 1, "[]")).await, Action::MessageDenied);
}

#[tokio::test]
async fn no_rule_opens_the_servers_own_names() {
    let (_bench, mut ann) = server(records("'*': {create: true, write: true, delete: true}")).await;
    for request in [put("tickseal/r", "{}"), about(Action::Delete, "tickseal/r")] {
        assert_eq!(answer(&mut ann, request).await, Action::MessageDenied);
    }
}
