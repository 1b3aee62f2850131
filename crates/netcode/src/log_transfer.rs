//! Sends a log to one peer.
//!
//! A packet normally repeats all that the peer has not acknowledged, so a loss costs nothing. A peer
//! that lacks more than one packet holds would get one window a round trip that way. It is therefore
//! sent one window after the other, starting over when its acknowledgements stop (go-back-N).

use std::time::Duration;

use tickseal_sim::Tick;

use crate::MatchTime;
use crate::limits::{MAX_TRANSFER_RESTARTS, RESEND_INTERVAL};
use crate::log::Log;
use crate::wire::{Cursor, Part};

#[derive(Default)]
pub(crate) struct LogTransfer {
    /// The last tick of the last window, if the next is to follow it.
    sent_through: Option<Tick>,
    /// What the peer has acknowledged, and since when it has been waited for to go further.
    acknowledged: (Cursor, MatchTime),
    restarts: u32,
    /// The log's last action when the last parts were made.
    announced: Option<Tick>,
}

impl LogTransfer {
    /// What to send next to a peer whose log is at `theirs`.
    pub(crate) fn parts(
        &mut self,
        log: &Log,
        theirs: Cursor,
        round_trip: Duration,
        now: MatchTime,
    ) -> Vec<Part> {
        self.announced = log.last_released_action();
        let (before, since) = self.acknowledged;
        let has_changed_course = theirs.term != before.term || theirs.sealed < before.sealed;
        let is_stuck =
            self.is_under_way() && theirs == before && now >= since + RESEND_INTERVAL + round_trip;
        self.restarts += u32::from(is_stuck);
        self.sent_through.take_if(|_| has_changed_course || is_stuck);
        if theirs != before || !self.is_under_way() {
            self.acknowledged = (theirs, now);
        }

        let sealed = self.sent_through.map_or(theirs.sealed, |sent| sent.max(theirs.sealed));
        let parts = log.missing_parts(Cursor { sealed, ..theirs });
        let cut_at = parts.iter().find_map(Part::last_tick).filter(|&last| last < log.released());
        if cut_at.is_none() && sealed == theirs.sealed {
            self.restarts = 0;
        }
        self.sent_through = cut_at.filter(|_| self.restarts < MAX_TRANSFER_RESTARTS);
        parts
    }

    /// Whether `log` has a new action, which should reach the peer at once.
    pub(crate) fn has_news(&self, log: &Log) -> bool {
        log.last_released_action() > self.announced
    }

    /// Whether more windows are about to follow.
    pub(crate) fn is_under_way(&self) -> bool {
        self.sent_through.is_some()
    }
}
