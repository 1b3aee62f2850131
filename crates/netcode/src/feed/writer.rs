//! The server's end of a feed.

use std::time::Duration;

use tickseal_sim::Tick;
use tickseal_sim::format::{Header, Mode};

use super::chunk::Chunk;
use super::copy::LogCopy;
use crate::ledger::Ledger;
use crate::limits::{FEED_CATCH_UP_INTERVAL, FEED_INTERVAL};
use crate::time::Schedule;
use crate::wire::{Cursor, Part, Stretch};
use crate::{MatchTime, Refusal};

/// The next whole chunks of a feed.
#[derive(Default)]
pub struct FeedPiece {
    /// For every watcher, after all earlier pieces.
    pub bytes: Vec<u8>,
    /// Whether they begin with a whole view, so that a watcher needs no earlier piece.
    pub is_entry_point: bool,
    /// Whether they end the feed.
    pub is_last: bool,
}

pub(crate) struct FeedWriter {
    schedule: Schedule,
    delay: Duration,
    source: Source,
    due: MatchTime,
    /// Whether the last piece left out ticks that were due.
    is_behind: bool,
}

enum Source {
    /// The server's own log, of which the ticks through `written` are in the feed.
    Log {
        written: Tick,
    },
    Copy(LogCopy),
}

impl FeedWriter {
    /// `None` if the match cannot be watched, or if its log is secret.
    pub(crate) fn new(header: &Header) -> Option<Self> {
        let source = match header.rules.mode {
            _ if header.rules.secret => return None,
            Mode::Mesh => Source::Copy(LogCopy::new(header)),
            Mode::Refereed | Mode::Hosted => Source::Log { written: 0 },
        };
        Some(Self {
            schedule: Schedule::new(&header.rules),
            delay: Duration::from_millis(header.watch_delay_ms?.into()),
            source,
            due: MatchTime::NEVER,
            is_behind: false,
        })
    }

    /// In `mesh`, what to ask the sealer for.
    pub(crate) fn copy_request(&self) -> Option<Part> {
        if let Source::Copy(copy) = &self.source { copy.request() } else { None }
    }

    /// Takes the answer of `term`'s sealer to a request that was made in the term `base`.
    pub(crate) fn take_copy(
        &mut self,
        (base, term): (u32, u32),
        stretch: Stretch,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let last_due = self.last_due(now);
        let Source::Copy(copy) = &mut self.source else { return Ok(()) };
        copy.take((base, term), stretch, last_due, now)
    }

    /// In `mesh`, says where a sealer has ended the match.
    pub(crate) fn end_copy_at(&mut self, end: Cursor) {
        if let Source::Copy(copy) = &mut self.source {
            copy.end_at(end);
        }
    }

    /// The last tick that watchers may have at `now`, while the match runs.
    fn last_due(&self, now: MatchTime) -> Tick {
        self.schedule.tick_at(now - self.delay)
    }

    pub(crate) fn next_poll(&self, now: MatchTime) -> MatchTime {
        now.next_multiple(if self.is_behind { FEED_CATCH_UP_INTERVAL } else { FEED_INTERVAL })
    }

    /// Encodes what is due, with a bounded amount of work. Once the match has ended, everything is:
    /// its replay is no secret.
    pub(crate) fn poll(&mut self, ledger: &Ledger, now: MatchTime) -> Option<FeedPiece> {
        if now < self.due {
            return None;
        }
        let end =
            if let Source::Copy(copy) = &self.source { copy.end() } else { ledger.closed_at() };
        let through = end.unwrap_or(self.last_due(now));
        let mut bytes = Vec::new();
        self.is_behind = match &mut self.source {
            Source::Log { written } => {
                if let Some(stretch) = ledger.log.stretch(*written, through) {
                    *written = stretch.window.through();
                    bytes = Chunk::Ticks(stretch).encode();
                }
                *written < through.min(ledger.log.sealed())
            }
            Source::Copy(copy) => copy.release(through, &mut bytes),
        };
        self.due = self.next_poll(now);
        let end = end.filter(|_| !self.is_behind);
        bytes.extend(end.map(|last| Chunk::End(last).encode()).unwrap_or_default());
        (!bytes.is_empty()).then_some(FeedPiece {
            bytes,
            is_entry_point: false,
            is_last: end.is_some(),
        })
    }
}
