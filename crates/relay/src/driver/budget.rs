//! The memory that all TCP and TLS connections share for unsent and half-received messages.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::limits::{MAX_BUFFERED, MAX_BUFFERED_PER_SOURCE, OWN_BUFFER};
use crate::source::Source;

pub(super) struct BufferBudget {
    per_source: usize,
    used: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    total: usize,
    by_source: HashMap<Source, usize>,
}

impl BufferBudget {
    /// Without `rate_limits`, one source may take the whole budget.
    pub(super) fn new(rate_limits: bool) -> Arc<Self> {
        let per_source = if rate_limits { MAX_BUFFERED_PER_SOURCE } else { MAX_BUFFERED };
        Arc::new(Self { per_source, used: Mutex::default() })
    }
}

/// One buffer's part of the budget, which it gives back when dropped.
pub(super) struct Reservation {
    budget: Arc<BufferBudget>,
    source: Source,
    bytes: usize,
}

impl Reservation {
    pub(super) fn new(budget: &Arc<BufferBudget>, source: Source) -> Self {
        Self { budget: Arc::clone(budget), source, bytes: 0 }
    }

    /// Covers a buffer of this length, or changes nothing and returns false. The first
    /// [`OWN_BUFFER`] bytes are free, so ordinary packets pass even when the budget is spent.
    pub(super) fn resize(&mut self, length: usize) -> bool {
        let bytes = length.saturating_sub(OWN_BUFFER);
        if bytes == self.bytes {
            return true;
        }
        let used = &mut *self.budget.used.lock();
        let total = used.total - self.bytes + bytes;
        let of_source = used.by_source.get(&self.source).unwrap_or(&0) - self.bytes + bytes;
        if total > MAX_BUFFERED || of_source > self.budget.per_source {
            return false;
        }
        if of_source == 0 {
            used.by_source.remove(&self.source);
        } else {
            used.by_source.insert(self.source, of_source);
        }
        (used.total, self.bytes) = (total, bytes);
        true
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_have_a_share_each_and_a_total_between_them() {
        let budget = BufferBudget::new(true);
        let from =
            |host: usize| Reservation::new(&budget, Source::of([192, 0, 2, host as u8].into()));
        let mut holders: Vec<_> = (0..MAX_BUFFERED / MAX_BUFFERED_PER_SOURCE).map(from).collect();
        for (host, holder) in holders.iter_mut().enumerate() {
            assert!(holder.resize(OWN_BUFFER + MAX_BUFFERED_PER_SOURCE));
            assert!(!from(host).resize(OWN_BUFFER + 1));
        }
        assert!(!from(255).resize(OWN_BUFFER + 1));
        assert!(from(255).resize(OWN_BUFFER));

        holders.clear();
        assert!(from(255).resize(OWN_BUFFER + 1));
        let used = budget.used.lock();
        assert_eq!((used.total, used.by_source.len()), (0, 0));
    }
}
