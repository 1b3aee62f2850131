//! Every timeout and every bound of the hub.

use std::time::Duration;

/// Clients cannot emit, write or provide names that start with this.
pub const RESERVED_PREFIX: &str = "tickseal/";

/// How often timeouts are looked at, and so how late one can fire.
pub(crate) const TIMER_RESOLUTION: Duration = Duration::from_millis(100);
/// How long a peer gets to take the last bytes of a handshake or of a closing connection.
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(1);
/// How long to leave a database alone after it refused a commit.
pub(crate) const COMMIT_RETRY_DELAY: Duration = Duration::from_secs(1);
/// Records fetched by one query, which bounds what is in memory before it has been counted.
pub(crate) const RECORDS_PER_LOAD: usize = 64;
/// Messages that an in-process client may leave unread.
pub(crate) const MAX_INBOX_MESSAGES: usize = 65_536;
/// Added to the size of each record and call, so that a bound in bytes also bounds their number.
pub(crate) const ENTRY_OVERHEAD: usize = 256;

const MIB: usize = 1024 * 1024;

/// The hub's settings. Times and the message size default to those of a deepstream server.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// How long a connection may stay without logging in.
    pub login_timeout: Duration,
    /// The time between WebSocket pings. A peer that is silent for two of these is closed.
    pub ping_interval: Duration,
    /// How long a client that provides an RPC has to accept a request.
    pub rpc_accept_timeout: Duration,
    /// How long it has to answer.
    pub rpc_response_timeout: Duration,
    /// How long a write that asked for no acknowledgement may wait for others to share its commit.
    pub commit_interval: Duration,

    /// WebSocket connections at one time.
    pub max_connections: usize,
    /// The size of a message from a client.
    pub max_message_bytes: usize,
    /// Output waiting for one slow reader, past which it is closed.
    pub max_backlog_bytes: usize,
    /// The length of a name, a user id or a correlation id.
    pub max_name_bytes: usize,
    /// Names in one message.
    pub max_batch_names: usize,
    /// Events, records and provided RPCs of one connection, each counted apart.
    pub max_subscriptions: usize,
    /// The size of one connection's unanswered RPC requests, which are kept for rerouting.
    pub max_pending_rpc_bytes: usize,

    /// The size of one record's JSON.
    pub max_record_bytes: usize,
    /// How deep a record's objects and arrays may nest.
    pub max_record_depth: usize,
    /// The highest array index in a path, since the gap below it is filled with nulls.
    pub max_array_index: usize,
    /// The size of all records in memory.
    pub max_resident_bytes: u64,
    /// The size of all records in the database.
    pub max_stored_bytes: u64,
    /// Changed records and acknowledgements that wait for the next commit.
    pub max_unsaved_writes: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            login_timeout: Duration::from_secs(180),
            ping_interval: Duration::from_secs(30),
            rpc_accept_timeout: Duration::from_secs(1),
            rpc_response_timeout: Duration::from_secs(10),
            commit_interval: Duration::from_millis(250),
            max_connections: 50_000,
            max_message_bytes: MIB,
            max_backlog_bytes: 8 * MIB,
            max_name_bytes: 512,
            max_batch_names: 8192,
            max_subscriptions: 4096,
            max_pending_rpc_bytes: 4 * MIB,
            max_record_bytes: MIB,
            max_record_depth: 32,
            max_array_index: 10_000,
            max_resident_bytes: 256 * MIB as u64,
            max_stored_bytes: 1024 * MIB as u64,
            max_unsaved_writes: 65_536,
        }
    }
}

impl Config {
    /// NUL is refused because PostgreSQL cannot keep it in text.
    pub(crate) fn is_valid_name(&self, name: &str) -> bool {
        (1..=self.max_name_bytes).contains(&name.len()) && !name.contains('\0')
    }
}

pub(crate) fn is_reserved(name: &str) -> bool {
    name.starts_with(RESERVED_PREFIX)
}
