//! The feed: a match's log as one stream of bytes, the same for every watcher.
//!
//! The server's `writer` encodes it in [`chunk`]s, and holds each back for the header's delay. In
//! `mesh` the server has no log, so the sealer sends it a `copy`. A `reader` makes a log of the
//! chunks again: for a [watcher](crate::watch) to play, or as the `lines` of a replay.
//!
//! A secret match's log must not leave the server, so its feed has the watchers' `views` instead.

mod chunk;
mod copy;
mod lines;
mod reader;
#[cfg(test)]
mod tests;
mod views;
mod writer;

pub(crate) use self::chunk::Chunk;
pub(crate) use self::copy::CopyRequest;
pub use self::lines::{FeedLines, FeedUpdate};
pub(crate) use self::reader::FeedReader;
pub(crate) use self::views::ViewFeed;
pub use self::writer::FeedPiece;
pub(crate) use self::writer::FeedWriter;
