//! The frames that wait for one reader, and what they count for in the pool of output.
//!
//! A broadcast is in memory once, however many have yet to read it. So it counts once in the total,
//! and if it is large, once for each address.

use std::collections::VecDeque;
use std::io::IoSlice;
use std::sync::{Arc, OnceLock};

use crate::limits::Pool;
use crate::memory::{Account, Full, Memory};

/// A frame's allocations, beside its bytes.
const FRAME_OVERHEAD: usize = 96;
/// A place in a queue, which may be half empty.
const SLOT_BYTES: usize = 2 * size_of::<usize>();
/// Smaller frames count for each connection, which spares a look-up.
const SHARED_FRAME_BYTES: usize = 1024;
/// Queue slots that a connection keeps once a burst is over.
const IDLE_CAPACITY: usize = 4;

/// The bytes of a frame.
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    /// Set once it counts in this total.
    counted_in: OnceLock<Arc<Memory>>,
}

impl Buffer {
    pub(crate) fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self { bytes, counted_in: OnceLock::new() })
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    fn weight(&self) -> usize {
        FRAME_OVERHEAD + self.len()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(memory) = self.counted_in.get() {
            memory.total(Pool::Output).subtract(self.weight());
        }
    }
}

pub(crate) struct Backlog {
    account: Arc<Account>,
    frames: VecDeque<Arc<Buffer>>,
    /// How much of the first frame has been written.
    written: usize,
    unwritten_bytes: usize,
    /// How many frames, from the front, count in the pool. Most are written before they would.
    charged: usize,
    uncharged_bytes: usize,
}

impl Backlog {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        let frames = VecDeque::new();
        Self { account, frames, written: 0, unwritten_bytes: 0, charged: 0, uncharged_bytes: 0 }
    }

    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    /// What is left to write, and the queue itself.
    pub(crate) fn bytes(&self) -> usize {
        self.unwritten_bytes + self.len() * SLOT_BYTES
    }

    pub(crate) fn uncharged_bytes(&self) -> usize {
        self.uncharged_bytes
    }

    pub(crate) fn push(&mut self, frame: Arc<Buffer>) {
        self.unwritten_bytes += frame.len();
        self.uncharged_bytes += frame.len();
        self.frames.push_back(frame);
    }

    pub(crate) fn slices(&self) -> impl Iterator<Item = IoSlice<'_>> {
        self.frames.iter().enumerate().map(|(place, frame)| {
            IoSlice::new(&frame.bytes[if place == 0 { self.written } else { 0 }..])
        })
    }

    /// Takes out bytes that have been written.
    pub(crate) fn advance(&mut self, count: usize) {
        self.unwritten_bytes -= count;
        self.written += count;
        while let Some(frame) = self.frames.pop_front_if(|frame| frame.len() <= self.written) {
            self.written -= frame.len();
            self.forget(&frame, self.charged > 0);
        }
        if self.frames.len() <= self.frames.capacity() / 4 {
            self.frames.shrink_to(IDLE_CAPACITY.max(self.frames.len() * 2));
        }
    }

    /// Drops all that a close frame need not wait for. Fails if that leaves half a frame for which
    /// the pool had no room.
    pub(crate) fn drop_unbegun(&mut self) -> bool {
        self.truncate(usize::from(self.written > 0));
        self.charged == self.len()
    }

    pub(crate) fn clear(&mut self) {
        self.truncate(0);
        (self.written, self.unwritten_bytes) = (0, 0);
    }

    fn truncate(&mut self, length: usize) {
        while self.len() > length
            && let Some(frame) = self.frames.pop_back()
        {
            self.unwritten_bytes = self.unwritten_bytes.saturating_sub(frame.len());
            self.forget(&frame, self.charged > self.len());
        }
        self.frames.shrink_to_fit();
    }

    /// Counts the frames that do not count yet, as far as there is room.
    pub(crate) fn charge(&mut self) -> Result<(), Full> {
        let account = &self.account;
        let (share, total) = (account.share(Pool::Output), account.memory.total(Pool::Output));
        while let Some(frame) = self.frames.get(self.charged) {
            let key = Arc::as_ptr(frame).addr();
            let mut shared =
                (frame.len() >= SHARED_FRAME_BYTES).then(|| account.shared_frames.0.lock());
            let is_known = shared.as_ref().is_some_and(|shared| shared.contains_key(&key));
            let for_share = SLOT_BYTES + if is_known { 0 } else { frame.weight() };
            let for_total = SLOT_BYTES + frame.counted_in.get().map_or(frame.weight(), |_| 0);
            account.check_each(Pool::Output, for_share, for_total)?;

            if let Some(shared) = &mut shared {
                *shared.entry(key).or_default() += 1;
            }
            share.add(for_share);
            total.add(SLOT_BYTES);
            frame.counted_in.get_or_init(|| {
                total.add(frame.weight());
                account.memory.clone()
            });
            self.charged += 1;
            self.uncharged_bytes -= frame.len();
        }
        Ok(())
    }

    fn forget(&mut self, frame: &Arc<Buffer>, was_charged: bool) {
        if !was_charged {
            self.uncharged_bytes -= frame.len();
            return;
        }
        self.charged -= 1;
        let is_last = frame.len() < SHARED_FRAME_BYTES || {
            let (key, mut shared) =
                (Arc::as_ptr(frame).addr(), self.account.shared_frames.0.lock());
            match shared.get_mut(&key) {
                Some(count @ 2..) => {
                    *count -= 1;
                    false
                }
                _ => shared.remove(&key).is_some(),
            }
        };
        let freed = SLOT_BYTES + if is_last { frame.weight() } else { 0 };
        self.account.share(Pool::Output).subtract(freed);
        self.account.memory.total(Pool::Output).subtract(SLOT_BYTES);
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        self.clear();
    }
}
