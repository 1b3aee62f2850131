//! How much of something each holder has.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};

/// A count for each key. A key whose count is zero takes up no memory.
#[derive(Debug)]
pub struct Counts<K, S = RandomState>(HashMap<K, usize, S>);

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<K: Hash + Eq, S: BuildHasher> Counts<K, S> {
    /// Clients choose the keys, so `hasher` needs a secret key.
    pub fn with_hasher(hasher: S) -> Self {
        Self(HashMap::with_hasher(hasher))
    }

    /// The count of `key`.
    pub fn get(&self, key: &K) -> usize {
        self.0.get(key).copied().unwrap_or(0)
    }

    /// Raises the count of `key`.
    pub fn add(&mut self, key: K, amount: usize) {
        if amount > 0 {
            *self.0.entry(key).or_default() += amount;
        }
    }

    /// Lowers the count of `key`.
    pub fn subtract(&mut self, key: &K, amount: usize) {
        match self.0.get_mut(key) {
            Some(count) if *count > amount => *count -= amount,
            _ => _ = self.0.remove(key),
        }
    }

    /// Whether every count is zero.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
