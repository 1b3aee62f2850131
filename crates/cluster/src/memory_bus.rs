//! A bus in this process, for tests, with the faults that Redis and the way to it can have.
//!
//! It starts no task and reads only tokio's clock. `tests/contract.rs` holds it to what Redis does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tickseal_tasks::Supervisor;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::bus::{Bus, BusError, Connection};
use crate::command::{Command, Query, QueryKind};
use crate::inbound::Inbound;
use crate::{Capacity, Cluster, LEASE, NodeId};

/// Stands in for one Redis. Clones are handles on the same one.
#[derive(Clone, Default)]
pub struct MemoryBus {
    state: Arc<Mutex<State>>,
    resumed: Arc<Notify>,
}

#[derive(Default)]
struct State {
    is_stopped: bool,
    clients: BTreeMap<NodeId, Client>,
    leases: BTreeMap<NodeId, Lease>,
    entries: BTreeMap<NodeId, BTreeSet<String>>,
}

#[derive(Default)]
struct Client {
    supervisor: Supervisor,
    is_cut: bool,
    /// While the node is paused, the messages that wait for it.
    held: Option<Vec<(String, Bytes)>>,
    session: Option<Session>,
}

struct Session {
    inbound: Inbound,
    channels: BTreeSet<String>,
}

struct Lease {
    ends: Instant,
    heartbeat: String,
}

impl MemoryBus {
    /// Adds a node. Ids count up from 1. Give each node a supervisor of its own, and its parts the
    /// same one, so that [`MemoryBus::kill`] ends them all.
    ///
    /// # Panics
    ///
    /// If the bus is stopped.
    pub async fn join(&self, supervisor: &Supervisor) -> Cluster {
        let id = {
            let clients = &mut self.state.lock().clients;
            let id = NodeId(clients.len() as u64 + 1);
            clients.insert(id, Client { supervisor: supervisor.clone(), ..Client::default() });
            id
        };
        Cluster::join(self.clone(), id, supervisor).await.expect("the bus is running")
    }

    /// Closes the node's connection, and refuses new ones until [`MemoryBus::restore`].
    pub fn cut(&self, node: NodeId) {
        let mut client = self.client(node);
        client.is_cut = true;
        client.disconnect();
    }

    /// Lets the node connect again. It tries four times a second.
    pub fn restore(&self, node: NodeId) {
        self.client(node).is_cut = false;
    }

    /// Ends the node's supervised tasks without a goodbye, as `kill -9` does.
    pub fn kill(&self, node: NodeId) {
        self.client(node).supervisor.stop();
        self.cut(node);
    }

    /// Freezes the node's link, as `SIGSTOP` does: nothing goes out or comes in, and the node gets
    /// no [`Event::Down`](crate::Event::Down). Its other tasks run on.
    pub fn pause(&self, node: NodeId) {
        self.client(node).held.get_or_insert_default();
    }

    /// Ends a [`MemoryBus::pause`], and delivers the messages that came meanwhile.
    pub fn resume(&self, node: NodeId) {
        let mut client = self.client(node);
        for (channel, message) in client.held.take().unwrap_or_default() {
            client.deliver(&channel, message);
        }
        self.resumed.notify_waiters();
    }

    /// Makes the node's lease run out at once. The node finds that out at its next heartbeat, and
    /// reconnects.
    pub fn expire_lease(&self, node: NodeId) {
        if let Some(lease) = self.state.lock().leases.get_mut(&node) {
            lease.ends = Instant::now();
        }
    }

    /// Forgets all leases and directory entries but keeps the connections, as `FLUSHALL` does.
    pub fn clear(&self) {
        let mut state = self.state.lock();
        state.leases.clear();
        state.entries.clear();
    }

    /// Closes every connection, forgets everything, and refuses nodes until [`MemoryBus::start`].
    pub fn stop(&self) {
        self.clear();
        let mut state = self.state.lock();
        state.is_stopped = true;
        state.clients.values_mut().for_each(Client::disconnect);
    }

    /// Brings a stopped bus back, empty.
    pub fn start(&self) {
        self.state.lock().is_stopped = false;
    }

    fn client(&self, node: NodeId) -> MappedMutexGuard<'_, Client> {
        MutexGuard::map(self.state.lock(), |state| state.client(node))
    }

    /// Waits while the node is paused. It always yields, as a request over a network would.
    async fn round_trip(&self, node: NodeId) {
        tokio::task::yield_now().await;
        loop {
            let resumed = self.resumed.notified();
            if self.client(node).held.is_none() {
                return;
            }
            resumed.await;
        }
    }
}

impl Client {
    fn disconnect(&mut self) {
        self.held.iter_mut().for_each(Vec::clear);
        if let Some(session) = self.session.take() {
            session.inbound.disconnect();
        }
    }

    fn deliver(&mut self, channel: &str, message: Bytes) {
        let Some(session) = self.session.as_ref().filter(|s| s.channels.contains(channel)) else {
            return;
        };
        match &mut self.held {
            Some(held) => held.push((channel.to_owned(), message)),
            None => session.inbound.receive(channel, message),
        }
    }
}

impl State {
    fn client(&mut self, node: NodeId) -> &mut Client {
        self.clients.get_mut(&node).expect("the node has joined this bus")
    }

