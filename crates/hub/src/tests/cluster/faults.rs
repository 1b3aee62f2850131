//! Two nodes under a load of writes, while a node, the bus or the database fails.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use tickseal_cluster::MemoryBus;

use super::load::Load;
use super::matchbox_peer::MatchboxPeer;
use super::table::{Health, MemoryTable};
use super::{Node, until};
use crate::tests::events::{ack, emit, subscribe};
use crate::tests::harness::TestClient;
use crate::tests::records::{about, error, open, put, value};
use crate::tests::rpc_caller::RpcCaller;
use crate::wire::{
    Message, Named, PresenceAction, PresenceMessage, RecordAction, RecordMessage, RpcAction,
    RpcMessage,
};

/// On node `a`, ann watches bob, who is on `b` and provides the RPC `ping` and the record `feed`.
/// Ann listens for `feed` too. Each node has a matchbox peer in one room.
struct Scene {
    bus: MemoryBus,
    table: MemoryTable,
    a: Node,
    b: Node,
    seen: Arc<Mutex<Seen>>,
    peers: [MatchboxPeer; 2],
    load: Load,
}

/// What ann and bob have been told.
#[derive(Default)]
struct Seen {
    presence: Vec<String>,
    providers: BTreeSet<&'static str>,
    feed_has_provider: bool,
}

