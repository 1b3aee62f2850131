//! A watcher's end of a feed.

use tickseal_sim::Tick;
use tickseal_sim::format::{Header, Signed};

use super::chunk::Chunk;
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::start_error::check_header;
use crate::wire::Cursor;
use crate::{Refusal, StartError};

/// Makes a log of a feed, under the rules that any log has. It skips what it has already, so after
/// a lost connection the feed may start over.
pub(crate) struct FeedReader {
    /// It has no terms, so its chain is not the match's.
    pub(crate) log: Log,
    seats: usize,
    has_ended: bool,
}

impl FeedReader {
    pub(crate) fn new(signed: &Signed<Header>) -> Result<Self, StartError> {
        check_header(signed)?;
        if signed.body.rules.secret {
            return Err(StartError::Secret);
        }
        Ok(Self { log: Log::new(&signed.body), seats: signed.body.size, has_ended: false })
    }

    /// Whether the log is the whole match.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Takes any number of whole chunks.
    pub(crate) fn take(&mut self, mut bytes: &[u8]) -> Result<(), Refusal> {
        while !bytes.is_empty() && !self.has_ended {
            match Chunk::decode(&mut bytes)? {
                Chunk::Ticks(stretch) => {
                    stretch.into_ticks(self.seats)?.iter().try_for_each(|next| self.put(next))?;
                }
                Chunk::View { .. } => return Err(Refusal::Malformed),
                Chunk::End(last) if last > self.log.sealed() => return Err(Refusal::BadSeal),
                Chunk::End(last) => {
                    self.cut_back(last);
                    self.has_ended = true;
                }
            }
        }
        Ok(())
    }

    fn put(&mut self, next: &SealedTick) -> Result<(), Refusal> {
        let tick = next.seal.tick;
        if tick <= self.log.sealed() && self.log.ticks(tick - 1, tick).all(|own| own == *next) {
            return Ok(());
        }
        self.cut_back(tick - 1);
        self.log.append(next)
    }

    fn cut_back(&mut self, sealed: Tick) {
        self.log.cut_back(Cursor { term: 0, sealed });
    }
}
