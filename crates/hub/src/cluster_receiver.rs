//! The task that hands what comes from the cluster to the topics.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use tickseal_cluster::{Event, Events, NodeId};

use crate::clock::now;
use crate::cluster::{EVENT, LOGINS, ListenUpdateKind, NodeMessage, RECORD, RPCS, USERS};
use crate::limits::NODE_MESSAGES_PER_TURN;
use crate::listening::Pattern;
use crate::outbox::Outgoing;
use crate::records::commit::WriteThrough;
use crate::state::HubState;
use crate::topics::Topics;

enum Received {
    /// With the patterns that it names, which are compiled before the broker is locked.
    Message {
        from: NodeId,
        channel: String,
        message: NodeMessage,
        patterns: Vec<(String, Pattern)>,
    },
    Other(Event),
}

/// All that has arrived meanwhile shares one turn at the lock, and one write to each socket.
pub(crate) async fn keep_receiving(hub: Arc<HubState>, mut events: Events) {
    loop {
        let first = events.next().await;
        let ready = std::iter::once(first).chain(std::iter::from_fn(|| events.ready()));
        let all: Vec<_> = ready.take(NODE_MESSAGES_PER_TURN).filter_map(Received::decode).collect();
        hub.with_broker(|broker, out| {
            let now = now();
            all.into_iter().for_each(|received| received.dispatch(&mut broker.topics, now, out));
        });
    }
}

impl Received {
    fn decode(event: Event) -> Option<Self> {
        match event {
            Event::Published { from, channel, payload } => Self::message(from, channel, payload),
            Event::Sent { from, payload } => Self::message(from, String::new(), payload),
            other => Some(Self::Other(other)),
        }
    }

    fn message(from: NodeId, channel: String, payload: Bytes) -> Option<Self> {
        let message = NodeMessage::from_bytes(payload)?;
        let compile = |text: &String| Some((text.clone(), Pattern::compile(text).ok()?));
        let patterns = match &message {
            NodeMessage::Listening(update) if update.kind() == ListenUpdateKind::Listening => {
                update.names.iter().filter_map(compile).collect()
            }
            _ => Vec::new(),
        };
        Some(Self::Message { from, channel, message, patterns })
    }

    fn dispatch(self, topics: &mut Topics, now: Instant, out: &mut Outgoing) {
        let Topics { commit, events, records, rpc, presence, .. } = topics;
        let commit: &mut WriteThrough = commit.downcast();
        match self {
            Self::Message { from, channel, message, patterns } => match message {
                NodeMessage::Event(event) => events.deliver(name(&channel, EVENT), event, out),
                NodeMessage::Record(update) => {
                    commit.receive_update(records, name(&channel, RECORD), update, out);
                }
                NodeMessage::Joined(user) => presence.receive_update(from, &user, true, out),
                NodeMessage::Left(user) => presence.receive_update(from, &user, false, out),
                NodeMessage::Rpc(message) => rpc.receive_from_node(from, message, now, out),
                NodeMessage::Listening(update) => {
                    let registry = match update.is_of_records {
                        true => &mut records.registry,
                        false => &mut events.registry,
                    };
                    registry.receive_update(from, update, patterns, now, out);
                }
            },
            Self::Other(Event::Found { token, list, listing }) => match list.as_str() {
                USERS | LOGINS => presence.receive_listing(token, listing, out),
                RPCS => rpc.receive_listing(token, &listing, now, out),
                _ => {
                    events.registry.receive_listing(token, &list, &listing, now, out);
                    records.registry.receive_listing(token, &list, &listing, now, out);
                }
            },
            Self::Other(change) => {
                events.registry.handle_cluster_change(&change, now, out);
                records.registry.handle_cluster_change(&change, now, out);
                presence.handle_cluster_change(&change, out);
                // A node that was cut off or has died may have committed without publishing.
                if change != Event::Down {
                    commit.reload_all(&records.cache);
                }
            }
        }
    }
}

fn name<'a>(channel: &'a str, kind: &str) -> &'a str {
    channel.strip_prefix(kind).unwrap_or_default()
}
