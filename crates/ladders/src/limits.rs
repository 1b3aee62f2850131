//! The bounds of ladders.

use std::time::Duration;

/// In one file. Each has a task that asks the database for ended matches.
pub(crate) const MAX_LADDERS: usize = 64;
/// A ladder's name, and its game's name and version.
pub(crate) const MAX_NAME_BYTES: usize = 64;
/// A player's id, which is part of several indexes.
pub(crate) const MAX_USER_BYTES: usize = 256;
/// The reason for a strike.
pub(crate) const MAX_REASON_BYTES: usize = 500;
/// The longest that players may be given to take their seats.
pub(crate) const MAX_SHOW_UP_SECONDS: u32 = 600;
/// A score in thousandths must pass through JavaScript intact.
pub(crate) const MAX_SCORE: f64 = 1e12;
/// How long a page that crashed at the start may seem to play, beyond the ladder's deadline. It
/// sends commands ahead of their ticks, and in `hosted` the server repeats the last one.
pub(crate) const CRASHED_PAGE_PLAYS_MS: u64 = 5000;

/// Standings or entries on one page.
pub(crate) const MAX_PAGE_SIZE: u32 = 100;
/// Ended matches that are read at a time.
pub(crate) const MAX_RATED_AT_ONCE: u32 = 100;
/// Between two looks for ended matches. Any node may have verified one.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// How long a ladder waits for a match's result, which a crashed game never gives.
pub(crate) const RESULT_WAIT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Between two looks for matches that have been waited for that long.
pub(crate) const EXPIRY_INTERVAL: Duration = Duration::from_secs(3600);

/// What an audit reads of one answer. A replay has up to 32 MiB when it is uploaded, but the
/// server's own log of a long match may have more.
pub(crate) const MAX_DOWNLOAD_BYTES: usize = 256 << 20;
/// How long it waits for one answer.
pub(crate) const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// Its requests at one time.
pub(crate) const MAX_DOWNLOADS: usize = 8;
/// How often it asks a server that is busy, and the pause between two tries.
pub(crate) const DOWNLOAD_TRIES: u32 = 5;
pub(crate) const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How far outside its day a match may start: it is booked first, and clocks differ.
pub(crate) const DAY_TOLERANCE_MS: i64 = 3_600_000;
