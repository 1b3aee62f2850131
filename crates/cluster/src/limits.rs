//! Every timeout and every bound of the link to the bus.

use std::time::Duration;

/// How long after its last heartbeat a node counts as gone.
pub const LEASE: Duration = Duration::from_secs(8);
/// The time between heartbeats.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long Redis has to accept a connection, or to answer.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(4);
/// The time between attempts to connect.
pub(crate) const RETRY_DELAY: Duration = Duration::from_millis(250);
/// What may wait to go to the bus, or to be read from one port. Past it the node reconnects.
pub(crate) const MAX_QUEUED_BYTES: usize = 128 << 20;
/// Added to the size of each message, so that a bound in bytes also bounds their number.
pub(crate) const MESSAGE_OVERHEAD: usize = 128;
/// Added to the size of each query of the directory, which takes its script along to Redis.
pub(crate) const QUERY_OVERHEAD: usize = 1536;
/// Channels or directory entries that are sent together, when a node restores them after a gap.
pub(crate) const NAMES_AT_ONCE: usize = 1024;
/// With this much waiting to go to the bus, senders are asked to slow down.
pub(crate) const CONGESTED_BYTES: usize = 1 << 20;
