//! How long a call waits for PostgreSQL to answer.

use std::time::Duration;

/// The wait for the statements of one call.
pub(crate) const DEADLINE: Duration = Duration::from_secs(10);
/// The same for a statement that reads a whole table.
pub(crate) const SCAN_DEADLINE: Duration = Duration::from_secs(120);
