//! The task that keeps one connection to the bus, and sends the batches and heartbeats over it.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::time::{Instant, sleep, timeout_at};

use crate::bus::{Bus, BusError, Connection};
use crate::channels::NODES;
use crate::command::Command;
use crate::inbound::Inbound;
use crate::limits::{HEARTBEAT, LEASE, NAMES_AT_ONCE, RETRY_DELAY};
use crate::members::Heartbeat;
use crate::state::{Batch, LocalNode};
use crate::{Event, NodeId};

pub(crate) struct Link<B: Bus> {
    node: Arc<LocalNode>,
    connection: B::Connection,
    /// Counts this node's attempts to connect, from 0.
    number: u64,
    opened: Instant,
    next_heartbeat: Instant,
}

/// Runs the link, and reconnects whenever it breaks, until the node leaves.
pub(crate) async fn keep_up<B: Bus>(mut link: Link<B>, bus: B) {
    let node = link.node.clone();
    loop {
        let Err(cause) = link.run().await else { return };
        let mut number = link.number;
        drop(link);
        tracing::error!(%cause, "lost Redis, so this node is cut off from the others");
        node.state.lock().send_to_all_ports(&Event::Down);
        let mut logged = String::new();
        link = loop {
            sleep(RETRY_DELAY).await;
            if node.left.is_cancelled() {
                return;
            }
            number += 1;
            match Link::open(&node, &bus, number).await {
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

impl<B: Bus> Link<B> {
    /// Connects, restores the node's subscriptions and directory entries, and takes a lease.
    pub(crate) async fn open(
        node: &Arc<LocalNode>,
        bus: &B,
        number: u64,
    ) -> Result<Self, BusError> {
        let connection = bus.connect(Inbound(node.clone())).await?;
        let now = Instant::now();
        let mut link =
            Self { node: node.clone(), connection, number, opened: now, next_heartbeat: now };

        let (channels, entries): (Vec<_>, _) = {
            let mut state = node.state.lock();
            (state.batch, state.lease_ends) = (Some(Batch::default()), None);
            let channels = state.channels.keys().cloned().chain([NODES.to_owned()]);
            (channels.collect(), state.entries.iter().cloned().collect())
        };
        // In parts, so that no number of channels is too many for one timeout.
        for channels in channels.chunks(NAMES_AT_ONCE) {
            let commands = channels.iter().cloned().map(Command::Subscribe).collect();
            link.connection.execute(commands).await?;
        }
        link.connection.replace_entries(entries).await?;
        link.heartbeat(true).await?;
        node.say_hello();
        Ok(link)
    }

    /// Ends without an error when the node has left.
    async fn run(&mut self) -> Result<(), BusError> {
        loop {
            _ = timeout_at(self.next_heartbeat, self.node.wake_link.notified()).await;
            let (batch, is_heartbeat_due, has_left) = {
                let mut state = self.node.state.lock();
                let closed = "the connection was closed, or could not keep up";
                let batch = std::mem::take(state.batch.as_mut().ok_or(closed)?);
                (batch, std::mem::take(&mut state.is_heartbeat_due), self.node.left.is_cancelled())
            };
            // First, so that a node which wakes from a pause sends nothing under a lost lease.
            if !has_left && (is_heartbeat_due || self.next_heartbeat <= Instant::now()) {
                self.heartbeat(false).await?;
            }
            if !batch.commands.is_empty() {
                self.connection.execute(batch.commands).await?;
            }
            for flush in batch.flushes {
                _ = flush.send(());
            }
            if has_left {
                return Ok(());
            }
        }
    }

    async fn heartbeat(&mut self, is_first: bool) -> Result<(), BusError> {
        let (node, began) = (&self.node, Instant::now());
        let own = Heartbeat { link: self.number, status: node.state.lock().status.clone().into() };
        let listed =
            self.connection.heartbeat(serde_json::json!(own).to_string(), is_first).await?;
        let parse = |(id, heartbeat): (String, String)| {
            Some((id.parse().ok()?, serde_json::from_str(&heartbeat).ok()?))
        };
        let listed: BTreeMap<NodeId, Heartbeat> = listed.into_iter().filter_map(parse).collect();
        if !listed.contains_key(&node.id) {
            return Err("this node's lease ran out".into());
        }

        self.next_heartbeat = began + HEARTBEAT;
        // After a gap the bus may have restarted, and the other nodes get a lease's time to return.
        let is_complete = self.number == 0 || began >= self.opened + LEASE;
        let mut state = node.state.lock();
        state.lease_ends = Some(began + LEASE);
        let changes = state.members.update(node.id, listed, is_complete);
        for event in is_first.then_some(Event::Up).iter().chain(&changes) {
            state.send_to_all_ports(event);
        }
        Ok(())
    }
}

impl<B: Bus> Drop for Link<B> {
    fn drop(&mut self) {
        self.node.state.lock().batch = None;
    }
}
