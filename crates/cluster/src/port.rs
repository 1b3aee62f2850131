//! One part's messages to the same part on other nodes.
//!
//! A port has three kinds of channel on the bus, told apart by the sign after the port's name.

use std::collections::hash_map::Entry;

use crate::bus::Command;
use crate::{Cluster, NodeId};

/// `PORT/CHANNEL` has what is published.
pub(crate) const PUBLISHED: char = '/';
/// `PORT@NODE` has what is sent to one node.
pub(crate) const SENT: char = '@';
/// `PORT?NODE` has the directory's answers to one node.
pub(crate) const ANSWERS: char = '?';

/// Channels and messages under one name. Its methods never wait, so they are safe under a lock.
/// What is published or sent while the link is down is dropped.
#[derive(Clone)]
pub struct Port {
    pub(crate) cluster: Cluster,
    pub(crate) name: &'static str,
}

impl Port {
    pub(crate) fn open(cluster: Cluster, name: &'static str) -> Self {
        let port = Self { cluster, name };
        port.add_subscription(port.node_channel(port.cluster.id()));
        port.add_subscription(port.answer_channel());
        port
    }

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
