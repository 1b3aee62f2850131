//! The bounds of storing and verifying replays. The upload route has its own, in `tickseal_server`.

use std::time::Duration;

/// An upload, packed or not, and with its repeats written out. An hour of the arena with eight
/// players takes 24 MiB.
pub const MAX_UPLOAD_BYTES: usize = 32 << 20;

/// Equal seals are stored as one repeat, but each must be played. So against an address's daily limit
/// a tick counts as at least this much, which is about what its seal would take, gzipped.
pub(super) const MIN_TICK_BYTES: usize = 2;

/// Anonymous uploads together may take one part in this many of the storage.
pub(super) const ANONYMOUS_SHARE: u64 = 4;

/// A seat that has sealed can close any number of logs of its match. Past these counts they are
/// anonymous uploads. The lower count is for logs that lack a signature, and so leaves room for one
/// that has all.
pub(super) const MAX_UNCONFIRMED_PER_MATCH: u64 = 16;
pub(super) const MAX_REPLAYS_PER_MATCH: u64 = 32;
/// How much longer a log may be than its match is old, before it counts as anonymous.
pub(super) const CLOCK_SLACK: Duration = Duration::from_secs(60);
/// The most replays that are listed for a match.
pub(super) const MAX_LISTED_PER_MATCH: u32 = 64;

/// Uploads that are in memory at one time, to be parsed and stored.
pub(super) const MAX_PARSING: usize = 2;
/// Replays that are being written to PostgreSQL or deleted there, which leaves connections for the
/// hub. SQLite has one writer anyway.
pub(super) const MAX_STORING: usize = 4;
/// How many games' replays one queue verifies side by side, each on threads of its own. So it takes
/// this many slow games at once to hold up another.
pub(super) const MAX_GAMES_AT_ONCE: usize = 4;
/// The referee's runs that wait for the verifier. Each takes 16 bytes for a second of play.
pub(super) const MAX_TRACES: usize = 128;
/// How often PostgreSQL is polled for replays that other nodes have stored.
pub(super) const QUEUE_POLL: Duration = Duration::from_millis(250);
/// How often it is polled for a verdict that an uploader waits for.
pub(super) const REPORT_POLL: Duration = Duration::from_millis(100);
/// How long a replay stays with a node that has stopped renewing its lease.
pub(super) const LEASE: Duration = Duration::from_secs(8);
pub(super) const LEASE_RENEWAL: Duration = Duration::from_secs(2);
/// A replay that has come early by no more than this keeps its worker and its verdict while it
/// waits. Honest pages are a few ticks early, since they send commands ahead.
pub(super) const MAX_EARLY_IN_WORKER: Duration = Duration::from_millis(500);
/// One that is earlier goes back to its queue, for this long at most.
pub(super) const MAX_POSTPONEMENT: Duration = Duration::from_secs(12 * 3600);
/// The wait after the database has failed.
pub(super) const RETRY_DELAY: Duration = Duration::from_secs(1);
/// How often expired replays are deleted, and replays whose game was added are queued again.
pub(super) const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(5);
pub(super) const MAX_EXPIRED_AT_ONCE: u32 = 1000;
/// How often the database is asked for bookings whose time is up.
pub(super) const NO_SHOW_POLL: Duration = Duration::from_secs(1);

pub(super) const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(10);
/// The same as [`LEASE`] for a verdict. It outlasts a request, and so needs no renewal.
pub(super) const DELIVERY_LEASE: Duration = Duration::from_secs(13);
pub(super) const MAX_DELIVERIES_AT_ONCE: u32 = 8;
/// The wait after a first failure. It doubles with each one.
pub(super) const FIRST_RETRY: Duration = Duration::from_secs(1);
pub(super) const LONGEST_RETRY: Duration = Duration::from_secs(900);
