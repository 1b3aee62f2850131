//! The hub's way to the hubs of other nodes. A single server has one too, with no node behind it.

mod messages;

use tickseal_cluster::{Capacity, Cluster, Events, NodeId, Port};

use crate::subscriptions::Watcher;
pub(crate) use messages::{ListenUpdate, ListenUpdateKind, NodeMessage, RecordUpdate};

/// Each of these, followed by a name, is the channel of one event, record or user.
pub(crate) const EVENT: &str = "event/";
pub(crate) const RECORD: &str = "record/";
pub(crate) const USER: &str = "user/";
/// The channel of all users, and the directory's list of those who are logged in.
pub(crate) const USERS: &str = "users";
/// The list of those users once more, each after the time of their login.
pub(crate) const LOGINS: &str = "logins";
/// The channel of listen patterns, to which every node subscribes.
pub(crate) const PATTERNS: &str = "patterns";
/// The list of the RPCs that clients provide.
pub(crate) const RPCS: &str = "rpcs";

/// What came of asking the directory.
pub(crate) enum Lookup {
    /// The answer comes as an `Event::Found`, unless `Event::Down` comes first.
    Sent,
    /// There are no other nodes, so none of them has a member.
    NoOtherNodes,
    Down,
}

/// The default is a single server's: what it sends goes nowhere, and costs nothing. Only `flush`
/// waits. The rest is used under the broker's lock, which fixes the order of messages.
#[derive(Clone, Default)]
pub(crate) struct ClusterLink(Option<Port>);

impl ClusterLink {
    pub(crate) fn open(cluster: &Cluster) -> (Self, Events) {
        let (port, events) = cluster.port("hub");
        port.subscribe(PATTERNS);
        (Self(Some(port)), events)
    }

    pub(crate) fn is_this_node(&self, node: NodeId) -> bool {
        self.0.as_ref().is_some_and(|port| port.cluster().id() == node)
    }

    /// Whether other nodes can be reached.
    pub(crate) fn is_up(&self) -> bool {
        self.0.as_ref().is_some_and(|port| port.cluster().is_up())
    }

    /// Whether senders should [`Self::flush`] before they go on.
    pub(crate) fn is_congested(&self) -> bool {
        self.0.as_ref().is_some_and(|port| port.cluster().is_congested())
    }

    /// False if [`Self::flush`] never has anything to wait for.
    pub(crate) fn needs_flush(&self) -> bool {
        self.0.is_some()
    }

    /// Waits until the bus has carried out what was sent to it. If the link is down it returns at
    /// once, since the subscriptions and the directory's members are restored after the gap.
    pub(crate) async fn flush(&self) {
        if let Some(port) = &self.0 {
            _ = port.cluster().flush().await;
        }
    }

    pub(crate) fn send(&self, to: NodeId, message: NodeMessage) {
        if let Some(port) = &self.0 {
            port.send(to, &message.into_bytes());
        }
    }

    /// Sends to the nodes that have subscribed to the channel `kind` + `name`.
    pub(crate) fn publish(&self, kind: &str, name: &str, message: impl FnOnce() -> NodeMessage) {
        if let Some(port) = &self.0 {
            port.publish(&[kind, name].concat(), &message().into_bytes());
        }
    }

    /// Keeps this node subscribed to the channels of the names that its clients hold.
    pub(crate) fn channel_watcher(&self, kind: &'static str) -> Option<Watcher> {
        let port = self.0.clone()?;
        Some(Box::new(move |name, is_held| match is_held {
            true => port.subscribe(&[kind, name].concat()),
            false => port.unsubscribe(&[kind, name].concat()),
        }))
    }

    /// Keeps the names that this node's clients hold in a list of the directory.
    pub(crate) fn list_watcher(&self, list: &'static str) -> Option<Watcher> {
        let link = Self(Some(self.0.clone()?));
        Some(Box::new(move |name, is_held| link.set_member(list, name, is_held)))
    }

    pub(crate) fn set_member(&self, list: &str, member: &str, is_member: bool) {
        match &self.0 {
            Some(port) if is_member => port.add_member(list, member),
            Some(port) => port.remove_member(list, member),
            None => {}
        }
    }

    /// Asks for a whole list, or for these of its members.
    pub(crate) fn look_up(&self, token: u64, list: &str, members: Option<&[String]>) -> Lookup {
        match &self.0 {
            None => Lookup::NoOtherNodes,
            Some(_) if !self.is_up() => Lookup::Down,
            Some(port) => {
                port.look_up(token, list, members);
                Lookup::Sent
            }
        }
    }

    /// False if no other node can compete for a claim, so that this node has them all.
    pub(crate) fn needs_claims(&self) -> bool {
        self.0.is_some()
    }

    /// Asks to be the only member of `list`. The answer lists the members that it had before.
    pub(crate) fn claim(&self, token: u64, list: &str) {
        if let Some(port) = &self.0 {
            port.try_add_member(token, list, "", Capacity::AtMost(1));
        }
    }

    pub(crate) fn release_claim(&self, list: &str) {
        self.set_member(list, "", false);
    }
}
