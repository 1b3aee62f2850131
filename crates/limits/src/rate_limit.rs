//! How often one address may do something.

use std::hash::RandomState;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::rate_table::RateTable;
use crate::source::Source;
use crate::token_bucket::Rate;

/// Addresses that have a bucket of their own. [`RateTable`] says what becomes of further ones.
const MAX_ADDRESSES: usize = 100_000;

/// One rate, kept for each address.
#[derive(Debug)]
pub struct RateLimit {
    /// Absent if everything is allowed.
    table: Option<Mutex<RateTable<RandomState>>>,
    /// The first time that it was given, from which the table counts.
    epoch: OnceLock<Instant>,
}

impl RateLimit {
    /// Without a rate, it allows everything.
    pub fn new(rate: Option<Rate>) -> Self {
        let table = rate.map(|rate| RateTable::new(rate, MAX_ADDRESSES, RandomState::new()).into());
        Self { table, epoch: OnceLock::new() }
    }

    /// Allows `count` a minute, even all at once. Without a count, it allows everything.
    pub fn per_minute(count: Option<NonZeroU32>) -> Self {
        Self::new(count.map(|count| Rate::new(count, Duration::from_mins(1))))
    }

    /// Like [`Self::per_minute`], for a day.
    pub fn per_day(count: Option<NonZeroU32>) -> Self {
        Self::new(count.map(|count| Rate::new(count, Duration::from_hours(24))))
    }

    /// Says whether one attempt may go ahead, and if so counts it.
    pub fn allows(&self, address: IpAddr, now: Instant) -> bool {
        self.allows_many(address, NonZeroU32::MIN, now)
    }

    /// Like [`Self::allows`], for `count` at once: all of them, or none.
    pub fn allows_many(&self, address: IpAddr, count: NonZeroU32, now: Instant) -> bool {
        let Some(table) = &self.table else { return true };
        let (source, now, mut table) = (Source::of(address), self.elapsed(now), table.lock());
        let is_allowed = table.can_afford(source, count.get(), now);
        if is_allowed {
            table.spend(source, count.get(), now);
        }
        is_allowed
    }

    /// Whether the address has nothing left. With [`Self::spend`], it limits work whose cost is
    /// known only afterwards, such as a login that may fail.
    pub fn is_exhausted(&self, address: IpAddr, now: Instant) -> bool {
        let Some(table) = &self.table else { return false };
        table.lock().is_exhausted(Source::of(address), self.elapsed(now))
    }

    /// Counts uses whatever is left. The address stays exhausted until it has earned them back.
    pub fn spend(&self, address: IpAddr, uses: u32, now: Instant) {
        if let Some(table) = &self.table {
            table.lock().spend(Source::of(address), uses, self.elapsed(now));
        }
    }

    fn elapsed(&self, now: Instant) -> Duration {
        now.saturating_duration_since(*self.epoch.get_or_init(|| now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_day_s_allowance_is_taken_whole_or_not_at_all() {
        let (limit, now) = (RateLimit::per_day(NonZeroU32::new(10)), Instant::now());
        let allows =
            |count| limit.allows_many([192, 0, 2, 1].into(), NonZeroU32::new(count).unwrap(), now);
        assert!(!allows(11) && allows(6) && !allows(5) && allows(4) && !allows(1));
    }

    #[test]
    fn addresses_of_one_source_share_a_bucket() {
        let (limit, now) = (RateLimit::per_minute(NonZeroU32::new(1)), Instant::now());
        let allows = |address: &str| limit.allows(address.parse().unwrap(), now);
        assert!(allows("192.0.2.1") && !allows("::ffff:192.0.2.1") && allows("192.0.2.2"));
        assert!(allows("2001:db8::1") && !allows("2001:db8::2") && allows("2001:db8:0:1::1"));
    }

    #[test]
    fn a_use_is_earned_back_after_its_interval_and_refusals_do_not_delay_that() {
        let (limit, start) = (RateLimit::per_minute(NonZeroU32::new(2)), Instant::now());
        let allows = |seconds| limit.allows([192, 0, 2, 1].into(), start + seconds * SECOND);
        assert_eq!([0, 0, 0, 29, 30, 30].map(allows), [true, true, false, false, true, false]);
    }

    #[test]
    fn an_ipv6_network_shares_one_rate_and_gets_it_back() {
        let rate = Rate { interval: SECOND / 10, burst: SECOND };
        let (limit, now) = (RateLimit::new(Some(rate)), Instant::now());
        let [a, b, other] = ["fd00::1", "fd00::2", "fd00:0:0:1::1"].map(|a| a.parse().unwrap());
        limit.spend(a, 11, now);
        assert!(limit.is_exhausted(b, now));
        assert!(!limit.is_exhausted(other, now));
        assert!(!limit.is_exhausted(b, now + SECOND));
    }
}
