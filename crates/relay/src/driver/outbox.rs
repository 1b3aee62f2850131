//! Datagrams for clients, gathered so that one system call sends them.

use std::ops::Range;

use crate::limits::BATCH;
use crate::server::Client;

/// Keeps its memory when cleared, so that it soon stops allocating.
#[derive(Default)]
pub(super) struct Outbox {
    bytes: Vec<u8>,
    datagrams: Vec<(Client, Range<usize>)>,
}

impl Outbox {
    pub(super) fn push(&mut self, client: Client, pieces: &[&[u8]]) {
        let start = self.bytes.len();
        for piece in pieces {
            self.bytes.extend_from_slice(piece);
        }
        self.datagrams.push((client, start..self.bytes.len()));
    }

    pub(super) fn is_full(&self) -> bool {
        self.datagrams.len() >= BATCH
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Client, &[u8])> {
        self.datagrams.iter().map(|(client, range)| (*client, &self.bytes[range.clone()]))
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.datagrams.clear();
    }
}
