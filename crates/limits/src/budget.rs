//! Counts the bytes that addresses hold, in all and for each.

use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::quota::{Exceeded, Limit, Usage};
use crate::source::Source;

/// A pool of bytes within a [`Limit`]. Clones share it.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Pool>);

#[derive(Debug)]
struct Pool {
    limit: Limit,
    headroom: usize,
    small: usize,
    usage: Mutex<Usage>,
}

/// Bytes of a [`Budget`], which are given back when this is dropped.
#[derive(Debug)]
pub struct Reservation {
    pool: Arc<Pool>,
    source: Source,
    bytes: usize,
}

impl Budget {
    /// A budget of which nothing is reserved.
    pub fn new(limit: Limit) -> Self {
        Self::with_headroom(limit, 0, 0)
    }

    /// Has `headroom` bytes beyond the total, for addresses that hold no more than `small`. So a
    /// few addresses with large transfers cannot keep ordinary ones out.
    pub fn with_headroom(limit: Limit, headroom: usize, small: usize) -> Self {
        Self(Arc::new(Pool { limit, headroom, small, usage: Mutex::default() }))
    }

    /// A reservation of no bytes, which can grow.
    pub fn reservation(&self, address: IpAddr) -> Reservation {
        Reservation { pool: self.0.clone(), source: Source::of(address), bytes: 0 }
    }
}

impl Reservation {
    /// Takes more bytes, or none. If both bounds are in the way, the error names the address's.
    pub fn grow(&mut self, bytes: usize) -> Result<(), Exceeded> {
        let Pool { limit, headroom, small, usage } = &*self.pool;
        let mut usage = usage.lock();
        let own = usage.by_source.get(&self.source).saturating_add(bytes);
        if own > limit.per_address {
            return Err(Exceeded::PerAddress);
        }
        let headroom = if own <= *small { *headroom } else { 0 };
        if usage.total.saturating_add(bytes) > limit.total.saturating_add(headroom) {
            return Err(Exceeded::Total);
        }
        usage.total += bytes;
        usage.by_source.add(self.source, bytes);
        self.bytes += bytes;
        Ok(())
    }

    /// Grows or shrinks to `bytes`. Shrinking never fails, and keeping the size takes no lock.
    #[inline]
    pub fn resize(&mut self, bytes: usize) -> Result<(), Exceeded> {
        if bytes > self.bytes {
            return self.grow(bytes - self.bytes);
        }
        if bytes < self.bytes {
            self.release(self.bytes - bytes);
        }
        Ok(())
    }

    fn release(&mut self, bytes: usize) {
        let mut usage = self.pool.usage.lock();
        usage.total -= bytes;
        usage.by_source.subtract(&self.source, bytes);
        self.bytes -= bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.release(self.bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: Limit = Limit { total: 20, per_address: 10 };

    fn is_unused(budget: &Budget) -> bool {
        let usage = budget.0.usage.lock();
        usage.total == 0 && usage.by_source.is_empty()
    }

    #[test]
    fn addresses_have_a_share_each_and_a_total_between_them() {
        let budget = Budget::new(LIMIT);
        let from = |host| budget.reservation([192, 0, 2, host].into());
        let mut holders = [1, 2].map(|host| {
            let mut holder = from(host);
            assert_eq!(holder.resize(10), Ok(()));
            assert_eq!(from(host).resize(1), Err(Exceeded::PerAddress));
            holder
        });
        assert_eq!([from(3).resize(1), from(3).resize(0)], [Err(Exceeded::Total), Ok(())]);

        holders[0].resize(9).unwrap();
        assert_eq!([from(3).resize(2), from(3).resize(1)], [Err(Exceeded::Total), Ok(())]);
        drop(holders);
        assert!(is_unused(&budget));
    }

    #[test]
    fn the_headroom_is_for_addresses_that_hold_little() {
        let budget = Budget::with_headroom(LIMIT, 3, 2);
        let [mut first, mut second, mut small, mut last] =
            [1, 2, 3, 4].map(|host| budget.reservation([192, 0, 2, host].into()));
        assert_eq!([first.grow(10), second.grow(10), small.grow(2)], [Ok(()); 3]);
        assert_eq!([small.grow(1), last.grow(2)], [Err(Exceeded::Total); 2]);
        drop((first, second, small, last));
        assert!(is_unused(&budget));
    }
}
