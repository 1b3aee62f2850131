//! The server's end of a WebSocket (RFC 6455), over a `tickseal_stream::Stream`.
//!
//! It knows nothing of what the messages mean. Its users choose the timeouts and the close codes.
//!
//! [`accept`] answers the HTTP request. A [`Receiver`] then reads messages, notices a silent peer,
//! and closes without losing the last frame. Output is a matter of policy, so there are two ways:
//!
//! - The hub loses no message, and sends one to many. It encodes a [`Frame`] once, and queues the
//!   bytes itself.
//! - A match would rather lose a frame than send it late. A [`RealtimeSocket`] does that.

mod frame;
mod frame_reader;
mod realtime;
mod receiver;
#[cfg(test)]
mod tests;
mod throttled;
mod upgrade;

pub use frame::Frame;
pub use frame_reader::{Ended, FrameReader, Incoming, SMALL_MESSAGE_BYTES};
pub use realtime::{RealtimeConfig, RealtimeSocket};
pub use receiver::{Input, PingPolicy, Receiver};
pub use tungstenite::protocol::frame::coding::CloseCode;
pub use upgrade::{Upgrade, Upgraded, accept};
