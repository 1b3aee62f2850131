//! Feeds any bytes to each parser, and any messages to a broker. The property tests and the fuzzer
//! both come in here. A panic is a bug.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tickseal_websocket::FrameReader;

use crate::broker::Broker;
use crate::cache::Retention;
use crate::client::{ClientId, User};
use crate::cluster::ClusterLink;
use crate::config::Config;
use crate::document::patch;
use crate::document::path::Path;
use crate::inbox::Inbox;
use crate::limits::Limits;
use crate::listening::Pattern;
use crate::memory::Memory;
use crate::next::Next;
use crate::outbox::{Outbox, Outgoing};
use crate::permissions::Permissions;
use crate::records::commit::WriteBehind;
use crate::refusal::Refusal;
use crate::rpc::Requestor;
use crate::topics::Topics;
use crate::wire::{Message, RecordAction, RecordMessage, WireError};
use crate::{Users, http, json};

/// The first byte picks the parser. Where that takes several inputs, NUL or 0xFE parts them.
/// No text has 0xFE in it, and nor has the version -1, which is made of 0xFF.
pub fn any_bytes(bytes: &[u8]) {
    let Some((choice, bytes)) = bytes.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    let (first, second) = text.split_once('\0').unwrap_or((&text, r#"{"a":[1,"b",{"c":null}]}"#));
    match choice % 8 {
        0 => {
            let mut frames = FrameReader::new(bytes, 256);
            while let Ok(Some(_)) = frames.pop() {}
        }
        1 => {
            if let Ok(path) = Path::parse(first)
                && let Ok(patched) = patch::apply(second, &[(path, Some("7"))])
                && json::is_valid(second)
            {
                assert!(json::is_valid(&patched), "{patched}");
            }
        }
        2 => _ = Pattern::compile(first).map(|pattern| pattern.matches(second)),
        3 => {
            if let Ok(permissions) = with_write_rule(first) {
                let write = RecordMessage {
                    name: "r/x".into(),
                    version: Some(-1),
                    data: Some(second.into()),
                    ..RecordMessage::new(RecordAction::CreateAndUpdate)
                };
                any_messages(Some(permissions), [(0, Ok(write.into()))]);
            }
        }
        4 => _ = (Permissions::parse(&text), Users::parse(&text, None)),
        5 => any_messages(None, http::item::to_message(&text, 0).map(|message| (0, Ok(message)))),
        _ => {
            let parts = bytes.split(|byte| *byte == 0xFE).filter_map(<[u8]>::split_first);
            let messages = parts.map(|(step, part)| (*step, Message::decode(part.to_vec().into())));
            any_messages(None, messages);
        }
    }
}

/// Permissions that allow all there is to do with records, but for this rule on `r/$id`.
pub(crate) fn with_write_rule(rule: &str) -> Result<Permissions, crate::ConfigError> {
    let file = serde_json::json!({
        "record": { "*": { "create": true, "read": true, "write": true }, "r/$id": { "write": rule } },
        "event": { "*": {} }, "rpc": { "*": {} }, "presence": { "*": {} },
    });
    Permissions::parse(&file.to_string())
}

/// Each step picks one of three clients, a pause, and the fate of a commit. When all have left,
/// nothing may be left in memory.
pub(crate) fn any_messages(
    permissions: Option<Permissions>,
    messages: impl IntoIterator<Item = (u8, Result<Message, WireError>)>,
) {
    let limits = Limits { subscriptions: 2, records: 3, record_bytes: 256, ..Limits::DEFAULT };
    let lifetimes = vec![("m*".into(), Duration::from_secs(2))];
    let retention = Retention { lifetimes, memory_only: vec!["m*".into()] };
    let config =
        Config { limits, permissions, retention, requestor: Requestor::Name, ..Config::default() };
    let topics = Topics::new(&config, Box::<WriteBehind>::default(), &ClusterLink::default());
    let mut broker = Broker::new(topics, limits);
    let (mut now, out) = (Instant::now(), &mut Outgoing::default());
    let memory = Memory::new(limits);
    let clients = ["ann", "bob", "bob"].map(|user| {
        let account = memory.account(Ipv4Addr::LOCALHOST.into());
        let outbox = Outbox::new(Arc::new(Inbox::new(&account, usize::MAX)), account, usize::MAX);
        let id = broker.connect(&outbox, Ipv4Addr::LOCALHOST.into(), now);
        let client = broker.admit(id, User::unverified(user)).expect("it has just connected");
        broker.topics.presence.join(&client, out);
        id
    });
    let commit = |broker: &mut Broker, saved, out: &mut Outgoing| {
        let Topics { commit, records, .. } = &mut broker.topics;
        let transaction = commit.downcast::<WriteBehind>().begin(&mut records.cache);
        transaction.finish(&mut records.cache, saved, out);
    };

    for (step, message) in messages {
        let id = clients[usize::from(step) % clients.len()];
        let next = broker.receive(id, message, now, out);
        run(&mut broker, id, next, now, out);
        now += Duration::from_millis(u64::from(step / 32) * 100);
        broker.handle_timeout(now, out);
        if step % 5 < 3 {
            commit(&mut broker, step % 5 != 0, out);
        }
    }
    clients.into_iter().for_each(|id| _ = broker.disconnect(id, now, out));
    commit(&mut broker, true, out);
    broker.handle_timeout(now + Duration::from_secs(60), out);
    assert_eq!(broker.topics.records.cache.residents(), (0, 0));
    drop(std::mem::take(out));
    assert_eq!(memory.used(), [0; 6]);
}

/// Does what a connection does, with a database that is always empty.
fn run(broker: &mut Broker, id: ClientId, mut next: Next, now: Instant, out: &mut Outgoing) {
    loop {
        let cache = &mut broker.topics.records.cache;
        let loaded = match next {
            Next::Nothing | Next::LogIn(_) | Next::Provide(..) => return,
            Next::AckAfterFlush(_) | Next::Ack(_) | Next::Flush => {
                unreachable!("there is no cluster")
            }
            // The connection would wait for a commit, or for its readers.
            Next::Wait(_) | Next::WaitForReaders => Err(Refusal::NotLoaded),
            Next::Listen(request) => {
                let pattern = Pattern::compile(request.pattern());
                let registry = broker.topics.registry(request.topic);
                let mut scan = registry.listen(request, pattern, out);
                while let Some(rest) = scan {
                    scan = registry.scan(rest, now, out);
                }
                return;
            }
            Next::Load(load) => {
                load.names.iter().try_for_each(|name| cache.fill(name, None, load.epoch))
            }
            Next::Continue => Ok(()),
        };
        next = broker.topics.resume(id, loaded, now, out);
    }
}
