//! Unpredictable values, all derived from one seed.

use std::hash::BuildHasher;

use siphasher::sip::SipHasher13;
use siphasher::sip128::SipHasher24;

/// A secret that the driver draws from the system.
pub type Seed = [u8; 16];

/// SipHash in counter mode.
pub(super) struct Random {
    function: SipHasher24,
    counter: u64,
}

impl Random {
    pub(super) fn new(seed: &Seed) -> Self {
        Self { function: SipHasher24::new_with_key(seed), counter: 0 }
    }

    pub(super) fn bytes(&mut self) -> [u8; 16] {
        self.counter += 1;
        self.function.hash(&self.counter.to_le_bytes()).as_bytes()
    }

    pub(super) fn hasher(&mut self) -> KeyedHasher {
        KeyedHasher(SipHasher13::new_with_key(&self.bytes()))
    }
}

/// Keeps clients from choosing addresses that collide, as `RandomState` does with system
/// randomness.
pub(super) struct KeyedHasher(SipHasher13);

impl BuildHasher for KeyedHasher {
    type Hasher = SipHasher13;

    fn build_hasher(&self) -> SipHasher13 {
        self.0
    }
}
