//! What the server has decided to send, kept until its lock is free again.

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;

use super::connection::Connection;
use super::listeners::UdpListener;
use super::platform::Sender;
use super::state::PortSocket;
use crate::Dropped;
use crate::limits::{BATCH, MAX_DATAGRAM};
use crate::server::Client;
use crate::wire::Family;

/// Data may be dropped when its connection is behind. A reply may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MessageKind {
    Data,
    Reply,
}

/// Messages that did not leave.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Losses {
    pub(super) failed: u64,
    pub(super) stalled: u64,
    pub(super) over_quota: u64,
}

/// Keeps its memory when flushed, so that it soon stops allocating.
pub(super) struct Outbox {
    bytes: Vec<u8>,
    datagrams: Vec<(Client, Range<usize>)>,
    frames: Vec<(Arc<Connection>, MessageKind, Range<usize>)>,
    for_peers: Vec<(Arc<PortSocket>, SocketAddr, Range<usize>)>,
    sender: Sender,
}

impl Outbox {
    pub(super) fn new() -> Self {
        Self {
            bytes: Vec::with_capacity(2 * MAX_DATAGRAM),
            datagrams: Vec::with_capacity(2 * BATCH),
            frames: Vec::with_capacity(2 * BATCH),
            for_peers: Vec::with_capacity(2 * BATCH),
            sender: Sender::new(),
        }
    }

    pub(super) fn push_datagram(&mut self, client: Client, pieces: &[&[u8]]) {
        let range = self.store(pieces);
        self.datagrams.push((client, range));
    }

    pub(super) fn push_frame(&mut self, to: Arc<Connection>, kind: MessageKind, pieces: &[&[u8]]) {
        let range = self.store(pieces);
        self.frames.push((to, kind, range));
    }

    pub(super) fn push_for_peer(&mut self, from: Arc<PortSocket>, to: SocketAddr, payload: &[u8]) {
        let range = self.store(&[payload]);
        self.for_peers.push((from, to, range));
    }

    pub(super) fn is_full(&self) -> bool {
        self.datagrams.len() + self.frames.len() + self.for_peers.len() >= BATCH
            || self.bytes.len() >= MAX_DATAGRAM
    }

    pub(super) fn flush(&mut self, listeners: &[UdpListener]) -> Losses {
        let mut losses = Losses::default();
        // Each allocation has its own socket, so these rarely make a batch.
        for (port, peer, range) in self.for_peers.drain(..) {
            losses.failed += u64::from(port.socket.send_to(&self.bytes[range], peer).is_err());
        }
        for listener in listeners {
            let datagrams = (self.datagrams.iter())
                .filter(|(client, _)| Family::of(client.local.ip()) == listener.family())
                .map(|(client, range)| (*client, &self.bytes[range.clone()]));
            losses.failed += self.sender.send(listener, datagrams);
        }
        // Queued first, so that a connection's messages share one write.
        for (connection, kind, range) in &self.frames {
            match connection.queue(&self.bytes[range.clone()], *kind) {
                Ok(()) => {}
                Err(Dropped::BufferQuota) => losses.over_quota += 1,
                Err(_) => losses.stalled += 1,
            }
        }
        for (connection, ..) in self.frames.drain(..) {
            connection.flush();
        }
        self.datagrams.clear();
        self.bytes.clear();
        losses
    }

    fn store(&mut self, pieces: &[&[u8]]) -> Range<usize> {
        let start = self.bytes.len();
        for piece in pieces {
            self.bytes.extend_from_slice(piece);
        }
        start..self.bytes.len()
    }
}
