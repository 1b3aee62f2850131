//! One part's messages to the same part on other nodes.

use std::collections::hash_map::Entry;

use crate::channels::{ANSWERS, PUBLISHED, SENT};
use crate::command::Command;
use crate::events::EventSender;
use crate::{Cluster, Events, NodeId};

/// Channels and messages under one name. Its methods never wait, so they are safe under a lock.
/// What is published or sent while the link is down is dropped.
#[derive(Clone)]
pub struct Port {
    pub(crate) cluster: Cluster,
    pub(crate) name: &'static str,
}

impl Cluster {
    /// Opens the port `name`, a plain word that no other part uses.
    pub fn port(&self, name: &'static str) -> (Port, Events) {
        let (sender, events) = EventSender::new();
        self.0.state.lock().ports.insert(name, sender);
        let port = Port { cluster: self.clone(), name };
        port.add_subscription(port.node_channel(self.id()));
        port.add_subscription(port.answer_channel());
        (port, events)
    }
}

impl Port {
    /// The cluster that the port belongs to.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Receives `channel`, also after a gap, until [`Port::unsubscribe`] has been called as often.
    pub fn subscribe(&self, channel: &str) {
        self.add_subscription(self.channel(channel));
    }

    /// Undoes one [`Port::subscribe`].
    pub fn unsubscribe(&self, channel: &str) {
        let mut state = self.cluster.0.state.lock();
        let Entry::Occupied(mut count) = state.channels.entry(self.channel(channel)) else {
            return;
        };
        *count.get_mut() -= 1;
        if *count.get() == 0 {
            let (channel, _) = count.remove_entry();
            self.cluster.0.queue(&mut state, Command::Unsubscribe(channel));
        }
    }

    /// Sends to the other nodes that have subscribed to `channel`.
    pub fn publish(&self, channel: &str, payload: &[u8]) {
        self.cluster.0.publish(self.channel(channel), payload);
    }

    /// Sends to one node, which may be this one.
    pub fn send(&self, to: NodeId, payload: &[u8]) {
        self.cluster.0.publish(self.node_channel(to), payload);
    }

    fn add_subscription(&self, channel: String) {
        let mut state = self.cluster.0.state.lock();
        if !state.channels.contains_key(&channel) {
            self.cluster.0.queue(&mut state, Command::Subscribe(channel.clone()));
        }
        *state.channels.entry(channel).or_default() += 1;
    }

    fn channel(&self, channel: &str) -> String {
        format!("{}{PUBLISHED}{channel}", self.name)
    }

    fn node_channel(&self, node: NodeId) -> String {
        format!("{}{SENT}{node}", self.name)
    }

    pub(crate) fn answer_channel(&self) -> String {
        format!("{}{ANSWERS}{}", self.name, self.cluster.id())
    }
}
