//! A node with one port, and ways to wait for its events.

use std::time::Duration;

use tokio::time::timeout;

use crate::{Cluster, Event, Events, Listing, NodeId, Port};

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct TestNode {
    pub(super) id: NodeId,
    pub(super) cluster: Cluster,
    pub(super) port: Port,
    pub(super) events: Events,
}

impl TestNode {
    pub(super) async fn new(cluster: Cluster) -> Self {
        let (port, events) = cluster.port("test");
        cluster.flush().await.unwrap();
        Self { id: cluster.id(), cluster, port, events }
    }

    pub(super) async fn next(&mut self) -> Event {
        timeout(PATIENCE, self.events.next()).await.expect("an event comes")
    }

    /// Waits for `last`, and returns the events before it.
    pub(super) async fn until(&mut self, last: Event) -> Vec<Event> {
        let mut earlier = Vec::new();
        loop {
            match self.next().await {
                event if event == last => return earlier,
                event => earlier.push(event),
            }
        }
    }

    /// The next message as `CHANNEL:TEXT`, where a message to this node has no channel.
    pub(super) async fn message(&mut self) -> (NodeId, String) {
        loop {
            let (from, channel, payload) = match self.next().await {
                Event::Published { from, channel, payload } => (from, channel, payload),
                Event::Sent { from, payload } => (from, String::new(), payload),
                _ => continue,
            };
            return (from, format!("{channel}:{}", str::from_utf8(&payload).unwrap()));
        }
    }

    pub(super) async fn answer(&mut self) -> Listing {
        loop {
            if let Event::Found { listing, .. } = self.next().await {
                return listing;
            }
        }
    }

    pub(super) async fn look_up(&mut self, list: &str) -> Listing {
        self.port.look_up(0, list, None);
        self.answer().await
    }

    pub(super) async fn flush(&self) {
        self.cluster.flush().await.unwrap();
    }
}

pub(super) fn listing<const N: usize>(rows: [(NodeId, &[&str]); N]) -> Listing {
    rows.into_iter().map(|(id, row)| (id, row.iter().map(|&m| m.to_owned()).collect())).collect()
}
