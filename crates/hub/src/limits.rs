//! Every timeout and every bound of the hub: those that an operator sets, then the fixed ones.

use std::time::Duration;

use tickseal_websocket::PingPolicy;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The limits that an operator can change.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// WebSockets and HTTP API requests that are open at one time.
    pub connections: usize,
    /// The same, from one IPv4 address or IPv6 /64.
    pub connections_per_address: usize,
    /// Messages a second on one connection, and HTTP API items a second from one address.
    pub messages_per_second: u32,
    /// Failed logins a minute from one address.
    pub failed_logins_per_minute: u32,
    /// How long a connection may wait before its first attempt to log in, and between attempts.
    pub login_timeout: Duration,
    /// Failed logins on one connection.
    pub login_attempts: u32,
    /// Items in one HTTP API request.
    pub api_items: usize,
    /// The size of a message from a client.
    pub message_bytes: usize,
    /// One connection's events, records, watched users and provided RPCs, each counted apart.
    pub subscriptions: usize,
    /// The size of one record's JSON.
    pub record_bytes: usize,
    /// How many records there can be.
    pub records: u64,
    /// The size of all records, with their names.
    pub stored_bytes: u64,
    /// The size of the records that are in memory.
    pub resident_bytes: u64,
    /// The memory for all clients' subscriptions, messages and unanswered requests.
    pub client_bytes: usize,
    /// How long a client that provides an RPC has to answer.
    pub rpc_timeout: Duration,
}

impl Limits {
    /// The message size and the RPC timeout are those of a deepstream server.
    pub const DEFAULT: Self = Self {
        connections: 20_000,
        connections_per_address: 256,
        messages_per_second: 1000,
        failed_logins_per_minute: 60,
        login_timeout: Duration::from_secs(180),
        login_attempts: 3,
        api_items: 10_000,
        message_bytes: MIB,
        subscriptions: 10_000,
        record_bytes: MIB,
        records: 1_000_000,
        stored_bytes: 1024 * MIB as u64,
        resident_bytes: 256 * MIB as u64,
        client_bytes: 256 * MIB,
        rpc_timeout: Duration::from_secs(10),
    };

    /// Lifts rates and counts of connections, for load tests. Sizes stay.
    pub fn without_rate_limits(self) -> Self {
        Self {
            connections: usize::MAX,
            connections_per_address: usize::MAX,
            messages_per_second: u32::MAX,
            failed_logins_per_minute: u32::MAX,
            ..self
        }
    }

    /// Output waiting for one slow reader, past which it is closed. Also bounds the answer to one
    /// HTTP API request, and a caller's unanswered RPCs, which are kept for rerouting.
    pub(crate) fn backlog_bytes(&self) -> usize {
        self.message_bytes.max(self.record_bytes).max(MIB).saturating_mul(8)
    }

    /// The total of a pool. Its share always has room for what one connection may bring.
    pub(crate) fn pool_bytes(&self, pool: Pool) -> usize {
        let eighth = self.client_bytes / 8;
        let messages = self.message_bytes.max(self.record_bytes).saturating_mul(8);
        let (total, least_share) = match pool {
            Pool::Input => (eighth, messages),
            Pool::Output => (3 * eighth, messages),
            Pool::Subscriptions => (3 * eighth, self.subscriptions.saturating_mul(KIB)),
            Pool::Requests => (eighth, self.backlog_bytes()),
            Pool::Records => (usize::try_from(self.resident_bytes).unwrap_or(usize::MAX), 0),
            Pool::Unsaved => (MAX_UNSAVED_BYTES, 0),
        };
        total.max(least_share.saturating_mul(SHARES))
    }

    /// One address's part of a pool: a quarter, or its part of all connections if that is more.
    pub(crate) fn share_bytes(&self, pool: Pool) -> usize {
        let total = self.pool_bytes(pool);
        let as_connections =
            total as u128 * self.connections_per_address as u128 / self.connections.max(1) as u128;
        let share = usize::try_from(as_connections).unwrap_or(total).max(total / SHARES);
        match pool {
            Pool::Records => share.max(self.record_bytes.saturating_mul(2)).min(total),
            _ => share.min(total),
        }
    }

    /// Whether one address may have all connections, as in a load test.
    pub(crate) fn is_one_address_unlimited(&self) -> bool {
        self.connections_per_address >= self.connections
    }

    /// Records that are fetched for one address at one time.
    pub(crate) fn loads_per_address(&self) -> usize {
        RECORDS_PER_LOAD * if self.is_one_address_unlimited() { 16 } else { 1 }
    }
}

