//! Every bound and every interval of live matches.

use std::num::NonZeroU32;
use std::time::Duration;

use tickseal_limits::Limit;
use tickseal_netcode::MAX_FRAME_BYTES;
use tickseal_websocket::{PingPolicy, RealtimeConfig};

/// The bounds that an operator can set.
#[derive(Clone, Copy, Debug)]
pub struct LiveLimits {
    /// `refereed` and `hosted` matches at one time.
    pub matches: usize,
    /// How many of those one address may play in.
    pub matches_per_address: usize,
    /// Sockets at one time, to matches of any mode.
    pub connections: usize,
    /// How many of those one address may have.
    pub connections_per_address: usize,
    /// Watchers' sockets at one time.
    pub watchers: usize,
    /// How many of those one address may have.
    pub watchers_per_address: usize,
}

/// There is a thread for each core, up to this many.
pub(super) const MAX_WORKERS: usize = 16;

/// `mesh` matches that the server assists. Each counts for the address that connected first.
pub(super) const MESH_MATCHES: Limit = Limit { total: 10_000, per_address: 256 };
/// Sockets that have yet to send their hello.
pub(super) const AWAITING_HELLO: Limit = Limit { total: 4096, per_address: 64 };
/// From one address. A hello costs two or three signature checks.
pub(super) const CONNECTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(1200).expect("it is not zero");
pub(super) const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for the longest header and admission, with all of their options and metadata escaped.
pub(super) const MAX_HELLO_BYTES: usize = 64 * 1024;
/// Sockets on their way to one match's thread: one for each seat, twice over.
pub(super) const MAX_ARRIVALS: usize = 32;

/// The buffers of a seat's socket, and how fast it is read.
pub(super) const SOCKET: RealtimeConfig = RealtimeConfig {
    max_message_bytes: if MAX_HELLO_BYTES > MAX_FRAME_BYTES {
        MAX_HELLO_BYTES
    } else {
        MAX_FRAME_BYTES
    },
    read_bytes_per_second: 512 * 1024,
    max_queued_bytes: 256 * 1024,
    send_buffer_bytes: 64 * 1024,
    max_unsent_bytes: 4096,
};
/// The frames of one socket that are taken before other seats and matches get their turn.
pub(super) const MAX_FRAMES_PER_TURN: usize = 32;
/// A socket that has sent nothing in one such interval gets a ping.
pub(super) const PING_INTERVAL: Duration = Duration::from_secs(15);
/// A socket is closed when three pings go unanswered.
pub(super) const PINGS: PingPolicy = PingPolicy { ping_when_active: false, missed_pings: 3 };
/// How long a peer gets to read why its socket closes.
pub(super) const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// A match wakes at least this often, to check its timeouts.
pub(super) const MAX_SLEEP: Duration = Duration::from_secs(1);
/// A match to which nobody is connected for this long is given up. If it has had a player and the
/// server seals, it is kept for as long as its rules keep a silent seat.
pub(super) const ABANDONED_AFTER: Duration = Duration::from_secs(120);
/// And this much longer, in which the server finds that all have left, and starts to play on alone.
pub(super) const DESERTION_MARGIN: Duration = Duration::from_secs(15);
/// A closed match is served for this long, so that every seat gets the ending.
pub(super) const LINGER: Duration = Duration::from_secs(10);

/// How often the new lines of all logs are stored, and so about how much a crash loses.
pub(super) const STORE_INTERVAL: Duration = Duration::from_secs(1);
/// A match whose log outgrows this is cut short. It is over two hours of the arena for eight.
pub(super) const MAX_LOG_BYTES: usize = 64 << 20;
/// The lines of all logs that wait for the database: half a minute of 100 busy matches.
pub(super) const MAX_UNSTORED_BYTES: usize = 16 << 20;
/// A match is cut short when the disk has refused this much of its archive: some seven minutes.
pub(super) const MAX_UNARCHIVED_BYTES: usize = 1 << 20;
/// No match starts while this many replays wait for the database.
pub(super) const MAX_UNSTORED_REPLAYS: usize = 256;
/// A draining server stops once nobody has played for this long. A page can reload in this time.
pub(super) const DRAIN_IDLE_TIME: Duration = Duration::from_secs(2);
/// How often it checks.
pub(super) const DRAIN_POLL: Duration = Duration::from_millis(100);
/// How long a stopping server waits for its matches' threads.
pub(super) const STOP_TIMEOUT: Duration = Duration::from_secs(3);

