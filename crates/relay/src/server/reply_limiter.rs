//! Keeps requests with a forged source from turning the relay into a flood against that address.

use std::hash::BuildHasher;
use std::net::IpAddr;
use std::time::Duration;

use super::random::KeyedHasher;
use crate::limits::{REPLY_BUCKETS, REPLY_BURST, REPLY_INTERVAL};

/// A fixed table of budgets that sources share by hash, so that none of them takes up memory.
pub(super) struct ReplyLimiter {
    hasher: KeyedHasher,
    /// The uptime at which each budget is whole again.
    refilled_at: Vec<Duration>,
}

impl ReplyLimiter {
    pub(super) fn new(hasher: KeyedHasher) -> Self {
        Self { hasher, refilled_at: vec![Duration::ZERO; REPLY_BUCKETS] }
    }

    /// Spends one reply of the source's budget, if there is one left.
    pub(super) fn allow(&mut self, source: IpAddr, now: Duration) -> bool {
        let bucket = &mut self.refilled_at[self.hasher.hash_one(source) as usize % REPLY_BUCKETS];
        let refilled_at = now.max(*bucket) + REPLY_INTERVAL;
        let allowed = refilled_at <= now + REPLY_INTERVAL * REPLY_BURST;
        if allowed {
            *bucket = refilled_at;
        }
        allowed
    }
}
