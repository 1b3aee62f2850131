//! The hubs of the other nodes in a cluster: the way to them, and what comes from them.

mod letters;
mod reception;

use prost::Message as _;
use tickseal_cluster::{NodeId, Port};

pub(crate) use letters::{Body, Letter, ListenNote, NoteKind, RecordNews};
pub(crate) use reception::keep_receiving;

use crate::subscriptions::Watcher;

/// Each of these, followed by a name, is the channel of one event, record or user.
pub(crate) const EVENT: &str = "event/";
pub(crate) const RECORD: &str = "record/";
pub(crate) const USER: &str = "user/";
/// The channel of all users, and the list of those who are logged in.
pub(crate) const USERS: &str = "users";
/// The list of those users once more, each after the time of their login.
pub(crate) const LOGINS: &str = "logins";
/// The channel of listen patterns, which every node hears.
pub(crate) const PATTERNS: &str = "patterns";
/// The list of the RPCs that clients provide.
pub(crate) const RPCS: &str = "rpcs";

/// Nothing here waits, so it is used under the broker's lock, which fixes the order of messages.
#[derive(Clone)]
pub(crate) struct Peers {
    pub(crate) port: Port,
}

impl Peers {
    pub(crate) fn id(&self) -> NodeId {
        self.port.cluster().id()
    }

    pub(crate) fn is_up(&self) -> bool {
        self.port.cluster().is_up()
    }

    pub(crate) fn send(&self, to: NodeId, body: Body) {
        self.port.send(to, &Letter { body: Some(body) }.encode_to_vec());
    }

    pub(crate) fn publish(&self, kind: &str, name: &str, body: Body) {
        self.port.publish(&[kind, name].concat(), &Letter { body: Some(body) }.encode_to_vec());
    }

    /// Keeps this node subscribed to the channels of the names that its clients hold.
    pub(crate) fn follower(&self, kind: &'static str) -> Watcher {
        let port = self.port.clone();
        Box::new(move |name, is_held| match is_held {
            true => port.subscribe(&[kind, name].concat()),
            false => port.unsubscribe(&[kind, name].concat()),
        })
    }
}
