//! The one connection to Redis: batches and heartbeats go out, and messages come in.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Buf, Bytes};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, PushInfo, PushKind, RedisError, Value};
use tokio::time::{sleep, timeout_at};

use crate::cluster::{Batch, Shared};
use crate::directory::{self, ANSWERS};
use crate::limits::{HEARTBEAT, LEASE, NAMES_AT_ONCE, RETRY_DELAY, TIMEOUT};
use crate::members::Beat;
use crate::port::{CHANNEL, NODE};
use crate::{Event, NodeId};

/// The sorted set of when each lease ends.
pub(crate) const LEASES: &str = "leases";
/// The hash of heartbeats, and the channel on which nodes say that they come or go.
const NODES: &str = "nodes";
const HELLO: &[u8] = b"hello";
const GOODBYE: &[u8] = b"goodbye";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Broken {
    #[error(transparent)]
    Redis(#[from] RedisError),
    #[error("the connection was closed, or could not keep up")]
    Closed,
    #[error("this node's lease ran out")]
    Lapsed,
}

pub(crate) struct Link {
    shared: Arc<Shared>,
    connection: MultiplexedConnection,
    /// Held by the connection only weakly, so that one which was given up is no longer heard.
    _ear: Arc<Ear>,
    number: u64,
    opened: Instant,
    next_beat: Instant,
}

pub(crate) async fn keep_up(mut link: Link, client: Client) {
    let shared = link.shared.clone();
    loop {
        let Err(cause) = link.run().await else { return };
        let mut number = link.number;
        drop(link);
        tracing::error!(%cause, "lost Redis, so this node is cut off from the others");
        shared.state.lock().tell_all(&Event::Down);
        let mut logged = String::new();
        link = loop {
            sleep(RETRY_DELAY).await;
            if shared.state.lock().has_left {
                return;
            }
            number += 1;
            match Link::open(&shared, &client, number).await {
                Ok(link) => break link,
                Err(cause) if cause.to_string() == logged => {}
                Err(cause) => {
                    tracing::warn!(%cause, "cannot use Redis yet");
                    logged = cause.to_string();
                }
            }
        };
        tracing::info!("Redis is back");
    }
}

pub(crate) fn say_hello(shared: &Shared) {
    shared.state.lock().must_beat = true;
    shared.publish(&(shared.prefix.clone() + NODES), HELLO);
}

pub(crate) fn say_goodbye(shared: &Shared) {
    let (id, nodes) = (shared.id.to_string(), shared.prefix.clone() + NODES);
    let leases = shared.prefix.clone() + LEASES;
    let state = &mut shared.state.lock();
    state.has_left = true;
    shared.queue(state, &[b"ZREM", leases.as_bytes(), id.as_bytes()]);
    shared.queue(state, &[b"HDEL", nodes.as_bytes(), id.as_bytes()]);
    shared.queue(state, &[b"PUBLISH", nodes.as_bytes(), &shared.signed(GOODBYE)]);
}

impl Link {
    pub(crate) async fn open(
        shared: &Arc<Shared>,
        client: &Client,
        number: u64,
    ) -> Result<Self, Broken> {
        let ear = Arc::new(Ear(shared.clone()));
        let weak = Arc::downgrade(&ear);
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT))
            .set_push_sender(move |push| weak.upgrade().map(|ear| ear.hear(push)).ok_or(()));
        let connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        let now = Instant::now();
        let shared = shared.clone();
        let mut link = Self { shared, connection, _ear: ear, number, opened: now, next_beat: now };

        let nodes = link.shared.prefix.clone() + NODES;
        let (channels, lists) = {
            let mut state = link.shared.state.lock();
            (state.batch, state.lease_ends) = (Some(Batch::default()), None);
            let channels: Vec<_> = state.channels.keys().cloned().chain([nodes]).collect();
            (channels, directory::rewrite(&link.shared, &state.listed))
        };
        // In parts, so that no number of them is too many for one timeout.
        for channels in channels.chunks(NAMES_AT_ONCE) {
            let mut part = Batch::default();
            channels.iter().for_each(|channel| part.push(&[b"SUBSCRIBE", channel.as_bytes()]));
            link.send(part).await?;
        }
        lists.exec_async(&mut link.connection).await?;
        link.beat(true).await?;
        say_hello(&link.shared);
        Ok(link)
    }

    /// Ends without an error when the node has left.
    async fn run(&mut self) -> Result<(), Broken> {
        loop {
            _ = timeout_at(self.next_beat.into(), self.shared.work.notified()).await;
            let (batch, must_beat, has_left) = {
                let mut state = self.shared.state.lock();
                let batch = std::mem::take(state.batch.as_mut().ok_or(Broken::Closed)?);
                (batch, std::mem::take(&mut state.must_beat), state.has_left)
            };
            // First, so that a node which wakes from a pause sends nothing under a lost lease.
            if !has_left && (must_beat || self.next_beat <= Instant::now()) {
                self.beat(false).await?;
            }
            self.send(batch).await?;
            if has_left {
                return Ok(());
            }
        }
    }

    async fn send(&mut self, batch: Batch) -> Result<(), Broken> {
        if !batch.commands.is_empty() {
            batch.commands.exec_async(&mut self.connection).await?;
        }
        batch.flushes.into_iter().for_each(|done| _ = done.send(()));
        Ok(())
    }

    async fn beat(&mut self, is_first: bool) -> Result<(), Broken> {
        let (shared, began) = (&self.shared, Instant::now());
        let beat = Beat { link: self.number, status: shared.state.lock().status.clone().into() };
        let listed: BTreeMap<String, String> = redis::cmd("EVAL")
            .arg((include_str!("heartbeat.lua"), 3))
            .arg((shared.prefix.clone() + LEASES, shared.prefix.clone() + NODES))
            .arg(directory::own_key(shared))
            .arg((shared.id.to_string(), serde_json::json!(beat).to_string()))
            .arg((LEASE.as_millis() as u64, is_first))
            .query_async(&mut self.connection)
            .await?;
        let parse = |(id, beat): (String, String)| {
            Some((id.parse().ok()?, serde_json::from_str(&beat).ok()?))
        };
        let listed: BTreeMap<NodeId, Beat> = listed.into_iter().filter_map(parse).collect();
        if !listed.contains_key(&shared.id) {
            return Err(Broken::Lapsed);
        }

        self.next_beat = began + HEARTBEAT;
        let is_complete = self.number == 0 || began >= self.opened + LEASE;
        let mut state = shared.state.lock();
        state.lease_ends = Some(began + LEASE);
        let changes = state.members.update(shared.id, listed, is_complete);
        is_first.then_some(Event::Up).iter().chain(&changes).for_each(|e| state.tell_all(e));
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.state.lock().batch = None;
    }
}

