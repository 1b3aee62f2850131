//! One rate, for one user of it. Times are durations since any fixed moment.

use std::num::NonZeroU32;
use std::time::Duration;

/// How fast a [`TokenBucket`] refills, and how much it holds.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// The time in which one use is earned.
    pub interval: Duration,
    /// The bucket holds what is earned in this time.
    pub burst: Duration,
}

impl Rate {
    /// A use costs nothing.
    pub const UNLIMITED: Self = Self { interval: Duration::ZERO, burst: Duration::from_secs(1) };

    /// `count` uses in each `period`, even all at once.
    pub fn new(count: NonZeroU32, period: Duration) -> Self {
        let interval = period / count.get();
        Self { interval, burst: interval * count.get() }
    }
}

/// A token bucket, kept as the time at which it is full again. A cost is the time that it takes
/// to earn the tokens back.
#[derive(Clone, Copy, Debug, Default)]
pub struct TokenBucket {
    full_at: Duration,
}

impl TokenBucket {
    /// Spends `cost` unless the bucket is empty. That may overdraw it, so that a packet which is
    /// larger than the bucket can pass at all.
    #[inline]
    pub fn try_spend(&mut self, cost: Duration, burst: Duration, now: Duration) -> bool {
        let is_allowed = self.balance(burst, now) > Duration::ZERO;
        if is_allowed {
            self.spend(cost, now);
        }
        is_allowed
    }

    #[inline]
    pub(crate) fn spend(&mut self, cost: Duration, now: Duration) {
        self.full_at = self.full_at.max(now) + cost;
    }

    #[inline]
    pub(crate) fn balance(&self, burst: Duration, now: Duration) -> Duration {
        (now + burst).saturating_sub(self.full_at.max(now))
    }

    pub(crate) fn is_full(&self, now: Duration) -> bool {
        self.full_at <= now
    }
}
