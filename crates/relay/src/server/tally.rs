//! How many of something each holder has.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

use super::random::KeyedHasher;

/// A holder with none takes up no memory.
pub(super) struct Tally<K>(HashMap<K, usize, KeyedHasher>);

impl<K: Hash + Eq> Tally<K> {
    pub(super) fn new(hasher: KeyedHasher) -> Self {
        Self(HashMap::with_hasher(hasher))
    }

    pub(super) fn of<Q: Hash + Eq + ?Sized>(&self, holder: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.0.get(holder).copied().unwrap_or(0)
    }

    pub(super) fn add(&mut self, holder: K) {
        *self.0.entry(holder).or_default() += 1;
    }

    pub(super) fn subtract(&mut self, holder: &K) {
        match self.0.get_mut(holder) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = self.0.remove(holder),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
