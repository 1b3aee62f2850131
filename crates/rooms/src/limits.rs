//! Every bound of rooms.

use std::num::NonZeroU32;
use std::time::Duration;

pub(super) const MAX_ROOM_SIZE: usize = 64;
/// For a room's code, a game's name and a game's version.
pub(super) const MAX_LABEL_CHARS: usize = 64;
pub(super) const MAX_NAME_CHARS: usize = 32;
pub(super) const MIN_SECRET_BYTES: usize = 16;
pub(super) const MAX_ROOM_METADATA_BYTES: usize = 4096;
pub(super) const MAX_PLAYER_METADATA_BYTES: usize = 512;
/// A whole request, and so a message or a signal. A WebRTC offer takes a few kilobytes.
pub(super) const MAX_REQUEST_BYTES: usize = 64 * 1024;
pub(super) const MAX_LISTED_ROOMS: usize = 100;
/// Past this, the player who was kicked first may come back.
pub(super) const MAX_BANS: usize = 64;

/// How long a seat waits for a player whose connection has dropped.
pub(super) const SEAT_KEPT_FOR: Duration = Duration::from_secs(60);
/// How long a booked room waits for its match to start, unless the backend says otherwise.
pub(super) const BOOKING_LASTS: Duration = Duration::from_secs(600);
pub(super) const MAX_BOOKING_SECONDS: u64 = 86_400;
/// From the last player's ready to tick 0.
pub(super) const COUNTDOWN: Duration = Duration::from_secs(3);

/// In a cluster, a request is refused if the database has not let it be answered by then. The SDK
/// gives a connection up after 15 seconds.
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
/// The requests of one connection that may wait behind one that is with the database.
pub(super) const MAX_BACKLOG: usize = 128;
/// A player whom so many quick rooms have barred gets a new one.
pub(super) const MAX_QUICK_ROOMS_TRIED: usize = 8;
/// How often a node compares its rooms with the database, and so the longest that lost news lasts.
pub(super) const UPKEEP_INTERVAL: Duration = Duration::from_secs(2);
/// In one round of the upkeep.
pub(super) const MAX_STALE_ROOMS: usize = 256;
/// The upkeep leaves most connections to the database to others.
pub(super) const ROOMS_TENDED_AT_ONCE: usize = 3;

/// The bounds that an operator can set.
#[derive(Clone, Copy, Debug)]
pub struct RoomLimits {
    /// Rooms at one time.
    pub max_rooms: usize,
    /// How often one address may create, join or list rooms in a minute. This is what keeps codes
    /// from being guessed.
    pub entries_per_minute: Option<NonZeroU32>,
}
