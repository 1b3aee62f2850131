//! Hands what comes from the cluster to the topics.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use prost::Message as _;
use tickseal_cluster::{Event, Events, NodeId};

use super::{Body, EVENT, LOGINS, Letter, NoteKind, RECORD, RPCS, USERS};
use crate::hub::{Shared, now};
use crate::limits::LETTERS_PER_TURN;
use crate::listening::Pattern;
use crate::outbox::Post;
use crate::topics::Topics;

enum Arrival {
    /// With the patterns that it names, which are compiled before the broker is locked.
    Letter {
        from: NodeId,
        channel: String,
        body: Body,
        patterns: Vec<(String, Pattern)>,
    },
    Other(Event),
}

/// Whatever has arrived meanwhile shares one turn at the lock, and one write to each socket.
pub(crate) async fn keep_receiving(shared: Arc<Shared>, mut events: Events) {
    while let Some(first) = shared.stop.run_until_cancelled(events.next()).await {
        let ready = std::iter::once(first).chain(std::iter::from_fn(|| events.ready()));
        let arrivals: Vec<_> = ready.take(LETTERS_PER_TURN).filter_map(Arrival::of).collect();
        shared.with_broker(|broker, post| {
            let now = now();
            arrivals.into_iter().for_each(|arrival| arrival.hand_to(&mut broker.topics, now, post));
        });
    }
}

impl Arrival {
    fn of(event: Event) -> Option<Self> {
        match event {
            Event::Published { from, channel, payload } => Self::letter(from, channel, payload),
            Event::Sent { from, payload } => Self::letter(from, String::new(), payload),
            other => Some(Self::Other(other)),
        }
    }

    fn letter(from: NodeId, channel: String, payload: Bytes) -> Option<Self> {
        let body = Letter::decode(payload).ok()?.body?;
        let compile = |text: &String| Some((text.clone(), Pattern::compile(text).ok()?));
        let patterns = match &body {
            Body::Listening(note) if note.kind() == NoteKind::Listening => {
                note.names.iter().filter_map(compile).collect()
            }
            _ => Vec::new(),
        };
        Some(Self::Letter { from, channel, body, patterns })
    }

    fn hand_to(self, topics: &mut Topics, now: Instant, post: &mut Post) {
        let Topics { events, records, rpc, presence, .. } = topics;
        match self {
            Self::Letter { from, channel, body, patterns } => match body {
                Body::Event(event) => events.deliver(name(&channel, EVENT), event, post),
                Body::Record(news) => records.hear(name(&channel, RECORD), news, post),
                Body::Joined(user) => presence.hear(from, &user, true, post),
                Body::Left(user) => presence.hear(from, &user, false, post),
                Body::Rpc(message) => rpc.hear(from, message, now, post),
                Body::Listening(note) => {
                    let audience = if note.is_of_records {
                        &mut records.audience
                    } else {
                        &mut events.audience
                    };
                    audience.hear(from, note, patterns, now, post);
                }
            },
            Self::Other(Event::Found { token, list, listing }) => match list.as_str() {
                USERS | LOGINS => presence.found(token, listing, post),
                RPCS => rpc.found(token, &listing, now, post),
                _ => {
                    events.audience.found(token, &list, &listing, now, post);
                    records.audience.found(token, &list, &listing, now, post);
                }
            },
            Self::Other(change) => {
                events.audience.adapt(&change, now, post);
                records.audience.adapt(&change, now, post);
                presence.adapt(&change, post);
                // A node that was cut off or has died may have committed without publishing.
                if change != Event::Down {
                    records.reload_all();
                }
            }
        }
    }
}

fn name<'a>(channel: &'a str, kind: &str) -> &'a str {
    channel.strip_prefix(kind).unwrap_or_default()
}
