//! What the hub counts.

/// The hub's counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stats {
    /// WebSockets, matchbox's too, and HTTP API requests that are open.
    pub connections: usize,
    /// deepstream connections ever made.
    pub sessions_opened: u64,
    /// Messages ever received on those.
    pub messages: u64,
    /// Records in the database.
    pub records: u64,
    /// Their size.
    pub stored_bytes: u64,
    /// The size of the records that are in memory.
    pub resident_bytes: u64,
    /// Whether the last write to the database failed.
    pub is_storage_failing: bool,
}
