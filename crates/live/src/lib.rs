//! The server's part in matches while they are played. `docs/internals/live-matches.md` describes
//! it for clients. It knows nothing of rooms, HTTP routes or any particular game.
//!
//! A room starts a match (`start`). A socket sends its `hello` on the network's threads, and then
//! moves to the worker thread of its match (`join`). There the match is one task, a `runner`, which
//! owns its netcode and its sockets. So no frame is queued between threads, and a panic unwinds
//! that match alone. A match with a bundle has its `own_thread`. What the server seals is stored by
//! the `journal`, and older parts move from memory to the `archive`. Every bound is in `limits`.
//! Watchers stay off that thread: see `watch`. What the players of a `mesh` match sign is `lodged`.
//!
//! All of that is the same on one server and on many. What differs is behind `placement`, which
//! says where a match runs. Its two sides are `single` and `cluster`, and `setup` picks one.

mod archive;
mod clock;
mod close_reason;
mod cluster;
mod connection;
mod feed;
mod hello;
mod join;
mod journal;
mod limits;
mod live;
mod lodged;
mod log_store;
mod own_thread;
mod placement;
mod runner;
mod setup;
mod single;
mod socket;
mod span;
mod start;
mod tap;
#[cfg(test)]
mod tests;
mod watch;

pub use self::clock::Clock;
pub use self::join::{SocketPermit, SocketRefusal};
pub use self::limits::LiveLimits;
pub use self::live::{Live, LiveCounts};
pub use self::lodged::lodged_summary;
pub use self::setup::RunsOn;
pub use self::start::{Busy, Prepared};
pub use self::watch::WatcherPermit;
