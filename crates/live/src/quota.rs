//! Counts what addresses hold, in all and for each.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tickseal_limits::subscriber;

use super::limits::Count;

/// Which bound was in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exceeded {
    Total,
    PerAddress,
}

pub(super) struct Quota {
    limit: Count,
    held: Arc<Mutex<Held>>,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

/// One place, which is given back when this is dropped.
pub(super) struct Place {
    held: Arc<Mutex<Held>>,
    holders: Vec<IpAddr>,
}

impl Quota {
    /// Without a limit, it allows everything.
    pub(super) fn new(limit: Option<Count>) -> Self {
        let limit = limit.unwrap_or(Count { total: usize::MAX, per_address: usize::MAX });
        Self { limit, held: Arc::default() }
    }

    pub(super) fn taken(&self) -> usize {
        self.held.lock().total
    }

    /// One place, which counts once for each of the addresses that share it.
    pub(super) fn take(
        &self,
        holders: impl IntoIterator<Item = IpAddr>,
    ) -> Result<Place, Exceeded> {
        let mut holders: Vec<_> = holders.into_iter().map(subscriber).collect();
        holders.sort_unstable();
        holders.dedup();
        let mut held = self.held.lock();
        if held.total >= self.limit.total {
            return Err(Exceeded::Total);
        }
        let count = |holder| held.by_address.get(holder).copied().unwrap_or(0);
        if holders.iter().any(|holder| count(holder) >= self.limit.per_address) {
            return Err(Exceeded::PerAddress);
        }
        held.total += 1;
        holders.iter().for_each(|&holder| *held.by_address.entry(holder).or_default() += 1);
        Ok(Place { held: self.held.clone(), holders })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut held = self.held.lock();
        held.total -= 1;
        for holder in &self.holders {
            match held.by_address.get_mut(holder) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = held.by_address.remove(holder),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_counts_once_for_each_holder_until_it_is_dropped() {
        let quota = Quota::new(Some(Count { total: 3, per_address: 2 }));
        let take = |holders: &[&str]| quota.take(holders.iter().map(|text| text.parse().unwrap()));
        let shared = take(&["2001:db8::1", "192.0.2.1", "2001:db8::2"]).unwrap();
        let own = take(&["2001:db8::3"]).unwrap();
        assert_eq!(take(&["192.0.2.2", "2001:db8::4"]).err(), Some(Exceeded::PerAddress));
        let other = take(&["192.0.2.1"]).unwrap();
        assert_eq!(take(&["192.0.2.2"]).err(), Some(Exceeded::Total));

        drop(shared);
        assert!(take(&["2001:db8::4", "192.0.2.1"]).is_ok());
        drop((own, other));
        assert!(quota.held.lock().by_address.is_empty());
    }
}
