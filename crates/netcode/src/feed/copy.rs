//! How the server of a `mesh` match gets the log for its feed.
//!
//! While the match is watched, the server tells the sealer how far its copy goes, and the sealer
//! answers with what follows. A lost packet costs only time, since the next request is the same.
//! The server checks the ticks' shape and time, and leaves the rest to each watcher. It keeps them
//! only until they are due, and only encoded, so a long match costs it no more than a short one.

use std::collections::VecDeque;

use tickseal_sim::Tick;
use tickseal_sim::format::Header;

use super::chunk::Chunk;
use crate::budget::Budget;
use crate::limits::{COPY_BUDGET, FEED_INTERVAL, MAX_HELD_BYTES, MAX_WINDOW_BYTES, QUIET_AFTER};
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;
use crate::wire::{Cursor, Part, Stretch};
use crate::{MatchTime, Refusal};

/// The sealer's side: the server's newest request.
#[derive(Default)]
pub(crate) struct CopyRequest {
    newest: Option<(Cursor, MatchTime)>,
    is_answered: bool,
}

/// The server's side.
pub(super) struct LogCopy {
    schedule: Schedule,
    seats: usize,
    /// The copy is the start of the log of this term's sealer.
    cursor: Cursor,
    /// Where a sealer has ended the match.
    end: Option<Cursor>,
    held: VecDeque<HeldChunk>,
    held_bytes: usize,
    budget: Budget,
}

/// Encoded ticks that wait for the delay.
struct HeldChunk {
    after: Tick,
    through: Tick,
    bytes: Box<[u8]>,
}

impl CopyRequest {
    pub(crate) fn new(cursor: Cursor, now: MatchTime) -> Self {
        Self { newest: Some((cursor, now)), is_answered: false }
    }

    pub(crate) fn is_due(&self, log: &Log) -> bool {
        !self.is_answered && self.newest.is_some_and(|(theirs, _)| theirs != log.cursor())
    }

    /// A sealer that `is_closing` does not wait to be asked again, since its page may be about to go.
    pub(crate) fn answer(&mut self, log: &Log, is_closing: bool, now: MatchTime) -> Option<Part> {
        let (theirs, asked_at) = self.newest?;
        let was_answered = std::mem::replace(&mut self.is_answered, true);
        if was_answered && !(is_closing && now < asked_at + QUIET_AFTER) {
            return None;
        }
        let mut after = log.shared_with(theirs);
        // Only a tick can tell the server that its copy is now that of this term.
        if theirs.term != log.cursor().term {
            after = after.min(log.sealed().saturating_sub(1));
        }
        Some(Part::Copy { base: theirs.term, stretch: log.stretch(after, Tick::MAX)? })
    }
}

impl LogCopy {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            schedule: Schedule::new(&header.rules),
            seats: header.size,
            cursor: Cursor::default(),
            end: None,
            held: VecDeque::new(),
            held_bytes: 0,
            budget: Budget::per_second(COPY_BUDGET),
        }
    }

    pub(super) fn end_at(&mut self, end: Cursor) {
        self.end = Some(end);
    }

    /// The match's last tick, once the copy has it.
    pub(super) fn end(&self) -> Option<Tick> {
        self.end.filter(|&end| self.cursor.reaches(end)).map(|end| end.sealed)
    }

    /// What to ask the sealer for, if anything. What the server has no room for stays in the
    /// sealer's log.
    pub(super) fn request(&self) -> Option<Part> {
        let is_wanted = self.end().is_none() && self.held_bytes < MAX_HELD_BYTES;
        is_wanted.then_some(Part::CopyRequest(self.cursor))
    }

    /// The ticks through `last_due` need not wait.
    pub(super) fn take(
        &mut self,
        (base, term): (u32, u32),
        stretch: Stretch,
        last_due: Tick,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        let is_same_term = term == self.cursor.term;
        if self.request().is_none() || !is_same_term && base != self.cursor.term {
            return Ok(());
        }
        self.budget.spend(1, now)?;
        let mut ticks = stretch.into_ticks(self.seats)?;
        ticks.retain(|next| !is_same_term || next.seal.tick > self.cursor.sealed);
        let (Some(first), Some(last)) = (ticks.first(), ticks.last()) else { return Ok(()) };
        let (after, sealed) = (first.seal.tick - 1, last.seal.tick);
        if self.schedule.is_too_early(sealed, now) {
            return Err(Refusal::BadSeal);
        }
        if after <= self.cursor.sealed {
            self.cursor = Cursor { term, sealed };
            while let Some(dropped) = self.held.pop_back_if(|chunk| chunk.after >= after) {
                self.held_bytes -= dropped.size();
            }
            // A chunk waits for its last tick, so those that must wait are short.
            let (due, later) =
                ticks.split_at(ticks.partition_point(|next| next.seal.tick <= last_due));
            let later = later.chunks(self.schedule.ticks_in(FEED_INTERVAL) as usize);
            [due].into_iter().chain(later).for_each(|ticks| self.hold(ticks));
        }
        Ok(())
    }

    fn hold(&mut self, mut ticks: &[SealedTick]) {
        while let Some(first) = ticks.first() {
            let after = first.seal.tick - 1;
            let input = |tick, seat: usize| ticks[(tick - after - 1) as usize].seal.inputs[seat];
            let entries: Vec<_> = (ticks.iter())
                .flat_map(|next| next.entries.iter().map(|entry| (next.seal.tick, entry.clone())))
                .collect();
            let stretch =
                Stretch::new((after, after + ticks.len() as Tick), self.seats, input, &entries)
                    .expect("there is a tick");
            let through = stretch.window.through();
            let chunk = HeldChunk { after, through, bytes: Chunk::Ticks(stretch).encode().into() };
            self.held_bytes += chunk.size();
            self.held.push_back(chunk);
            ticks = &ticks[(through - after) as usize..];
        }
    }

    /// Appends some of the chunks that go no further than `through`, and says whether any are left.
    /// Once the match has ended, none is held back.
    pub(super) fn release(&mut self, through: Tick, piece: &mut Vec<u8>) -> bool {
        let through = self.end.map_or(through, |_| Tick::MAX);
        while piece.len() < MAX_WINDOW_BYTES
            && let Some(chunk) = self.held.pop_front_if(|chunk| chunk.through <= through)
        {
            self.held_bytes -= chunk.size();
            piece.extend(chunk.bytes);
        }
        self.held.front().is_some_and(|chunk| chunk.through <= through)
    }
}

impl HeldChunk {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}
