//! The WebSocket close codes after which a client must not connect to its match again.

/// The hello was refused. This and every higher code is final.
pub const REFUSED: u16 = 4000;
/// A newer connection has taken the seat.
pub const REPLACED: u16 = 4001;
/// The hello or a packet has another [`VERSION`](crate::VERSION) than the server.
pub const UNSUPPORTED_VERSION: u16 = 4002;
/// The match is not running on the server.
pub const OVER: u16 = 4004;
