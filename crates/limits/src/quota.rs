//! Counts the things that addresses hold, in all and for each.

use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::counts::Counts;
use crate::source::Source;

/// A bound on all addresses together, and one on each.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// For all addresses together.
    pub total: usize,
    /// For one IPv4 address or IPv6 /64.
    pub per_address: usize,
}

impl Limit {
    /// Allows everything.
    pub const NONE: Self = Self { total: usize::MAX, per_address: usize::MAX };
}

/// Which bound of a [`Limit`] was in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceeded {
    /// [`Limit::total`].
    Total,
    /// [`Limit::per_address`].
    PerAddress,
}

#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub(crate) total: usize,
    pub(crate) by_source: Counts<Source>,
}

/// Hands out permits within a [`Limit`]. Clones share them.
#[derive(Clone, Debug)]
pub struct Quota {
    limit: Limit,
    usage: Arc<Mutex<Usage>>,
}

/// One unit of a [`Quota`], which is given back when this is dropped.
#[derive(Debug)]
pub struct Permit {
    usage: Arc<Mutex<Usage>>,
    per_address: usize,
    holders: SmallVec<[Source; 1]>,
}

impl Quota {
    /// A quota with no permits out.
    pub fn new(limit: Limit) -> Self {
        Self { limit, usage: Arc::default() }
    }

    /// The permits that are out.
    pub fn used(&self) -> usize {
        self.usage.lock().total
    }

    /// One permit, which counts once in the total and once for each address that shares it. If
    /// both bounds are in the way, the error names the total.
    pub fn acquire(&self, holders: impl IntoIterator<Item = IpAddr>) -> Result<Permit, Exceeded> {
        let mut holders: SmallVec<_> = holders.into_iter().map(Source::of).collect();
        holders.sort_unstable();
        holders.dedup();
        let mut usage = self.usage.lock();
        if usage.total >= self.limit.total {
            return Err(Exceeded::Total);
        }
        if holders.iter().any(|holder| usage.by_source.get(holder) >= self.limit.per_address) {
            return Err(Exceeded::PerAddress);
        }
        usage.total += 1;
        for &holder in &holders {
            usage.by_source.add(holder, 1);
        }
        Ok(Permit { usage: self.usage.clone(), per_address: self.limit.per_address, holders })
    }
}

impl Permit {
    /// Counts this permit for one more address, unless it does already.
    pub fn share_with(&mut self, address: IpAddr) -> Result<(), Exceeded> {
        let (holder, mut usage) = (Source::of(address), self.usage.lock());
        if !self.holders.contains(&holder) {
            if usage.by_source.get(&holder) >= self.per_address {
                return Err(Exceeded::PerAddress);
            }
            usage.by_source.add(holder, 1);
            self.holders.push(holder);
        }
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut usage = self.usage.lock();
        usage.total -= 1;
        for holder in &self.holders {
            usage.by_source.subtract(holder, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permit_counts_once_for_each_holder_until_it_is_dropped() {
        let quota = Quota::new(Limit { total: 3, per_address: 2 });
        let take = |holders: &[&str]| quota.acquire(holders.iter().map(|ip| ip.parse().unwrap()));
        let shared = take(&["2001:db8::1", "192.0.2.1", "2001:db8::2"]).unwrap();
        let own = take(&["2001:db8::3"]).unwrap();
        assert_eq!(take(&["192.0.2.2", "2001:db8::4"]).err(), Some(Exceeded::PerAddress));
        let mut other = take(&["192.0.2.1"]).unwrap();
        let mut share = |ip: &str| other.share_with(ip.parse().unwrap());
        assert_eq!(["192.0.2.1", "192.0.2.3"].map(&mut share), [Ok(()); 2]);
        assert_eq!(share("2001:db8::4"), Err(Exceeded::PerAddress));
        assert_eq!(take(&["192.0.2.2"]).err(), Some(Exceeded::Total));

        drop(shared);
        assert!(take(&["2001:db8::4", "192.0.2.1"]).is_ok());
        drop((own, other));
        assert!(quota.used() == 0 && quota.usage.lock().by_source.is_empty());
    }
}
