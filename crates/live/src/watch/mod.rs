//! Watching: one stream of bytes for each match, which any number of sockets read.
//!
//! ```text
//! match's thread        its node                        another node
//! runner ── tap ──▶ source ──▶ feed ──▶ watchers
//!                               └─────▶ relay ══ tunnel ══▶ source ──▶ feed ──▶ watchers
//! ```
//!
//! The netcode encodes and delays the stream, and a match hands each piece to one `tap`. So a
//! thousand watchers cost its thread what one does. The `source` appends the pieces to the `feed`,
//! which keeps what a late watcher needs. A `watcher` is a task with a position in that feed.
//! A match that nobody watches has none of this.

mod relay;
mod source;
mod watcher;

pub use self::watcher::WatcherPermit;
