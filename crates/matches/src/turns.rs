//! Lets one task at a time work on a name, without a lock for each name.

use std::hash::{BuildHasher, Hash, RandomState};

use tokio::sync::{Mutex, MutexGuard};

/// Far more than the connections to the database, for which those who have a turn wait.
const LOCKS: usize = 256;

/// Names may share a lock, so a task holds one turn of a set at most.
pub(crate) struct Turns {
    hasher: RandomState,
    locks: Box<[Mutex<()>]>,
}

impl Turns {
    pub(crate) fn new() -> Self {
        Self { hasher: RandomState::new(), locks: (0..LOCKS).map(|_| Mutex::new(())).collect() }
    }

    pub(crate) async fn take(&self, name: impl Hash) -> MutexGuard<'_, ()> {
        self.locks[self.hasher.hash_one(name) as usize % LOCKS].lock().await
    }
}
