//! A match's end of its feed, on the match's thread.

use serde_json::json;
use tickseal_netcode::{FeedPiece, MatchTime, Server};
use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::close_reason::CloseReason;
use crate::limits::MAX_TAPPED_PIECES;

/// The next piece of a feed, or why there is none.
pub(crate) type Piece = Result<FeedPiece, CloseReason>;

/// Takes a match's feed off its thread. It never waits: what does not fit stays in the netcode.
pub(crate) struct Tap(Sender<Piece>);

impl Tap {
    pub(crate) fn new() -> (Self, Receiver<Piece>) {
        let (sender, pieces) = mpsc::channel(MAX_TAPPED_PIECES);
        (Self(sender), pieces)
    }

    /// Starts the feed from its beginning, unless the match cannot be watched.
    pub(crate) fn open(self, server: &mut Server) -> Option<Self> {
        if !server.start_feed() {
            self.close(server, CloseReason::NotWatchable);
            return None;
        }
        let bytes = json!({ "header": server.header() }).to_string().into();
        self.send(Ok(FeedPiece { bytes, ..FeedPiece::default() }));
        Some(self)
    }

    /// Passes on what is due. Gives `None` once the feed is complete, or nobody reads it.
    pub(crate) fn pass_on(self, server: &mut Server, now: MatchTime) -> Option<Self> {
        if self.0.is_closed() {
            server.stop_feed();
            return None;
        }
        // The last place is kept for the close.
        if self.0.capacity() > 1
            && let Some(piece) = server.poll_feed(now)
        {
            let is_last = piece.is_last;
            self.send(Ok(piece));
            if is_last {
                self.close(server, CloseReason::FeedComplete);
                return None;
            }
        }
        Some(self)
    }

    pub(crate) fn close(self, server: &mut Server, reason: CloseReason) {
        server.stop_feed();
        self.send(Err(reason));
    }

    /// There is room, so this fails only if nobody reads.
    pub(crate) fn send(&self, piece: Piece) {
        _ = self.0.try_send(piece);
    }
}
