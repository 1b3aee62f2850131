//! Lets one task at a time work on a key, in memory that does not grow with the keys.

use std::hash::{BuildHasher, Hash, RandomState};

use tokio::sync::{Mutex, MutexGuard};

/// Far more than the connections to the database, for which most holders of a lock wait.
const LOCKS: usize = 256;

/// A striped lock. Keys may share a stripe, so a task that locked two keys could deadlock.
pub struct KeyedMutex {
    hasher: RandomState,
    locks: Box<[Mutex<()>]>,
}

impl Default for KeyedMutex {
    fn default() -> Self {
        Self { hasher: RandomState::new(), locks: (0..LOCKS).map(|_| Mutex::new(())).collect() }
    }
}

impl KeyedMutex {
    /// Waits until no other task holds `key`.
    pub async fn lock(&self, key: impl Hash) -> MutexGuard<'_, ()> {
        self.locks[self.hasher.hash_one(key) as usize % LOCKS].lock().await
    }
}
