//! Rates. Each use moves a mark into the future, and the mark may lead the clock by one burst.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::limits::{FLOOD_TIMEOUT, MAX_RATED_ADDRESSES, MESSAGE_BURST};

/// Whoever has one IPv6 address usually has its whole /64.
pub(crate) fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// The messages of one connection.
pub(crate) struct Pace {
    cost: Duration,
    mark: Instant,
    slowed_since: Option<Instant>,
}

/// A connection has been over its rate for too long.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Flood;

impl Pace {
    pub(crate) fn new(per_second: u32, now: Instant) -> Self {
        Self { cost: Duration::from_secs(1) / per_second.max(1), mark: now, slowed_since: None }
    }

    /// Counts a message, and says how long it must wait. A burst is slowed and loses nothing.
    pub(crate) fn count(&mut self, now: Instant) -> Result<Duration, Flood> {
        self.mark = self.mark.max(now) + self.cost;
        let lead = self.mark - now;
        if lead <= MESSAGE_BURST / 2 {
            self.slowed_since = None;
        } else if lead > MESSAGE_BURST
            && now - *self.slowed_since.get_or_insert(now) > FLOOD_TIMEOUT
        {
            return Err(Flood);
        }
        Ok(lead.saturating_sub(MESSAGE_BURST))
    }
}

/// One rate, kept for each address.
pub(crate) struct AddressRate {
    cost: Duration,
    burst: Duration,
    marks: Mutex<HashMap<IpAddr, Instant>>,
}

impl AddressRate {
    pub(crate) fn new(count: u32, period: Duration, burst: Duration) -> Self {
        let cost = if count == u32::MAX { Duration::ZERO } else { period / count.max(1) };
        Self { cost, burst, marks: Mutex::default() }
    }

    pub(crate) fn is_exhausted(&self, address: IpAddr, now: Instant) -> bool {
        self.marks.lock().get(&network(address)).is_some_and(|&mark| mark > now + self.burst)
    }

    /// With the table full, a new address goes uncounted rather than being locked out.
    pub(crate) fn count(&self, address: IpAddr, uses: u32, now: Instant) {
        let (address, mut marks) = (network(address), self.marks.lock());
        if marks.len() < MAX_RATED_ADDRESSES || marks.contains_key(&address) {
            let mark = marks.entry(address).or_insert(now);
            *mark = now.max(*mark) + self.cost * uses;
        }
    }

    /// Forgets the addresses that have their whole burst back.
    pub(crate) fn prune(&self, now: Instant) {
        self.marks.lock().retain(|_, mark| *mark > now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_burst_is_slowed_to_the_rate_and_a_flood_is_ended() {
        let start = Instant::now();
        let (mut pace, mut now, mut passed) = (Pace::new(100, start), start, 0);
        while let Ok(wait) = pace.count(now) {
            now += wait;
            passed += 1;
        }
        assert_eq!((now - start).as_secs(), FLOOD_TIMEOUT.as_secs());
        assert_eq!(passed / 100, (MESSAGE_BURST + FLOOD_TIMEOUT).as_secs());
    }

    #[test]
    fn bursts_with_pauses_between_them_are_no_flood() {
        let mut now = Instant::now();
        let mut pace = Pace::new(100, now);
        for _ in 0..20 {
            (0..500).for_each(|_| now += pace.count(now).unwrap());
            now += MESSAGE_BURST;
        }
    }

    #[test]
    fn an_ipv6_network_shares_one_rate_and_gets_it_back() {
        let (rate, now) = (AddressRate::new(10, SECOND, SECOND), Instant::now());
        let [a, b, other] = ["fd00::1", "fd00::2", "fd00:0:0:1::1"].map(|a| a.parse().unwrap());
        rate.count(a, 11, now);
        assert!(rate.is_exhausted(b, now));
        assert!(!rate.is_exhausted(other, now));
        assert!(!rate.is_exhausted(b, now + SECOND));
    }
}