impl Scene {
    async fn start() -> Self {
        let (bus, table) = (MemoryBus::default(), MemoryTable::default());
        let (a, b) = (Node::start(&bus, &table).await, Node::start(&bus, &table).await);
        let (mut ann, mut bob) = (a.log_in("ann").await, b.log_in("bob").await);
        let seen = Arc::<Mutex<Seen>>::default();

        let provide = RpcMessage::new(RpcAction::Provide);
        bob.send(RpcMessage { names: vec!["ping".into()], ..provide }).await;
        bob.send(about(RecordAction::Listen, "^feed$")).await;
        b.supervisor.spawn("bob", act(bob, "bob", seen.clone()));
        open(&mut ann, "feed", 0, "{}").await;
        ann.expect(about(RecordAction::SubscriptionHasProvider, "feed")).await;
        seen.lock().feed_has_provider = true;
        ann.send(about(RecordAction::Listen, "^feed$")).await;
        ann.send(PresenceAction::SubscribeAll).await;
        a.supervisor.spawn("ann", act(ann, "ann", seen.clone()));

        let mut peers = [MatchboxPeer::join(&a).await, MatchboxPeer::join(&b).await];
        assert_eq!(peers[0].next().await, json!({ "NewPeer": peers[1].id }));
        let load = Load::start([&a, &b]).await;
        load.flowing(&[&a, &b]).await;
        let scene = Self { bus, table, a, b, seen, peers, load };
        assert_eq!(scene.ping().await.unwrap(), r#""pong""#);
        assert_eq!(scene.seen.lock().providers, ["bob"].into());
        scene
    }

    async fn ping(&self) -> Result<String, String> {
        RpcCaller::log_in(&self.a.hub, "ann").await.request("ping", "{}").await
    }

    /// The answer on `a` to whether bob is logged in.
    async fn query_bob(&self) -> PresenceMessage {
        let mut ann = self.a.log_in("ann").await;
        ann.send(about_user(PresenceAction::Query, "bob")).await;
        let Some(Message::Presence(answer)) = ann.next().await else { panic!("no answer") };
        answer
    }

    fn has_seen(&self, presence: &str) -> bool {
        self.seen.lock().presence.iter().any(|seen| seen == presence)
    }

    async fn until_seen(&self, presence: &str) {
        until(presence, || self.has_seen(presence)).await;
    }

    async fn until_ann_provides(&self) {
        until("ann to take over", || self.seen.lock().providers.contains("ann")).await;
    }

    async fn until_one_provides(&self) {
        let is_settled = |seen: &Seen| seen.providers.len() == 1 && seen.feed_has_provider;
        until("one provider", || is_settled(&self.seen.lock())).await;
    }

    async fn until_both_refuse_writes(&self) {
        let refuses = |node| !self.load.refusals(node).is_empty();
        until("refusals", || refuses(&self.a) && refuses(&self.b)).await;
    }
}

fn about_user(action: PresenceAction, user: &str) -> PresenceMessage {
    PresenceMessage { names: vec![user.into()], ..PresenceMessage::new(action) }
}

/// Does what deepstream's client does for a user who accepts every offer and every RPC.
async fn act(mut client: TestClient, user: &'static str, seen: Arc<Mutex<Seen>>) {
    while let Some(message) = client.receive().await {
        match message {
            Message::Rpc(request) if request.action() == RpcAction::Request => {
                client.send(request.reply("ping", RpcAction::Accept)).await;
                let response = request.reply("ping", RpcAction::Response);
                client.send(RpcMessage { data: Some(r#""pong""#.into()), ..response }).await;
            }
            Message::Record(mut notice) => match notice.action() {
                RecordAction::SubscriptionForPatternFound => {
                    seen.lock().providers.insert(user);
                    notice.set_action(RecordAction::ListenAccept);
                    client.send(notice).await;
                }
                RecordAction::SubscriptionForPatternRemoved => {
                    seen.lock().providers.remove(user);
                }
                RecordAction::SubscriptionHasProvider => seen.lock().feed_has_provider = true,
                RecordAction::SubscriptionHasNoProvider => seen.lock().feed_has_provider = false,
                _ => {}
            },
            Message::Presence(update) if !update.is_ack => {
                let has_come = update.action() == PresenceAction::PresenceJoinAll;
                let verb = if has_come { "came" } else { "went" };
                seen.lock().presence.push(format!("{} {verb}", update.name));
            }
            _ => {}
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_write_is_lost_with_a_killed_node_and_its_users_are_gone() {
    let mut scene = Scene::start().await;
    let mut watcher = scene.a.log_in("watcher").await;
    open(&mut watcher, "unpublished", 0, "{}").await;
    scene.bus.kill(scene.b.id);
    // As if the node had died between a commit and publishing it.
    scene.table.overwrite("unpublished", 1, "[1]");

    scene.until_seen("bob went").await;
    assert_eq!(scene.query_bob().await.data(), r#"{"bob":false}"#);
    watcher.expect(value(RecordAction::Update, "unpublished", 1, "[1]")).await;
    assert_eq!(scene.ping().await.unwrap_err(), r#""NoRpcProvider""#);
    assert_eq!(scene.peers[0].next().await, json!({ "PeerLeft": scene.peers[1].id }));
    scene.until_ann_provides().await;
    scene.load.flowing(&[&scene.a]).await;
    scene.load.check(&[&scene.a]).await;
    assert_eq!(scene.load.refusals(&scene.a), []);
}

#[tokio::test(start_paused = true)]
async fn a_node_that_was_paused_past_its_lease_is_taken_back() {
    let mut scene = Scene::start().await;
    let mut watcher = scene.b.log_in("watcher").await;
    let watch = about_user(PresenceAction::Subscribe, "cy");
    watcher.send(watch.clone()).await;
    watcher.expect(watch.ack()).await;
    scene.bus.pause(scene.b.id);
    scene.until_seen("bob went").await;
    scene.until_ann_provides().await;
    let _cy = scene.a.log_in("cy").await;
    scene.load.flowing(&[&scene.a]).await;

    scene.bus.resume(scene.b.id);
    scene.until_seen("bob came").await;
    let join = PresenceMessage::new(PresenceAction::PresenceJoin);
    watcher.expect(PresenceMessage { name: "cy".into(), ..join }).await;
    scene.until_one_provides().await;
    assert_eq!(scene.ping().await.unwrap(), r#""pong""#);
    for (own, other) in [(0, 1), (1, 0)] {
        assert_eq!(scene.peers[own].next().await, json!({ "PeerLeft": scene.peers[other].id }));
    }
    scene.load.flowing(&[&scene.a, &scene.b]).await;
    scene.load.check(&[&scene.a, &scene.b]).await;
}

#[tokio::test(start_paused = true)]
async fn writes_are_refused_while_the_bus_is_down_and_an_empty_bus_is_filled_again() {
    let mut scene = Scene::start().await;
    let (cy, mut watcher) = (scene.b.log_in("cy").await, scene.a.log_in("watcher").await);
    let mut ann = scene.a.log_in("ann").await;
    open(&mut ann, "own", 0, "{}").await;
    open(&mut watcher, "missed", 0, "{}").await;
    subscribe(&mut watcher, &["near"]).await;
    watcher.expect(ack()).await;

    scene.bus.stop();
    scene.until_both_refuse_writes().await;
    let text = r#""The server cannot reach its other nodes at the moment.""#;
    assert_eq!(scene.load.refusals(&scene.a)[0], (RecordAction::RecordUpdateError, text.into()));
    assert_eq!(scene.query_bob().await.action(), PresenceAction::MessageDenied);
    ann.send(emit("near", "1")).await;
    watcher.expect(emit("near", "1")).await;
    // The client shows its write at once, so it is sent the record to take the write back.
    let patch = value(RecordAction::Patch, "own", 1, "true");
    let patch = RecordMessage { path: Some("refused".into()), ..patch };
    ann.send(patch.clone()).await;
    ann.expect(error(RecordAction::RecordUpdateError, &patch)).await;
    ann.expect(value(RecordAction::Update, "own", 0, "{}")).await;
    scene.table.overwrite("missed", 1, "[1]");
    drop(cy);
    let _di = scene.b.log_in("di").await;

    scene.bus.start();
    watcher.expect(value(RecordAction::Update, "missed", 1, "[1]")).await;
    scene.until_seen("cy went").await;
    scene.until_seen("di came").await;
    scene.load.flowing(&[&scene.a, &scene.b]).await;
    assert_eq!(scene.ping().await.unwrap(), r#""pong""#);
    scene.until_one_provides().await;
    let late = MatchboxPeer::join(&scene.a).await;
    for peer in &mut scene.peers {
        assert_eq!(peer.next().await, json!({ "NewPeer": late.id }));
    }
    assert!(!scene.has_seen("bob went"));

    scene.bus.kill(scene.b.id);
    scene.until_seen("bob went").await;
    scene.load.check(&[&scene.a]).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_whose_link_was_cut_for_less_than_a_lease_catches_up_and_keeps_its_users() {
    let mut scene = Scene::start().await;
    scene.bus.cut(scene.b.id);
    scene.load.flowing(&[&scene.a]).await;
    assert!(!scene.load.refusals(&scene.b).is_empty());

    scene.bus.restore(scene.b.id);
    scene.load.flowing(&[&scene.a, &scene.b]).await;
    assert_eq!(scene.ping().await.unwrap(), r#""pong""#);
    assert!(!scene.has_seen("bob went"));
    assert_eq!(scene.seen.lock().providers, ["bob"].into());
    scene.load.check(&[&scene.a, &scene.b]).await;
}

#[tokio::test(start_paused = true)]
async fn writes_are_refused_while_the_database_is_down_and_the_rest_goes_on() {
    let mut scene = Scene::start().await;
    scene.table.set_health(Health::Down);
    scene.until_both_refuse_writes().await;
    let refusal = (RecordAction::RecordUpdateError, r#""The change could not be saved.""#.into());
    assert_eq!(scene.load.refusals(&scene.a)[0], refusal);
    assert!(scene.a.hub.stats().is_storage_failing);
    assert_eq!(scene.ping().await.unwrap(), r#""pong""#);

    scene.table.set_health(Health::Up);
    scene.load.flowing(&[&scene.a, &scene.b]).await;
    assert!(!scene.a.hub.stats().is_storage_failing);
    scene.load.check(&[&scene.a, &scene.b]).await;
}

#[tokio::test(start_paused = true)]
async fn a_commit_whose_answer_was_lost_still_reaches_the_subscribers_of_every_node() {
    let (bus, table) = (MemoryBus::default(), MemoryTable::default());
    let (a, b) = (Node::start(&bus, &table).await, Node::start(&bus, &table).await);
    let mut subscribers = [a.log_in("ann").await, b.log_in("bob").await];
    for subscriber in &mut subscribers {
        open(subscriber, "r", 0, "{}").await;
    }
    let mut writer = a.log_in("cy").await;
    table.set_health(Health::LosesNextAnswer);
    writer.send(put("r", "[1]")).await;
    writer.expect(error(RecordAction::RecordUpdateError, &put("r", "[1]"))).await;
    for subscriber in &subscribers {
        subscriber.expect(value(RecordAction::Update, "r", 1, "[1]")).await;
    }
}
