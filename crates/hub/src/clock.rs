//! The hub's clock.

use std::time::Instant;

/// Read through tokio, so that a test can pause it.
pub(crate) fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}
