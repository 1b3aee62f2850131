//! Limits on how often something may happen.

use std::hash::BuildHasher;
use std::num::NonZero;
use std::time::Duration;

use super::random::KeyedHasher;
use crate::limits::{BYTE_RATE_BURST, SOURCE_BUCKETS, SOURCE_BURST, SOURCE_INTERVAL};
use crate::source::Source;

/// A token bucket, kept as the uptime at which it is full again. The last thing that it allows may
/// overdraw it, so that a packet larger than the bucket can pass at all.
#[derive(Clone, Copy, Default)]
pub(super) struct Allowance {
    full_at: Duration,
}

impl Allowance {
    /// Whether `bytes` more are within the rate, in which case they are counted.
    pub(super) fn spend_bytes(&mut self, bytes: u64, rate: NonZero<u64>, now: Duration) -> bool {
        self.spend(Duration::from_nanos(bytes * 1_000_000_000 / rate), BYTE_RATE_BURST, now)
    }

    fn spend(&mut self, cost: Duration, burst: Duration, now: Duration) -> bool {
        let allowed = !self.is_spent(burst, now);
        if allowed {
            self.full_at = self.full_at.max(now) + cost;
        }
        allowed
    }

    fn is_spent(&self, burst: Duration, now: Duration) -> bool {
        self.full_at >= now + burst
    }
}

/// A fixed table of allowances that sources share by hash, so that none of them takes up memory.
pub(super) struct SourceLimiter {
    hasher: KeyedHasher,
    /// Empty if there is no limit.
    buckets: Vec<Allowance>,
}

impl SourceLimiter {
    const BURST: Duration = SOURCE_INTERVAL.saturating_mul(SOURCE_BURST);

    pub(super) fn new(hasher: KeyedHasher, enabled: bool) -> Self {
        Self {
            hasher,
            buckets: vec![Allowance::default(); if enabled { SOURCE_BUCKETS } else { 0 }],
        }
    }

    /// Whether the source may have one more, in which case it is counted.
    pub(super) fn spend(&mut self, source: Source, now: Duration) -> bool {
        let index = self.index(source);
        self.buckets.get_mut(index).is_none_or(|b| b.spend(SOURCE_INTERVAL, Self::BURST, now))
    }

    pub(super) fn is_spent(&self, source: Source, now: Duration) -> bool {
        self.buckets.get(self.index(source)).is_some_and(|b| b.is_spent(Self::BURST, now))
    }

    fn index(&self, source: Source) -> usize {
        self.hasher.hash_one(source) as usize % SOURCE_BUCKETS
    }
}
