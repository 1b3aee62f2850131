//! How often one address may do something.

use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

/// The most addresses that are remembered at once. Past it, all are refused until some expire.
const MAX_ADDRESSES: usize = 100_000;
const CHECKS_BETWEEN_SWEEPS: usize = 4096;

/// A token bucket for each IPv4 address and each IPv6 /64.
#[derive(Debug)]
pub struct RateLimit {
    buckets: Option<DefaultKeyedRateLimiter<IpAddr>>,
    checks: AtomicUsize,
}

impl RateLimit {
    /// Allows `count` a minute, even all at once. Without a count, it allows everything.
    pub fn per_minute(count: Option<NonZeroU32>) -> Self {
        Self::new(count.map(Quota::per_minute))
    }

    /// The same for a day.
    pub fn per_day(count: Option<NonZeroU32>) -> Self {
        let quota = |count: NonZeroU32| {
            Some(Quota::with_period(Duration::from_hours(24) / count.get())?.allow_burst(count))
        };
        Self::new(count.and_then(quota))
    }

    fn new(quota: Option<Quota>) -> Self {
        let buckets = quota.map(RateLimiter::keyed);
        Self { buckets, checks: AtomicUsize::new(0) }
    }

    /// Counts one attempt, and says whether it may go ahead.
    pub fn allows(&self, address: IpAddr) -> bool {
        self.allows_many(address, NonZeroU32::MIN)
    }

    /// The same for `count` at once: all of them, or none.
    pub fn allows_many(&self, address: IpAddr, count: NonZeroU32) -> bool {
        let Some(buckets) = &self.buckets else { return true };
        if self.checks.fetch_add(1, Ordering::Relaxed).is_multiple_of(CHECKS_BETWEEN_SWEEPS) {
            buckets.retain_recent();
        }
        buckets.len() < MAX_ADDRESSES
            && matches!(buckets.check_key_n(&subscriber(address), count), Ok(Ok(())))
    }
}

/// What counts as one address: an IPv4 address, or an IPv6 /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_s_allowance_is_taken_whole_or_not_at_all() {
        let limit = RateLimit::per_day(NonZeroU32::new(10));
        let allows =
            |count| limit.allows_many([192, 0, 2, 1].into(), NonZeroU32::new(count).unwrap());
        assert!(!allows(11) && allows(6) && !allows(5) && allows(4) && !allows(1));
    }

    #[test]
    fn addresses_of_one_subscriber_share_a_bucket() {
        let limit = RateLimit::per_minute(NonZeroU32::new(1));
        let allows = |address: &str| limit.allows(address.parse().unwrap());
        assert!(allows("192.0.2.1") && !allows("::ffff:192.0.2.1") && allows("192.0.2.2"));
        assert!(allows("2001:db8::1") && !allows("2001:db8::2") && allows("2001:db8:0:1::1"));
    }
}