/// The kinds of memory that clients make the hub hold. `memory` counts each on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pool {
    /// Large messages and HTTP bodies, from their first bytes until they have been handled.
    Input,
    /// Messages and HTTP answers that their receivers have yet to read.
    Output,
    /// Subscriptions of every kind, provided RPCs and listen patterns.
    Subscriptions,
    /// Unanswered RPCs, and the names of batches that are under way.
    Requests,
    /// Records that are in memory.
    Records,
    /// Writes that wait for their commit.
    Unsaved,
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// How often timeouts are checked, and so how late one can fire.
pub(crate) const TIMER_RESOLUTION: Duration = Duration::from_millis(100);

/// RPCs that time out in one such tick, and records in memory that expire.
pub(crate) const TIMEOUTS_PER_TICK: usize = 2048;
/// Turns that a tick takes at the broker's lock, to offer names that are due to other listeners.
pub(crate) const LISTEN_TURNS_PER_TICK: usize = 20;

/// How long the tasks of one address run before all others get a turn.
pub(crate) const TIME_SLICE: Duration = Duration::from_millis(1);
/// An address that has run for this long at once then pauses for as long.
pub(crate) const LONG_STEP: Duration = Duration::from_millis(3);
/// The longest such pause. On a busy machine a step takes long through no fault of its own.
pub(crate) const MAX_PAUSE: Duration = Duration::from_millis(10);
/// How many addresses it takes to fill a pool of memory.
pub(crate) const SHARES: usize = 4;
/// How long a message waits for room in a pool before it is refused.
pub(crate) const MEMORY_TIMEOUT: Duration = Duration::from_secs(10);
/// Up to this size a message needs no room in a pool, since the number of connections bounds those.
pub(crate) const SMALL_MESSAGE_BYTES: usize = tickseal_websocket::SMALL_MESSAGE_BYTES;
/// A read of more than this waits while there is little room for output.
pub(crate) const LARGE_READ_BYTES: usize = 16 * KIB;
/// While there is little room for output, a reader that takes nothing for this long is closed.
pub(crate) const STALL_TIMEOUT: Duration = Duration::from_secs(5);
/// What a subscription takes in each table, beside its name.
pub(crate) const SUBSCRIPTION_OVERHEAD: usize = 208;

/// How long a peer gets to take the last bytes of a handshake or of a closing connection.
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(1);
/// How long a connection lasts at least if it is closed for a message that cannot be read.
/// deepstream's client reconnects at once, and may send the same message again.
pub(crate) const MIN_REFUSED_CONNECTION_AGE: Duration = Duration::from_secs(1);
/// The time between WebSocket pings.
pub(crate) const PING_INTERVAL: Duration = Duration::from_secs(30);
/// Every client is pinged, and is closed when two pings go unanswered.
pub(crate) const PINGS: PingPolicy = PingPolicy { ping_when_active: true, missed_pings: 2 };
/// With this much output waiting, a client's own requests wait until it has read some.
pub(crate) const CONGESTED_BYTES: usize = MIB;
/// How long they wait.
pub(crate) const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);
/// How many seconds' worth of messages may come at once.
pub(crate) const MESSAGE_BURST: Duration = Duration::from_secs(2);
/// How long a connection that is over its rate is slowed down before it is closed.
pub(crate) const FLOOD_TIMEOUT: Duration = Duration::from_secs(10);

/// The size of a client's login data, and of a webhook's answer.
pub(crate) const MAX_LOGIN_BYTES: usize = 64 * KIB;
/// Past this many devices the oldest is forgotten. It keeps its id, and counts as new once more.
pub(crate) const MAX_KNOWN_DEVICES: u32 = 2_000_000;
/// How long the login webhook has to answer.
pub(crate) const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(5);
/// Passwords that are hashed at one time.
pub(crate) const MAX_CONCURRENT_HASHES: usize = 2;

/// The length of a name, a listen pattern, a user id or a correlation id.
pub(crate) const MAX_NAME_BYTES: usize = 512;
/// Names in one message. A client that reconnects asks for all its records at once.
pub(crate) const MAX_BATCH_NAMES: usize = 65_536;
/// Names that are handled in one turn at the broker's lock.
pub(crate) const NAMES_PER_PART: usize = 1000;
/// The JSON that permission rules read in one such turn, with [`ENTRY_OVERHEAD`] for each rule.
pub(crate) const RULE_BYTES_PER_TURN: usize = 256 * KIB;
/// What an item of an HTTP API request takes as a message and a result, beside its text.
pub(crate) const HTTP_ITEM_OVERHEAD: usize = 512;
/// How long an HTTP API request may take to arrive, and then to be carried out.
pub(crate) const HTTP_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a client that provides an RPC has to accept a request.
pub(crate) const RPC_ACCEPT_TIMEOUT: Duration = Duration::from_secs(1);
/// Added to the size of each record and call, so that a bound in bytes also bounds their number.
pub(crate) const ENTRY_OVERHEAD: usize = 256;

