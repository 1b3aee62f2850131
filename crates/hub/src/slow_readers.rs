//! The connections whose sockets have been full.

use std::sync::Weak;
use std::time::Instant;

use parking_lot::Mutex;

pub(crate) trait SlowReader: Send + Sync {
    /// Closes the connection if it has stalled while the pool of output is short. Returns whether
    /// to check it again.
    fn check_stall(&self, now: Instant) -> bool;
}

#[derive(Default)]
pub(crate) struct SlowReaders(Mutex<Vec<Weak<dyn SlowReader>>>);

impl SlowReaders {
    pub(crate) fn insert(&self, reader: Weak<dyn SlowReader>) {
        self.0.lock().push(reader);
    }

    /// Where the pool runs short, closes those that have stopped reading, to make room for those
    /// that are only slow.
    pub(crate) fn close_stalled(&self, now: Instant) {
        let mut readers = std::mem::take(&mut *self.0.lock());
        readers.retain(|reader| reader.upgrade().is_some_and(|reader| reader.check_stall(now)));
        self.0.lock().append(&mut readers);
    }
}
