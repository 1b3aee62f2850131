//! Closes a replay over several updates.
//!
//! The close signs a digest of the whole replay. For a match of hours that takes seconds to
//! compute, and the other matches on the same thread must not wait for it.

use sha2::{Digest, Sha256};
use tickseal_sim::format::Close;
use tickseal_sim::{Hex, Tick};

use crate::ledger::Ledger;
use crate::limits::MAX_HASHED_PER_UPDATE;

/// A digest under way. The ledger must not change until it is done.
pub(super) struct Closing {
    last: Tick,
    hasher: Sha256,
    /// The last tick whose lines are hashed.
    hashed: Option<Tick>,
}

impl Closing {
    /// For a replay that ends at tick `last`.
    pub(super) fn at(last: Tick) -> Self {
        Self { last, hasher: Sha256::new(), hashed: None }
    }

    /// Hashes the next ticks, and gives the close to sign if they were the last.
    pub(super) fn advance(&mut self, ledger: &Ledger) -> Option<Close> {
        let through = self.last.min(self.hashed.unwrap_or(0) + MAX_HASHED_PER_UPDATE);
        let (after, counts) = (self.hashed.replace(through), ledger.attestations.counts());
        ledger.write_after(after, through, &counts, &mut |line| {
            self.hasher.update(format!("{line}\n"));
        });
        (through == self.last)
            .then(|| Close { digest: Hex(self.hasher.finalize_reset().into()), tick: through })
    }
}