/// How often the checkpoint that a player of a `mesh` match has lodged is stored while it plays on.
pub(super) const LODGE_INTERVAL: Duration = Duration::from_secs(15);
/// A player whose row is this old is no longer heard by any server.
pub(super) const LODGED_STALE_AFTER: Duration = Duration::from_secs(60);
/// How many players from one address have their checkpoints stored.
pub(super) const LODGERS_PER_DAY: NonZeroU32 = NonZeroU32::new(2000).expect("it is not zero");
/// The rows that wait for the database. A further one is tried again.
pub(super) const MAX_UNSTORED_LODGED: usize = 8192;
/// Rows are deleted at this age, and the oldest past this total.
pub(super) const LODGED_LIFETIME: Duration = Duration::from_hours(7 * 24);
pub(super) const MAX_LODGED_BYTES: i64 = 256 << 20;
pub(super) const PRUNE_LODGED_INTERVAL: Duration = Duration::from_mins(10);

/// Matches that are watched through this server, or looked for. Each counts for the address of its
/// first watcher.
pub(super) const FEEDS: Limit = Limit { total: 1024, per_address: 32 };
/// The memory of those feeds, which counts for the same addresses.
pub(super) const FEED_BYTES: Limit = Limit { total: 256 << 20, per_address: 64 << 20 };
/// A match whose feed outgrows this can no longer be watched. It is hours of the arena for eight.
pub(super) const MAX_FEED_BYTES: usize = 16 << 20;
/// A watcher that is catching up gets this much in one message.
pub(super) const MAX_FEED_MESSAGE_BYTES: usize = 32 * 1024;
/// Pieces of a feed on their way from the match's thread.
pub(super) const MAX_TAPPED_PIECES: usize = 8;
/// A feed is kept for this long after its last watcher has gone.
pub(super) const FEED_GRACE: Duration = Duration::from_secs(10);
/// The pause before each attempt to find a watcher's match.
pub(super) const SEARCH_PAUSES: [Duration; 6] = {
    let ms = Duration::from_millis;
    [ms(0), ms(250), ms(500), ms(1000), ms(2000), ms(4000)]
};
/// A feed is ended when no player has been connected to its `mesh` match for this long.
pub(super) const FEED_DESERTED_AFTER: Duration = Duration::from_secs(10);
/// A node asks again for the next part of a feed after this long.
pub(super) const FETCH_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// From one address. Each watcher is sent the whole feed.
pub(super) const WATCHER_CONNECTS_PER_MINUTE: NonZeroU32 =
    NonZeroU32::new(300).expect("it is not zero");
/// Room for the header, and for the largest view of a secret match after a piece's worth of others.
pub(super) const MAX_WATCHER_MESSAGE_BYTES: usize = 320 * 1024;
/// A watcher only answers pings.
pub(super) const WATCHER_SOCKET: RealtimeConfig = RealtimeConfig {
    max_message_bytes: 128,
    read_bytes_per_second: 1024,
    max_queued_bytes: MAX_WATCHER_MESSAGE_BYTES + 1024,
    send_buffer_bytes: 64 * 1024,
    max_unsent_bytes: 16 * 1024,
};
/// A watcher that was sent nothing in one such interval gets an empty message.
pub(super) const WATCHER_HEARTBEAT: Duration = Duration::from_secs(1);
/// A watcher has this long to take one message.
pub(super) const WATCHER_STALL: Duration = Duration::from_secs(30);

/// A node that has not renewed its lease for this long loses its matches.
pub(super) const LEASE: Duration = Duration::from_secs(8);
/// How often a node renews its lease, and looks for matches whose node has lost its own.
pub(super) const RENEW_INTERVAL: Duration = Duration::from_secs(1);
/// How often old leases are deleted.
pub(super) const CLEANUP_INTERVAL: Duration = Duration::from_secs(60);
/// How often a node reads the database's clock before it trusts its own.
pub(super) const FIRST_CLOCK_SAMPLES: usize = 5;
/// A match that a draining node offers is given up if no player comes for this long.
pub(super) const OFFER_TIMEOUT: Duration = Duration::from_secs(30);
/// How often two nodes tell each other that a tunnel between them is open.
pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// The tunnel is closed when this many are missing.
pub(super) const MISSED_HEARTBEATS: u8 = 3;
/// A seat's frames from another node that wait for their turn. More are dropped.
pub(super) const MAX_BRIDGED_FRAMES: usize = 64;