    fn session(&mut self, node: NodeId) -> Result<&mut Session, BusError> {
        Ok(self.client(node).session.as_mut().ok_or("the connection was closed")?)
    }

    fn entries(&mut self, node: NodeId) -> &mut BTreeSet<String> {
        self.entries.entry(node).or_default()
    }

    fn execute(&mut self, node: NodeId, command: Command) -> Result<(), BusError> {
        match command {
            Command::Subscribe(channel) => _ = self.session(node)?.channels.insert(channel),
            Command::Unsubscribe(channel) => _ = self.session(node)?.channels.remove(&channel),
            Command::Publish { channel, message } => self.publish(&channel, &message.into()),
            Command::AddEntry(entry) => _ = self.entries(node).insert(entry),
            Command::RemoveEntry(entry) => _ = self.entries(node).remove(&entry),
            Command::Query(query) => self.query(node, &query),
            Command::ReleaseLease => _ = self.leases.remove(&node),
        }
        Ok(())
    }

    fn publish(&mut self, channel: &str, message: &Bytes) {
        for client in self.clients.values_mut() {
            client.deliver(channel, message.clone());
        }
    }

    /// Does what `directory.lua` does.
    fn query(&mut self, asker: NodeId, query: &Query) {
        let entry = |member: &str| format!("{}{member}", query.entry_prefix);
        let mut to_take = match query.kind {
            QueryKind::TryAdd(_, Capacity::Groups(size)) => size - 1,
            _ => usize::MAX,
        };
        let mut rows = Vec::new();
        for &node in self.leases.keys() {
            let entries = self.entries.entry(node).or_default();
            let members: Vec<String> = if let QueryKind::Only(members) = &query.kind {
                members.iter().filter(|member| entries.contains(&entry(member))).cloned().collect()
            } else {
                let members = entries.iter().filter_map(|e| e.strip_prefix(&query.entry_prefix));
                members.take(to_take).map(str::to_owned).collect()
            };
            to_take -= members.len();
            rows.push((node, members));
        }

        let count: usize = rows.iter().map(|(_, members)| members.len()).sum();
        match &query.kind {
            QueryKind::TryAdd(_, Capacity::Groups(_)) if to_take == 0 => {
                for (node, members) in &rows {
                    for member in members {
                        self.entries(*node).remove(&entry(member));
                    }
                }
            }
            QueryKind::TryAdd(_, Capacity::AtMost(size)) if count >= *size => {}
            QueryKind::TryAdd(member, _) => _ = self.entries(asker).insert(entry(member)),
            QueryKind::All | QueryKind::Only(_) => {}
        }

        // Lua encodes a list without rows as an object, which no node takes for an answer.
        if !rows.is_empty() {
            let row = |(node, members): (NodeId, _)| [members, vec![node.to_string()]].concat();
            let rows: Vec<_> = rows.into_iter().map(row).collect();
            let json = serde_json::json!([query.token.to_string(), query.list, rows]).to_string();
            self.publish(&query.answer_channel, &[&[0; 8], json.as_bytes()].concat().into());
        }
    }
}

pub(crate) struct MemoryConnection {
    bus: MemoryBus,
    node: NodeId,
}

impl Bus for MemoryBus {
    type Connection = MemoryConnection;

    async fn connect(&self, inbound: Inbound) -> Result<MemoryConnection, BusError> {
        let node = inbound.node();
        self.round_trip(node).await;
        let mut state = self.state.lock();
        if state.is_stopped || state.client(node).is_cut {
            return Err("the connection was refused".into());
        }
        state.client(node).session = Some(Session { inbound, channels: BTreeSet::new() });
        Ok(MemoryConnection { bus: self.clone(), node })
    }
}

impl MemoryConnection {
    async fn request(&self) -> Result<MutexGuard<'_, State>, BusError> {
        self.bus.round_trip(self.node).await;
        let mut state = self.bus.state.lock();
        state.session(self.node)?;
        Ok(state)
    }
}

impl Connection for MemoryConnection {
    async fn execute(&mut self, commands: Vec<Command>) -> Result<(), BusError> {
        let mut state = self.request().await?;
        commands.into_iter().try_for_each(|command| state.execute(self.node, command))
    }

    async fn replace_entries(&mut self, entries: Vec<String>) -> Result<(), BusError> {
        self.request().await?.entries.insert(self.node, entries.into_iter().collect());
        Ok(())
    }

    /// Does what `heartbeat.lua` does.
    async fn heartbeat(
        &mut self,
        heartbeat: String,
        is_first: bool,
    ) -> Result<Vec<(String, String)>, BusError> {
        let leases = &mut self.request().await?.leases;
        let now = Instant::now();
        leases.retain(|_, lease| now < lease.ends);
        if !is_first && !leases.contains_key(&self.node) {
            return Ok(Vec::new());
        }
        leases.insert(self.node, Lease { ends: now + LEASE, heartbeat });
        Ok(leases.iter().map(|(id, lease)| (id.to_string(), lease.heartbeat.clone())).collect())
    }
}

impl Drop for MemoryConnection {
    fn drop(&mut self) {
        self.bus.client(self.node).disconnect();
    }
}
