//! Every bound and timeout of rooms.

use std::num::NonZeroU32;
use std::time::Duration;

use tickseal_limits::Limit;

/// A booking has a bit for each seat in one `u64`.
pub(crate) const MAX_ROOM_SIZE: usize = 64;
/// For a room's code, a game's name and a game's version.
pub(crate) const MAX_LABEL_CHARS: usize = 64;
pub(crate) const MAX_NAME_CHARS: usize = 32;
pub(crate) const MIN_SECRET_BYTES: usize = 16;
pub(crate) const MAX_ROOM_METADATA_BYTES: usize = 4096;
pub(crate) const MAX_PLAYER_METADATA_BYTES: usize = tickseal_sim::format::MAX_METADATA_BYTES;
/// For a quick match's filter, as JSON.
pub(crate) const MAX_FILTER_BYTES: usize = 512;
/// For a whole request, and so for a message or a signal. A WebRTC offer takes a few kilobytes.
pub(crate) const MAX_REQUEST_BYTES: usize = 64 * 1024;
pub(crate) const MAX_LISTED_ROOMS: usize = 100;
/// Past this many bans, a room forgets its oldest.
pub(crate) const MAX_BANS: usize = 64;
/// Past this many results, a room forgets its oldest.
pub(crate) const MAX_RESULTS: usize = 5;
/// One address's share of a match's `MAX_OCCUPANTS`, so that it cannot shut all others out.
pub(crate) const MAX_ADMISSIONS_PER_ADDRESS: usize = 64;

/// How long a seat is kept for a player whose connection has dropped.
pub(crate) const SEAT_KEPT_FOR: Duration = Duration::from_secs(60);
/// How long at most a room in which nobody is online is kept for its slow match. Nobody tells such
/// a room that the match has ended.
pub(crate) const DESERTED_ROOM_KEPT_FOR: Duration = Duration::from_secs(900);
/// How long a dropped player holds up the start and the end of a round. It may only be reloading.
pub(crate) const RELOAD_TIME: Duration = Duration::from_secs(15);
/// How long a booked room waits for its match to start, unless the backend says otherwise.
pub(crate) const DEFAULT_BOOKING_SECONDS: u64 = 600;
pub(crate) const MAX_BOOKING_SECONDS: u64 = 86_400;
/// How many rooms are opened side by side for a list of bookings. Low, so that most connections to
/// the database are left to requests.
pub(crate) const MAX_CONCURRENT_BOOKINGS: usize = 4;
/// How long a single server's booked room waits for its booking's row to be written.
pub(crate) const BOOKING_WRITE_TIMEOUT: Duration = Duration::from_secs(5);
/// The time from a round's announcement to tick 0.
pub(crate) const DEFAULT_COUNTDOWN: Duration = Duration::from_secs(3);
pub(crate) const MAX_COUNTDOWN_MS: u32 = 60_000;
/// How long a quick room waits to be full before it starts with fewer.
pub(crate) const DEFAULT_QUICK_WAIT: Duration = Duration::from_secs(10);
pub(crate) const MAX_START_AFTER_MS: u32 = 600_000;

/// Watchers get a room's state at most this often, however fast its players change it.
pub(crate) const WATCHER_INTERVAL: Duration = Duration::from_millis(100);
/// A room asks for a result at intervals that grow from the first of these to the second.
pub(crate) const MIN_RESULT_POLL: Duration = Duration::from_millis(250);
pub(crate) const MAX_RESULT_POLL: Duration = Duration::from_secs(15);
/// It stops this long after a player has last finished or entered. So do the SDK's pages.
pub(crate) const RESULT_AWAITED_FOR: Duration = Duration::from_secs(600);

/// A request that still waits for the database after this long is refused. The SDK gives up on a
/// connection after 15 seconds.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// How many requests of one connection may wait behind the one that is being answered.
pub(crate) const MAX_BACKLOG: usize = 128;
/// How often a single server looks for rooms in which something is due.
pub(crate) const EXPIRY_INTERVAL: Duration = Duration::from_secs(1);

/// In a cluster, a player whom this many quick rooms have refused gets a new room.
pub(crate) const MAX_QUICK_ROOMS_TRIED: usize = 8;
/// How often a node compares its rooms with the database. A lost message delays a state by as much.
pub(crate) const REPAIR_INTERVAL: Duration = Duration::from_secs(2);
/// How many stale rooms one pass of the repair takes on.
pub(crate) const MAX_STALE_ROOMS: usize = 256;
/// Low, so that the repair leaves most connections to the database to requests.
pub(crate) const MAX_CONCURRENT_REPAIRS: usize = 3;

/// How many connections of one node may be in the ladders' queues, unless rate limits are off.
pub const MAX_QUEUED: Limit = Limit { total: 20_000, per_address: 64 };
/// A `queue` request that has no room after this long is answered with null.
pub(crate) const QUEUE_REQUEST_HELD_FOR: Duration = Duration::from_secs(5);
/// A connection that has not asked again this long after its last `queue` request leaves the queue.
/// The hub takes far longer to notice a dead one, which would meanwhile be charged with a no-show.
pub(crate) const QUEUE_PLACE_KEPT_FOR: Duration = Duration::from_secs(10);
/// How many players' ratings are read at a time.
pub(crate) const RATINGS_AT_ONCE: usize = 256;
/// How many rooms a matcher looks up side by side. Low, so that most connections to the database are
/// left to requests.
pub(crate) const MAX_CONCURRENT_RECALLS: usize = 4;
/// How often a ladder's matcher looks for groups.
pub(crate) const MATCH_INTERVAL: Duration = Duration::from_millis(250);
/// How many rooms a matcher books in one transaction. Each such batch waits twice for the disk.
pub(crate) const BOOKINGS_AT_ONCE: usize = 256;
/// How long a matcher pauses when the server is full, or its database fails.
pub(crate) const BOOKING_RETRY_DELAY: Duration = Duration::from_secs(2);
/// How often a node repeats its tickets to their matcher, and how long that keeps them.
pub(crate) const TICKET_LIST_INTERVAL: Duration = Duration::from_secs(1);
pub(crate) const TICKETS_KEPT_FOR: Duration = Duration::from_secs(3);
/// How long a matcher can send a player back to the room that it has booked.
pub(crate) const RANKED_ROOM_REMEMBERED_FOR: Duration = Duration::from_secs(3600);
/// Past this many players of one ladder, it keeps only the rooms of the last minute.
pub(crate) const MAX_REMEMBERED_PLAYERS: usize = 100_000;
pub(crate) const RANKED_ROOM_MIN_MEMORY: Duration = Duration::from_secs(60);

/// The bounds that an operator can set.
#[derive(Clone, Copy, Debug)]
pub struct RoomLimits {
    /// How many rooms may exist at one time.
    pub max_rooms: usize,
    /// How often one address may create, join or list rooms in a minute. This is what keeps codes
    /// from being guessed.
    pub entries_per_minute: Option<NonZeroU32>,
    /// How many connections may be in the ladders' queues.
    pub max_queued: Limit,
}
