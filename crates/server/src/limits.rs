//! The bounds of the HTTP routes. Those of connections and downloads are in `tickseal_edge`.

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
/// Room for three modules of the largest size, or for some hundred ordinary ones.
pub(crate) const MAX_GZIP_CACHE_BYTES: usize = 48 << 20;
