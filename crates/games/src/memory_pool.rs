//! Bounds the memory of all the games that are being verified.
//!
//! A game that needs more than there is waits, since a verdict must not depend on what else runs.
//! Small games share a pool. One that outgrows its share, or finds the pool empty, takes a turn in
//! which it may grow to the sandbox's limit. Whoever has a turn waits for nothing, so all finish.

use std::num::NonZeroUsize;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};

use crate::limits::{MAX_POOL_SHARE_BYTES, POOL_BYTES};

/// Memory for games that are verified side by side. Clones share it.
#[derive(Clone)]
pub struct MemoryPool(Arc<Pool>);

struct Pool {
    free: Mutex<Free>,
    freed: Condvar,
}

struct Free {
    bytes: usize,
    turns: usize,
}

/// What one instance of a game holds, until this is dropped.
pub(crate) struct Share {
    pool: Arc<Pool>,
    bytes: usize,
    has_turn: bool,
}

impl MemoryPool {
    /// With a pool and a turn for each of the `workers`.
    pub fn new(workers: NonZeroUsize) -> Self {
        let free = Free { bytes: POOL_BYTES.saturating_mul(workers.get()), turns: workers.get() };
        Self(Arc::new(Pool { free: Mutex::new(free), freed: Condvar::new() }))
    }

    pub(crate) fn share(&self) -> Share {
        Share { pool: self.0.clone(), bytes: 0, has_turn: false }
    }
}

impl Share {
    /// Blocks until the game may have that much in all.
    pub(crate) fn grow_to(&mut self, bytes: usize) {
        let mut free = self.pool.free.lock();
        while !self.has_turn && self.bytes < bytes {
            if bytes <= MAX_POOL_SHARE_BYTES && bytes - self.bytes <= free.bytes {
                free.bytes -= bytes - self.bytes;
                self.bytes = bytes;
            } else if free.turns > 0 {
                free.turns -= 1;
                free.bytes += std::mem::take(&mut self.bytes);
                self.has_turn = true;
                self.pool.freed.notify_all();
            } else {
                self.pool.freed.wait(&mut free);
            }
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut free = self.pool.free.lock();
        free.bytes += self.bytes;
        free.turns += usize::from(self.has_turn);
        self.pool.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;
    use std::thread;
    use std::time::Duration;

    use serde_json::json;
    use tickseal_sim::verify::Trust;

    use super::*;
    use crate::{Games, audit_within};

    #[test]
    fn a_replay_waits_while_other_games_have_all_the_memory() {
        let pool = MemoryPool::new(NonZeroUsize::MIN);
        let take = |bytes| {
            let mut share = pool.share();
            share.grow_to(bytes);
            share
        };
        let mut large = take(1);
        large.grow_to(MAX_POOL_SHARE_BYTES + 1);
        let mut small: Vec<_> = (0..4).map(|_| take(POOL_BYTES / 4)).collect();
        large.grow_to(usize::MAX);

        let mut games = Games::new(Vec::new());
        let module = games.add(include_bytes!("../../../examples/snakes/snakes.wasm").into());
        let header = json!({ "log": {
            "format": 1, "module": module.unwrap(), "options": "", "seats": 2,
            "seed": "07".repeat(32), "tickMicros": 100_000,
        }});
        let log = format!("{header}\n");
        let audit = || audit_within(Cursor::new(&log), &games, Trust::default(), Some(&pool));
        thread::scope(|scope| {
            let audited = scope.spawn(audit);
            // Counts the threads that were waiting.
            while pool.0.freed.notify_all() == 0 {
                assert!(!audited.is_finished(), "{:?}", audited.join());
                thread::sleep(Duration::from_millis(1));
            }
            small.pop();
            assert!(!audited.join().unwrap().unwrap().is_game_missing);
        });

        drop((large, small));
        let free = pool.0.free.lock();
        assert_eq!((free.bytes, free.turns), (POOL_BYTES, 1));
    }
}
