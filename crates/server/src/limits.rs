//! The bounds of the HTTP routes and of the scan for bundles. Those of connections and downloads are
//! in `tickseal_edge`.

use std::num::NonZeroU32;
use std::time::Duration;

use tickseal_edge::transfer::Limits;
use tickseal_replays::MAX_UPLOAD_BYTES;

/// How long a TURN credential can make allocations. Allocations that exist outlast it.
pub(crate) const CREDENTIAL_TTL: Duration = Duration::from_secs(3600);
/// From one address. Eight players behind one router may ask for each of their 56 ends of
/// connections, twice over.
pub(crate) const ICE_REQUESTS_PER_MINUTE: NonZeroU32 =
    NonZeroU32::new(120).expect("it is not zero");

/// From one address. Every player uploads, and a whole match may sit behind one router.
pub(crate) const UPLOADS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(120).expect("it is not zero");
/// From one address: some 700 matches of five minutes. Anybody can open a room and make up a
/// match in it, so only this keeps one address from filling the storage.
pub(crate) const STORED_KIB_PER_DAY: NonZeroU32 =
    NonZeroU32::new(128 << 10).expect("it is not zero");
/// Limits on disk space. They count the bytes that have arrived, so that idle uploads block nobody.
pub(crate) const UPLOAD_SPACE: Limits = Limits {
    what: "uploads",
    per_address: 2 * MAX_UPLOAD_BYTES,
    total: 8 * MAX_UPLOAD_BYTES,
    reserve: 128 << 20,
    small: 4 << 20,
};
pub(crate) const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// How long the answer to an upload waits for the verdict.
pub(crate) const VERDICT_WAIT: Duration = Duration::from_secs(3);

/// The replays on one page of their list.
pub(crate) const MAX_PAGE_SIZE: u32 = 100;
/// How many rooms, and how many allocations, the operator's overview lists.
pub(crate) const MAX_LISTED: usize = 100;
/// The body of a request that books a room.
pub(crate) const MAX_BOOKING_BYTES: usize = 64 * 1024;
/// A booked match counts as live for this long after its start, while its players connect.
pub(crate) const MATCH_START_GRACE: Duration = Duration::from_secs(15);
/// The body of a request that strikes something from a ladder.
pub(crate) const MAX_STRIKE_BYTES: usize = 8 * 1024;
/// Room for three modules of the largest size, or for some hundred ordinary ones.
pub(crate) const MAX_GZIP_CACHE_BYTES: usize = 48 << 20;

/// The files and folders of the web root that a scan for bundles looks at.
pub(crate) const MAX_SCANNED_ENTRIES: usize = 50_000;
/// The time between two scans that nobody asked for. With a large folder it is longer by the factor
/// than listing that takes, so that an idle server spends 1% of a core at most.
pub(crate) const SCAN_INTERVAL: Duration = Duration::from_secs(1);
pub(crate) const SCAN_INTERVAL_FACTOR: u32 = 100;
/// The same between any two scans. Anybody can ask for one, by naming a script that is not stored.
pub(crate) const MIN_SCAN_PAUSE: Duration = Duration::from_millis(10);
pub(crate) const SCAN_PAUSE_FACTOR: u32 = 9;
/// How long a bundle may stay half written before that is logged.
pub(crate) const WRITE_PATIENCE: Duration = Duration::from_secs(2);
