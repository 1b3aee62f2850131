//! A seat's connection to its match: a socket, or a tunnel to the node that has the socket.

use std::task::Context;

use tokio_util::task::TaskTracker;

use crate::close_reason::CloseReason;

/// No method waits, since a match's thread has other matches.
pub(crate) trait Connection: Send {
    /// Passes on the frames that have arrived, or says why the connection must close.
    fn receive(
        &mut self,
        cx: &mut Context<'_>,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result<(), CloseReason>;

    /// Queues a frame for the next [`flush`](Self::flush). It may be dropped.
    fn send(&mut self, frame: Vec<u8>);

    fn flush(&mut self, _: &mut Context<'_>) {}

    /// Called once in each ping interval. Fails if the peer has stopped answering.
    fn keep_alive(&mut self) -> Result<(), CloseReason> {
        Ok(())
    }

    /// Called on the match's thread when the connection arrives there. False if its player has
    /// given it up meanwhile: it must then not replace the one that the player has made since.
    fn attach(&mut self) -> bool {
        true
    }

    /// If closing takes time, it goes on in `tasks`.
    fn close(self: Box<Self>, reason: CloseReason, tasks: &TaskTracker);
}
