//! The WebSocket close codes after which a client must not connect to its match again.

/// The hello was refused. This and every higher code is final.
pub const REFUSED: u16 = 4000;
/// A newer connection has taken the seat.
pub const REPLACED: u16 = 4001;
/// The hello or a packet has another [version](crate::version_of) than the match.
pub const UNSUPPORTED_VERSION: u16 = 4002;
/// The match cannot be watched.
pub const NOT_WATCHABLE: u16 = 4003;
/// The match is not running on the server.
pub const OVER: u16 = 4004;
/// The watcher has been sent the whole feed, with its ending.
pub const FEED_COMPLETE: u16 = 4005;
/// A later occupant has the seat. Only a match that can be joined in progress has this.
pub const SEAT_GIVEN_AWAY: u16 = 4006;
