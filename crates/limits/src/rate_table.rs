//! A token bucket for each source, in bounded memory.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::time::Duration;

use crate::source::Source;
use crate::token_bucket::{Rate, TokenBucket};

const OVERFLOW_BUCKETS: usize = 8192;
/// The least time between two searches for buckets that are full again.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// One rate, kept for each source. Times are durations since any fixed moment.
///
/// Up to `capacity` sources have a bucket of their own. Further ones share a fixed number of
/// overflow buckets, by a keyed hash. So a full table neither lifts the limit nor refuses
/// everybody: a new source is refused only if those that share its bucket have emptied it.
#[derive(Debug)]
pub struct RateTable<S> {
    rate: Rate,
    capacity: usize,
    own: HashMap<Source, TokenBucket, S>,
    /// Empty until `own` has been full.
    overflow: Vec<TokenBucket>,
    next_sweep: Duration,
}

impl<S: BuildHasher> RateTable<S> {
    /// `hasher` needs a secret key. Where sources can be forged, give a `capacity` of zero.
    pub fn new(rate: Rate, capacity: usize, hasher: S) -> Self {
        let own = HashMap::with_hasher(hasher);
        Self { rate, capacity, own, overflow: Vec::new(), next_sweep: Duration::ZERO }
    }

    /// Whether the source has nothing left.
    pub fn is_exhausted(&self, source: Source, now: Duration) -> bool {
        self.balance(source, now).is_zero()
    }

    /// Counts uses whatever is left. The source stays exhausted until it has earned them back.
    pub fn spend(&mut self, source: Source, uses: u32, now: Duration) {
        let cost = self.rate.interval * uses;
        self.bucket_mut(source, now).spend(cost, now);
    }

    /// Counts one use, unless the source is exhausted.
    pub fn try_spend(&mut self, source: Source, now: Duration) -> bool {
        let Rate { interval, burst } = self.rate;
        self.bucket_mut(source, now).try_spend(interval, burst, now)
    }

    /// Whether the source has earned this many whole uses.
    pub(crate) fn can_afford(&self, source: Source, uses: u32, now: Duration) -> bool {
        self.balance(source, now) >= self.rate.interval * uses
    }

    fn balance(&self, source: Source, now: Duration) -> Duration {
        self.bucket(source).balance(self.rate.burst, now)
    }

    fn bucket(&self, source: Source) -> TokenBucket {
        let bucket = self.own.get(&source).or_else(|| self.overflow.get(self.index(source)));
        bucket.copied().unwrap_or_default()
    }

    fn bucket_mut(&mut self, source: Source, now: Duration) -> &mut TokenBucket {
        if now >= self.next_sweep {
            self.next_sweep = now + SWEEP_INTERVAL;
            self.own.retain(|_, bucket| !bucket.is_full(now));
        }
        if self.own.len() < self.capacity || self.own.contains_key(&source) {
            // A source that leaves an overflow bucket takes its balance along.
            let bucket = self.bucket(source);
            return self.own.entry(source).or_insert(bucket);
        }
        let index = self.index(source);
        self.overflow.resize(OVERFLOW_BUCKETS, TokenBucket::default());
        &mut self.overflow[index]
    }

    fn index(&self, source: Source) -> usize {
        self.own.hasher().hash_one(source) as usize % OVERFLOW_BUCKETS
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, DefaultHasher};
    use std::net::Ipv4Addr;

    use super::*;

    const CAPACITY: u32 = 100;
    const MINUTE: Duration = Duration::from_secs(60);
    const START: Duration = Duration::ZERO;

    type Table = RateTable<BuildHasherDefault<DefaultHasher>>;

    fn source(number: u32) -> Source {
        Source::of(Ipv4Addr::from_bits(number).into())
    }

    /// Allows three uses at once. The first sources have had one each.
    fn full_table() -> Table {
        let rate = Rate { interval: MINUTE, burst: 3 * MINUTE };
        let mut table = Table::new(rate, CAPACITY as usize, BuildHasherDefault::new());
        (0..CAPACITY).for_each(|number| table.spend(source(number), 1, START));
        table
    }

    fn allowed_uses(table: &mut Table, number: u32, now: Duration) -> usize {
        (0..10).filter(|_| table.try_spend(source(number), now)).count()
    }

    #[test]
    fn with_a_full_table_a_new_source_is_neither_refused_nor_unlimited() {
        let mut table = full_table();
        assert_eq!([1000, 1001].map(|number| allowed_uses(&mut table, number, START)), [3, 3]);
        assert_eq!(table.own.len(), CAPACITY as usize);
    }

    #[test]
    fn a_flood_of_new_sources_is_limited_in_all_and_costs_known_sources_nothing() {
        let mut table = full_table();
        let allowed = (1000..101_000).filter(|&number| table.try_spend(source(number), START));
        assert!(allowed.count() <= 3 * OVERFLOW_BUCKETS);
        assert_eq!(allowed_uses(&mut table, 0, START), 2);
    }

    #[test]
    fn idle_sources_make_room_and_the_source_that_takes_it_gets_no_second_burst() {
        let mut table = full_table();
        assert_eq!(allowed_uses(&mut table, 1000, START), 3);
        assert_eq!(allowed_uses(&mut table, 1000, MINUTE), 1);
        assert_eq!(table.own.keys().collect::<Vec<_>>(), [&source(1000)]);
    }
}
