//! Fetching the log again, after a reload or after it turned out to differ from the sealer's.

use tickseal_sim::Tick;

use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::wire::{Cursor, Status};

pub(super) struct Recovery {
    /// How far the lost log may have gone.
    lost_through: Option<Tick>,
    /// A log that was discarded because its last sealer had signed a different one. That sealer
    /// must not change its own seals in it.
    discarded: Option<Log>,
}

/// A sealer has signed two different logs in one term.
pub(super) struct Equivocation;

impl Recovery {
    /// `reloaded_at` is the current tick, if an earlier page may have played this seat.
    pub(super) fn new(reloaded_at: Option<Tick>) -> Self {
        Self { lost_through: reloaded_at, discarded: None }
    }

    /// Whether the log may still lack seals that this seat once had. Such a seat must not seal.
    pub(super) fn is_under_way(&self) -> bool {
        self.lost_through.is_some()
    }

    /// Ends the recovery once the log at `own` has all that was lost, or all that the sealer has.
    pub(super) fn check_progress(&mut self, own: Cursor, sealer: &Status) {
        let has_caught_up = own.term == sealer.term && own >= sealer.cursor;
        self.lost_through.take_if(|lost| has_caught_up || own.sealed > *lost);
    }

    /// Empties `log`, which differs from the one that the sealer of `term` has signed. The cause
    /// may be an earlier sealer, or a seat that signed two checkpoints for one tick, so only the
    /// second time in a term is the sealer's fault.
    pub(super) fn restart(&mut self, log: &mut Log, term: u32) -> Result<(), Equivocation> {
        let earlier = self.discarded.replace(log.clone());
        if earlier.is_some_and(|earlier| earlier.cursor().term == term) {
            return Err(Equivocation);
        }
        self.lost_through = Some(log.sealed());
        log.cut_back(Cursor::default());
        Ok(())
    }

    /// Whether the sealer of `term` had sealed this tick otherwise in the discarded log.
    pub(super) fn contradicts(&self, next: &SealedTick, term: u32) -> bool {
        let tick = next.seal.tick;
        self.discarded.as_ref().is_some_and(|earlier| {
            earlier.term_of(tick) == term && earlier.ticks(tick - 1, tick).any(|it| it != *next)
        })
    }
}
