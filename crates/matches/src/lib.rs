//! What the server does for a match: brings its players together in a room, signs its header,
//! takes part while it is live, and verifies its replay afterwards.
//!
//! It knows nothing of HTTP routes or of settings' names. Rooms speak through the hub.

mod audit;
mod clock;
mod games;
mod keys;
mod live;
mod proof;
mod rate_limit;
mod replays;
mod rooms;

pub use audit::{audit, is_gzip, unpack};
pub use games::{AddError, Catalog, Games, Listing, current_arena};
pub use keys::{Key, Keys};
pub use live::{Admission, Live, LiveCounts, LiveLimits, Unadmitted};
pub use rate_limit::{RateLimit, subscriber};
pub use replays::{
    MAX_UPLOAD_BYTES, ReplaySettings, ReplayStats, Replays, UploadError, Uploader, Verifier,
};
pub use rooms::{Booked, BookingError, BookingRequest, RoomCounts, RoomLimits, RoomSummary, Rooms};

/// Bytes from the system's generator.
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}
