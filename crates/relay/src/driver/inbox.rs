//! One batch of datagrams, kept until the server's lock is free.

use std::net::{IpAddr, SocketAddr};

use crate::limits::{BATCH, MAX_DATAGRAM};

/// What the system said of one datagram.
pub(super) struct DatagramInfo {
    /// Which of the inbox's buffers it is in.
    pub(super) slot: usize,
    pub(super) length: usize,
    pub(super) from: SocketAddr,
    /// The address that was contacted, if the socket has several.
    pub(super) to: Option<IpAddr>,
}

pub(super) struct Inbox {
    /// [`BATCH`] buffers end to end. Only the pages that datagrams reach take up memory.
    pub(super) buffers: Vec<u8>,
    pub(super) datagrams: Vec<DatagramInfo>,
}

impl Inbox {
    pub(super) fn new() -> Self {
        Self { buffers: vec![0; BATCH * MAX_DATAGRAM], datagrams: Vec::with_capacity(BATCH) }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (SocketAddr, Option<IpAddr>, &[u8])> {
        (self.datagrams.iter())
            .map(|e| (e.from, e.to, &self.buffers[e.slot * MAX_DATAGRAM..][..e.length]))
    }
}
