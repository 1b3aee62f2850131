//! One part's messages to the same part on other nodes.

use std::collections::hash_map::Entry;

use crate::{Cluster, NodeId};

/// Follows a port's name in the name of one of its channels.
pub(crate) const CHANNEL: char = '/';
/// Follows it in the name of the channel on which one node is reached.
pub(crate) const NODE: char = '@';

/// Channels and messages under one name. Its methods never wait, so they are safe under a lock.
/// What is published or sent while the link is down is dropped.
#[derive(Clone)]
pub struct Port {
    pub(crate) cluster: Cluster,
    pub(crate) name: &'static str,
}

impl Port {
    /// The cluster that it belongs to.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Hears `channel`, also after a gap, until [`Port::unsubscribe`] has been called as often.
    pub fn subscribe(&self, channel: &str) {
        self.hear(self.channel(channel));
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
            self.cluster.0.queue(&mut state, &[b"UNSUBSCRIBE", channel.as_bytes()]);
        }
    }

    /// Sends to the other nodes that have subscribed to `channel`.
    pub fn publish(&self, channel: &str, payload: &[u8]) {
        self.cluster.0.publish(&self.channel(channel), payload);
    }

    /// Sends to one node, which may be this one.
    pub fn send(&self, to: NodeId, payload: &[u8]) {
        self.cluster.0.publish(&self.address(to), payload);
    }

    pub(crate) fn hear(&self, channel: String) {
        let mut state = self.cluster.0.state.lock();
        if !state.channels.contains_key(&channel) {
            self.cluster.0.queue(&mut state, &[b"SUBSCRIBE", channel.as_bytes()]);
        }
        *state.channels.entry(channel).or_default() += 1;
    }

    fn channel(&self, channel: &str) -> String {
        format!("{}{}{CHANNEL}{channel}", self.cluster.0.prefix, self.name)
    }

    pub(crate) fn address(&self, node: NodeId) -> String {
        format!("{}{}{NODE}{node}", self.cluster.0.prefix, self.name)
    }
}