/// Listeners of events, and of records. Each new name is matched against all of them.
pub(crate) const MAX_LISTENERS: usize = 1024;
/// The same, from one address.
pub(crate) const MAX_LISTENERS_PER_ADDRESS: usize = 512;
/// The same, on one connection.
pub(crate) const MAX_LISTENERS_PER_CLIENT: usize = 128;
/// The size of a listen pattern once compiled.
pub(crate) const MAX_PATTERN_BYTES: usize = 128 * KIB;
/// How long a listener has to answer an offer before the next one is asked.
pub(crate) const LISTEN_TIMEOUT: Duration = Duration::from_millis(500);
/// When a name that no listener took is offered again.
pub(crate) const LISTEN_RETRY_DELAY: Duration = Duration::from_secs(30);

/// How deep a record's objects and arrays may nest.
pub(crate) const MAX_RECORD_DEPTH: usize = 64;
/// The highest array index in a path, since the gap below it is filled with nulls.
pub(crate) const MAX_ARRAY_INDEX: usize = 10_000;
/// Paths in one write.
pub(crate) const MAX_PATCHES: usize = 64;
/// Array items that the paths of one write fill with null.
pub(crate) const MAX_FILLED_ITEMS: usize = MAX_PATCHES * (MAX_ARRAY_INDEX + 1);
/// Records fetched by one query, which bounds what is in memory before it has been counted.
pub(crate) const RECORDS_PER_LOAD: usize = 8;
/// How often one message may go back to the database, as its rules refer to further records.
pub(crate) const MAX_LOADS_PER_MESSAGE: u8 = 16;
/// How long a write that asked for no acknowledgement may wait for others to share its commit.
pub(crate) const COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// How long to leave a database alone after it refused a commit.
pub(crate) const COMMIT_RETRY_DELAY: Duration = Duration::from_millis(500);
/// Changed records, and acknowledgements, that wait for the next commit.
pub(crate) const MAX_UNSAVED_WRITES: usize = 65_536;
/// Their size, past which further writes wait for the commit.
const MAX_UNSAVED_BYTES: usize = 16 * MIB;
/// How often the database is searched for records that have outlived their lifetime.
pub(crate) const EXPIRY_INTERVAL: Duration = Duration::from_secs(1);
/// Rows that one such search looks at, for each lifetime.
pub(crate) const RECORDS_PER_EXPIRY: u32 = 2048;
/// How long after its last write a client whose copy may be wrong is sent the record again.
pub(crate) const RESYNC_DELAY: Duration = Duration::from_secs(1);
/// How much is sent again to one address in one tick.
pub(crate) const RESYNC_BYTES_PER_TICK: usize = 256 * KIB;
/// Such copies that are remembered for one connection.
pub(crate) const MAX_RESYNCS_PER_CLIENT: usize = 1024;

/// In a cluster: records that one batch reads or locks.
pub(crate) const RECORDS_PER_BATCH: usize = 128;
/// Writes that are applied while those are locked.
pub(crate) const WRITES_PER_BATCH: usize = 1024;
/// The size of those writes and of their records, past which the rest wait for the next batch.
pub(crate) const BYTES_PER_BATCH: usize = 2 * MIB;
/// What a waiting write counts for without its data, so that one client has at most 512 waiting.
pub(crate) const WRITE_OVERHEAD: usize = 2 * KIB;
/// The size of all waiting writes.
pub(crate) const MAX_QUEUED_WRITE_BYTES: usize = 128 * MIB;
/// How often a node counts the records, which the others write too.
pub(crate) const COUNT_INTERVAL: Duration = Duration::from_secs(30);
/// Messages from other nodes that are handled in one turn at the broker's lock.
pub(crate) const NODE_MESSAGES_PER_TURN: usize = 64;
/// A presence query for more users than this reads the list of all, as one for everyone does.
pub(crate) const USERS_PER_LOOKUP: usize = 1024;
/// Such queries that wait to share the next reading.
pub(crate) const MAX_WAITING_QUERIES: usize = 1024;
/// Added to an RPC's timeouts for the way to another node and back.
pub(crate) const RPC_FORWARDING_TIME: Duration = Duration::from_secs(2);

/// The length of a permission rule, in operands. It bounds the depth of its evaluation.
pub(crate) const MAX_RULE_OPERANDS: usize = 256;
/// How deep its brackets may nest.
pub(crate) const MAX_RULE_NESTING: usize = 32;

/// Peers in one matchbox room.
pub(crate) const MAX_MATCHBOX_PEERS: usize = 256;

/// Clients cannot emit, write, provide or listen to names that start with this.
pub const RESERVED_PREFIX: &str = "tickseal/";

pub(crate) fn is_reserved(name: &str) -> bool {
    name.starts_with(RESERVED_PREFIX)
}

pub(crate) fn is_valid_user_id(id: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&id.len())
}

/// NUL is refused because PostgreSQL cannot keep it in text.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains('\0')
}
