//! Feeds any bytes to each parser, and any messages to a broker. The property tests and the fuzzer
//! both come in here. A panic is a bug.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tickseal_websocket::FrameReader;

use crate::broker::{Broker, Next};
use crate::client::{ClientId, User};
use crate::config::Requestor;
use crate::inbox::Inbox;
use crate::limits::Limits;
use crate::listening::Pattern;
use crate::memory::Memory;
use crate::outbox::{Outbox, Post};
use crate::permissions::Permissions;
use crate::records::patch;
use crate::records::path::Path;
use crate::records::{Retention, Unavailable};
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
    let topics = Topics::new(limits, permissions.map(Arc::new), retention, Requestor::Name, None);
    let mut broker = Broker::new(topics, limits);
    let (mut now, post) = (Instant::now(), &mut Post::default());
    let memory = Memory::new(limits);
    let clients = ["ann", "bob", "bob"].map(|user| {
        let account = memory.account(Ipv4Addr::LOCALHOST.into());
        let outbox = Outbox::new(Arc::new(Inbox::new(&account, usize::MAX)), account, usize::MAX);
        let id = broker.connect(&outbox, Ipv4Addr::LOCALHOST.into(), now);
        let client = broker.admit(id, User::unverified(user)).expect("it has just connected");
        broker.topics.presence.join(&client, post);
        id
    });
    let commit = |broker: &mut Broker, saved, post: &mut Post| {
        let commit = broker.topics.records.begin_commit();
        broker.topics.records.finish_commit(commit, saved, post);
    };

    for (step, message) in messages {
        let id = clients[usize::from(step) % clients.len()];
        let next = broker.receive(id, message, now, post);
        follow(&mut broker, id, next, now, post);
        now += Duration::from_millis(u64::from(step / 32) * 100);
        broker.handle_timeout(now, post);
        if step % 5 < 3 {
            commit(&mut broker, step % 5 != 0, post);
        }
    }
    clients.into_iter().for_each(|id| _ = broker.disconnect(id, now, post));
    commit(&mut broker, true, post);
    broker.handle_timeout(now + Duration::from_secs(60), post);
    assert_eq!(broker.topics.records.cache.residents(), (0, 0));
    drop(std::mem::take(post));
    assert_eq!(memory.used(), [0; 6]);
}

/// Does what a connection does, with a database that is always empty.
fn follow(broker: &mut Broker, id: ClientId, mut next: Next, now: Instant, post: &mut Post) {
    loop {
        let cache = &mut broker.topics.records.cache;
        let loaded = match next {
            Next::Nothing | Next::LogIn(_) | Next::Provide(..) => return,
            Next::Confirm(_) | Next::Acknowledge(_) | Next::Pace => {
                unreachable!("there is no cluster")
            }
            // The connection would wait for a commit, or for its readers.
            Next::Wait(_) | Next::WaitForReaders => Err(Unavailable::NOT_LOADED),
            Next::Listen(request) => {
                let pattern = Pattern::compile(request.pattern());
                let audience = broker.topics.audience(request.topic);
                let mut scan = audience.listen(request, pattern, post);
                while let Some(rest) = scan {
                    scan = audience.scan(rest, now, post);
                }
                return;
            }
            Next::Load(load) => {
                load.names.iter().try_for_each(|name| cache.fill(name, None, load.epoch))
            }
            Next::Continue => Ok(()),
        };
        next = broker.topics.resume(id, loaded, now, post);
    }
}