/// Sorts what Redis pushes into the mailboxes.
struct Ear(Arc<Shared>);

impl Ear {
    fn hear(&self, PushInfo { kind, data }: PushInfo) {
        let is_sound = match (kind, <[Value; 2]>::try_from(data)) {
            (PushKind::Message, Ok([Value::BulkString(channel), Value::BulkString(message)])) => {
                self.deliver(&channel, message.into()).unwrap_or(true)
            }
            (kind, _) => kind != PushKind::Disconnection,
        };
        if !is_sound {
            self.0.state.lock().batch = None;
            self.0.work.notify_one();
        }
    }

    /// Says whether the port had room, or nothing if the message is for none.
    fn deliver(&self, channel: &[u8], mut payload: Bytes) -> Option<bool> {
        let shared = &self.0;
        let from = NodeId(payload.try_get_u64().ok()?);
        let channel = str::from_utf8(channel).ok()?.strip_prefix(&shared.prefix)?;
        let (port, event) = match channel.split_once(CHANNEL) {
            Some(_) if from == shared.id => return None,
            Some((port, channel)) => {
                (port, Event::Published { from, channel: channel.to_owned(), payload })
            }
            None if channel == NODES => {
                self.greet(from, &payload);
                return None;
            }
            None => match channel.split_once(ANSWERS) {
                Some((port, _)) => (port, directory::answer(&payload)?),
                None => (channel.split_once(NODE)?.0, Event::Sent { from, payload }),
            },
        };
        Some(shared.state.lock().mailboxes.get(port)?.put(event))
    }

    fn greet(&self, from: NodeId, greeting: &[u8]) {
        let mut state = self.0.state.lock();
        if greeting == HELLO {
            state.must_beat = true;
            self.0.work.notify_one();
        } else if from != self.0.id
            && let Some(gone) = state.members.remove(from)
        {
            state.tell_all(&gone);
        }
    }
}
