//! Every bound of stored replays.

use std::time::Duration;

/// An upload, packed or not. An hour of the arena with eight players takes 24 MiB.
pub const MAX_UPLOAD_BYTES: usize = 32 << 20;

/// Guests' replays together may take one part in this many of the storage.
pub(super) const GUESTS_SHARE: u64 = 4;
/// What a replay counts for beside its log: its report, and its rows.
pub(super) const OVERHEAD_BYTES: u64 = 4096;

/// A seat that has sealed can close any number of logs of its match. Past these counts they are
/// guests'. Those that lack a seat's signature stop first, and so leave room for one that has all.
pub(super) const MAX_UNCONFIRMED_OF_MATCH: u64 = 16;
pub(super) const MAX_KEPT_OF_MATCH: u64 = 32;
/// The most replays that are listed for a match.
pub(super) const MAX_LISTED_OF_MATCH: u32 = 64;

/// Uploads that are being parsed at one time.
pub(super) const MAX_PARSING: usize = 2;
/// Between looks for expired replays and for added modules.
pub(super) const CHORE_INTERVAL: Duration = Duration::from_secs(5);
pub(super) const MAX_EXPIRED_AT_ONCE: u32 = 1000;

pub(super) const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const MAX_DELIVERIES_AT_ONCE: u32 = 8;
/// The wait after a first failure. It doubles with each one.
pub(super) const FIRST_RETRY: Duration = Duration::from_secs(1);
pub(super) const LONGEST_RETRY: Duration = Duration::from_secs(900);
