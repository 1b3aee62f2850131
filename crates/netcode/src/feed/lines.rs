//! A feed as the lines of a replay, for a viewer that seeks in it.

use tickseal_sim::Tick;
use tickseal_sim::format::{Header, Line, Signed};

use super::FeedReader;
use crate::{Refusal, StartError};

/// Turns a match's feed into seals and admissions, as a replay has them.
pub struct FeedLines(FeedReader);

/// What one message of a feed has changed.
#[derive(Debug, PartialEq, Eq)]
pub struct FeedUpdate {
    /// The tick whose seal `lines` follow. Whatever came after it before is void.
    pub after: Tick,
    /// Each ends in a line feed.
    pub lines: String,
    /// Whether the match ends with them.
    pub is_over: bool,
}

impl FeedLines {
    /// Checks the header, which is the feed's first message.
    pub fn new(header: Signed<Header>) -> Result<Self, StartError> {
        FeedReader::new(&header).map(Self)
    }

    /// Takes one of the later messages.
    pub fn push(&mut self, message: &[u8]) -> Result<FeedUpdate, Refusal> {
        let before = self.0.log.sealed();
        self.0.take(message)?;
        let after = self.0.log.take_cut().map_or(before, |cut| cut.min(before));
        let lines = self.0.log.ticks(after, Tick::MAX).flat_map(|next| {
            next.entries.into_iter().map(Line::from).chain([Line::Seal(next.seal)])
        });
        let lines = lines.map(|line| line.to_string() + "\n").collect();
        Ok(FeedUpdate { after, lines, is_over: self.0.has_ended() })
    }
}
