//! A rate limit for one sender.

use std::time::Duration;

use crate::limits::BLOCK_BYTES;
use crate::{MatchTime, Refusal};

/// How much of the budget may be spent at once, by default.
const BURST: Duration = Duration::from_secs(1);

/// A number of units a second, by the generic cell rate algorithm (GCRA).
pub(crate) struct Budget {
    per_unit: Duration,
    burst: Duration,
    /// When the budget is full again: GCRA's theoretical arrival time.
    paid_at: MatchTime,
}

impl Budget {
    pub(crate) fn per_second(units: u32) -> Self {
        Self { per_unit: Duration::from_secs(1) / units, burst: BURST, paid_at: MatchTime::NEVER }
    }

    /// The units of this long may be spent at once.
    pub(crate) fn with_burst(self, burst: Duration) -> Self {
        Self { burst, ..self }
    }

    pub(crate) fn is_spent(&self, now: MatchTime) -> bool {
        self.paid_at > now + self.burst
    }

    pub(crate) fn spend_blocks(&mut self, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        self.spend(bytes.len().div_ceil(BLOCK_BYTES) as u32, now)
    }

    pub(crate) fn spend(&mut self, units: u32, now: MatchTime) -> Result<(), Refusal> {
        if self.is_spent(now) {
            return Err(Refusal::Flood);
        }
        self.paid_at = self.paid_at.max(now) + self.per_unit * units;
        Ok(())
    }
}
