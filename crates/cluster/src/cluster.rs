//! This node's handle on the cluster, and the state behind it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use redis::io::tcp::TcpSettings;
use redis::{IntoConnectionInfo, Pipeline, ProtocolVersion};
use serde_json::{Map, Value};
use tokio::sync::{Notify, oneshot};

use crate::events::Mailbox;
use crate::limits::{CROWDED_BYTES, MAX_QUEUED_BYTES, MESSAGE_OVERHEAD};
use crate::link::{self, Link};
use crate::members::Members;
use crate::{Event, Events, Node, NodeId, Port};

/// Why a node cannot join. It never holds the password.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The URL is not one of Redis.
    #[error(
        "expected a URL such as redis://:PASSWORD@HOST:6379, or rediss:// for TLS, with any / ? # \
         in the password written as %2F %3F %23"
    )]
    Url,
    /// Redis cannot be reached, or refuses.
    #[error("cannot use Redis at {address}: {cause}")]
    Redis {
        /// The host and the port.
        address: String,
        /// What went wrong.
        cause: String,
    },
    /// The system has no randomness for the node's id.
    #[error("cannot draw an id: {0}")]
    Random(getrandom::Error),
}

/// Redis is away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this node has lost its link to the others")]
pub struct Down;

/// This node's place in a cluster. Clones are handles on the same one.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) id: NodeId,
    /// Starts every key and channel. It has the database's number, which channels would ignore.
    pub(crate) prefix: String,
    pub(crate) state: Mutex<State>,
    /// Wakes the link.
    pub(crate) work: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    /// `None` while the link is down.
    pub(crate) batch: Option<Batch>,
    /// The earliest time at which the others may take this node for gone.
    pub(crate) lease_ends: Option<Instant>,
    /// The list of nodes has changed, so the next heartbeat is due now.
    pub(crate) must_beat: bool,
    pub(crate) has_left: bool,
    /// With how often each was subscribed to.
    pub(crate) channels: HashMap<String, usize>,
    /// This node's entries in the directory.
    pub(crate) listed: BTreeSet<String>,
    pub(crate) mailboxes: HashMap<&'static str, Mailbox>,
    pub(crate) members: Members,
    pub(crate) status: Map<String, Value>,
}

/// The commands that go to Redis next, and those who wait for them.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) commands: Pipeline,
    pub(crate) flushes: Vec<oneshot::Sender<()>>,
    bytes: usize,
}

impl Batch {
    pub(crate) fn push(&mut self, words: &[&[u8]]) {
        let mut command = redis::Cmd::new();
        for word in words {
            command.arg(*word);
            self.bytes += word.len();
        }
        self.bytes += MESSAGE_OVERHEAD;
        self.commands.add_command(command);
    }
}

impl Cluster {
    /// Joins the cluster at a `redis://` or `rediss://` URL, and from then on keeps the link up.
    pub async fn connect(url: &str) -> Result<Self, ConnectError> {
        // Such a sign would make part of the password the host, which errors name.
        let login = url.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if login.is_some_and(|(login, _)| login.contains(['/', '?', '#'])) {
            return Err(ConnectError::Url);
        }
        let info = url.into_connection_info().map_err(|_| ConnectError::Url)?;
        // RESP3 lets one connection both publish and subscribe, which gives them one order.
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let address = info.addr().to_string();
        let shared = Arc::new(Shared {
            id: NodeId(getrandom::u64().map_err(ConnectError::Random)?),
            prefix: format!("tickseal:{}:", settings.db()),
            state: Mutex::default(),
            work: Notify::new(),
        });
        let tcp = TcpSettings::default().set_nodelay(true);
        let info = info.set_redis_settings(settings).set_tcp_settings(tcp);
        let client = redis::Client::open(info).map_err(|_| ConnectError::Url)?;
        let link = Link::open(&shared, &client, 0).await;
        let link =
            link.map_err(|cause| ConnectError::Redis { address, cause: cause.to_string() })?;
        tokio::spawn(link::keep_up(link, client));
        Ok(Self(shared))
    }

    /// This node.
    pub fn id(&self) -> NodeId {
        self.0.id
    }

    /// Whether Redis is reachable and this node's lease holds.
    pub fn is_up(&self) -> bool {
        let state = self.0.state.lock();
        state.batch.is_some() && state.lease_ends.is_some_and(|end| Instant::now() < end)
    }

    /// Whether so much waits for Redis that senders should [`Cluster::flush`] before they go on.
    pub fn is_crowded(&self) -> bool {
        self.0.state.lock().batch.as_ref().is_some_and(|batch| batch.bytes > CROWDED_BYTES)
    }

    /// Sets one key of the status that heartbeats carry.
    pub fn set_status(&self, key: &str, value: Value) {
        self.0.state.lock().status.insert(key.to_owned(), value);
    }

    /// Has the others read the status now. It costs every node a heartbeat, so it is not for counts.
    pub fn announce(&self) {
        link::say_hello(&self.0);
    }

    /// The live nodes with this one, by id. While the link is down, those that were last known.
    pub fn nodes(&self) -> Vec<Node> {
        self.0.state.lock().members.nodes()
    }

    /// Opens the port `name`, a plain word that no other part uses.
    pub fn port(&self, name: &'static str) -> (Port, Events) {
        let (mailbox, events) = Mailbox::new();
        self.0.state.lock().mailboxes.insert(name, mailbox);
        let port = Port { cluster: self.clone(), name };
        port.hear(port.address(self.id()));
        port.hear(port.answers());
        (port, events)
    }

    /// Waits until Redis has carried out all that this node asked of it so far.
    pub async fn flush(&self) -> Result<(), Down> {
        let (done, flushed) = oneshot::channel();
        self.0.state.lock().batch.as_mut().ok_or(Down)?.flushes.push(done);
        self.0.work.notify_one();
        flushed.await.map_err(|_| Down)
    }

    /// Tells the others that this node is gone, so that they need not wait out its lease.
    pub async fn leave(&self) {
        link::say_goodbye(&self.0);
        // The link ends once it has sent that, which also ends this wait.
        _ = self.flush().await;
    }
}

impl Shared {
    pub(crate) fn queue(&self, state: &mut State, words: &[&[u8]]) {
        let Some(batch) = &mut state.batch else { return };
        batch.push(words);
        if batch.bytes > MAX_QUEUED_BYTES {
            state.batch = None;
        }
        self.work.notify_one();
    }

    /// Every message starts with its sender.
    pub(crate) fn signed(&self, payload: &[u8]) -> Vec<u8> {
        [&self.id.0.to_be_bytes(), payload].concat()
    }

    pub(crate) fn publish(&self, channel: &str, payload: &[u8]) {
        let message = self.signed(payload);
        self.queue(&mut self.state.lock(), &[b"PUBLISH", channel.as_bytes(), &message]);
    }
}

impl State {
    pub(crate) fn tell_all(&self, event: &Event) {
        self.mailboxes.values().for_each(|mailbox| _ = mailbox.put(event.clone()));
    }
}
