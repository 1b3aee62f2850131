//! What a port receives, and the queue in which it waits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use tokio::sync::mpsc;

use crate::NodeId;
use crate::limits::{MAX_QUEUED_BYTES, MESSAGE_OVERHEAD};

/// For every node with a lease, this one too, its members of a list.
pub type Listing = BTreeMap<NodeId, Vec<String>>;

/// A message, or a change in who can be reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Another node published on a channel that this port has, or just had, subscribed to.
    Published {
        /// That node.
        from: NodeId,
        /// The channel.
        channel: String,
        /// The message.
        payload: Bytes,
    },
    /// A node sent something to this one.
    Sent {
        /// That node.
        from: NodeId,
        /// The message.
        payload: Bytes,
    },
    /// The answer to [`Port::look_up`](crate::Port::look_up) or
    /// [`Port::try_add_member`](crate::Port::try_add_member).
    Found {
        /// The token of the request.
        token: u64,
        /// The list.
        list: String,
        /// Its members. A live node that has yet to reconnect to a restarted bus is missing.
        listing: Listing,
    },
    /// The link to the bus is lost. Until [`Event::Up`], nothing goes out or comes in.
    Down,
    /// The link is back, with its subscriptions. Anything may have been missed, and the other
    /// nodes may have seen this one as gone.
    Up,
    /// A node is new, or back from a gap in which messages to and from it were lost. Its first
    /// messages may come before this.
    Joined(NodeId),
    /// A node has left, or has been silent for a lease. One that was only paused joins again.
    Gone(NodeId),
}

impl Event {
    fn size(&self) -> usize {
        match self {
            Self::Published { payload, .. } | Self::Sent { payload, .. } => {
                MESSAGE_OVERHEAD + payload.len()
            }
            Self::Found { listing, .. } => {
                MESSAGE_OVERHEAD + listing.values().flatten().map(String::len).sum::<usize>()
            }
            _ => 0,
        }
    }
}

/// The events of one port, in their order.
pub struct Events {
    receiver: mpsc::UnboundedReceiver<Event>,
    bytes: Arc<AtomicUsize>,
}

impl Events {
    /// Waits for the next one. Nothing is lost if the wait is cancelled.
    pub async fn next(&mut self) -> Event {
        match self.receiver.recv().await {
            Some(event) => self.taken(event),
            None => std::future::pending().await,
        }
    }

    /// The next one, if it is already here.
    pub fn ready(&mut self) -> Option<Event> {
        self.receiver.try_recv().ok().map(|event| self.taken(event))
    }

    fn taken(&self, event: Event) -> Event {
        self.bytes.fetch_sub(event.size(), Ordering::Relaxed);
        event
    }
}

pub(crate) struct EventSender {
    sender: mpsc::UnboundedSender<Event>,
    bytes: Arc<AtomicUsize>,
}

impl EventSender {
    pub(crate) fn new() -> (Self, Events) {
        let (sender, receiver) = mpsc::unbounded_channel();
        let bytes = Arc::new(AtomicUsize::new(0));
        (Self { sender, bytes: bytes.clone() }, Events { receiver, bytes })
    }

    /// Returns false if the queue is full. Changes of the link or of the nodes always fit.
    pub(crate) fn send(&self, event: Event) -> bool {
        let size = event.size();
        let fits = size == 0 || self.bytes.load(Ordering::Relaxed) + size <= MAX_QUEUED_BYTES;
        if fits && !self.sender.is_closed() {
            self.bytes.fetch_add(size, Ordering::Relaxed);
            _ = self.sender.send(event);
        }
        fits
    }
}
