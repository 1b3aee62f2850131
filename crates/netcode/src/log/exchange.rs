//! How one log becomes another, a packet at a time.

use tickseal_sim::Tick;
use tickseal_sim::format::{Header, Signed, Term};

use super::{Log, number};
use crate::Refusal;
use crate::limits::{MAX_ADMISSIONS, MAX_BATCH, MAX_SEAL_TICKS, MAX_STRETCH_ENTRIES};
use crate::sealed_tick::SealedTick;
use crate::wire::{Cursor, Part, Stretch, TermStart};

impl Log {
    /// What the log at `cursor` needs next to become this one: first the terms, then the seals.
    pub(crate) fn missing_parts(&self, cursor: Cursor) -> Vec<Part> {
        if cursor.term == self.cursor().term {
            return self.seals_after(cursor.sealed).into_iter().collect();
        }
        let shared = self.opened_through(cursor.term);
        let missing = &self.term_starts[shared.len()..];
        let (count, admissions) = self.batch_terms(missing.iter().map(|start| &start.term));
        let terms =
            Part::TermStarts { base: number(shared), term_starts: missing[..count].to_vec() };
        admissions.into_iter().chain([terms]).collect()
    }

    /// How many of `terms` one part takes, and the admissions that must go before it.
    pub(crate) fn batch_terms<'a>(
        &self,
        terms: impl Iterator<Item = &'a Signed<Term>>,
    ) -> (usize, Option<Part>) {
        let (mut count, mut admissions) = (0, Vec::new());
        for term in terms.take(MAX_BATCH) {
            let admission = self.admissions.get(&term.body.sealer_id());
            if let Some(admission) = admission.filter(|admission| !admissions.contains(*admission))
            {
                if admissions.len() == MAX_ADMISSIONS {
                    break;
                }
                admissions.push(admission.clone());
            }
            count += 1;
        }
        (count, (!admissions.is_empty()).then_some(Part::Admissions(admissions)))
    }

    fn seals_after(&self, after: Tick) -> Option<Part> {
        let (term, Stretch { window, entries }) =
            (self.cursor().term, self.stretch(after, Tick::MAX)?);
        Some(match entries.is_empty() {
            true => Part::Seals { term, window },
            false => Part::SealsWithEntries { term, window, entries },
        })
    }

    /// The ticks after `after` and through `through`, as far as the log goes and a packet takes them.
    pub(crate) fn stretch(&self, after: Tick, through: Tick) -> Option<Stretch> {
        let through = through.min(self.released()).min(after.saturating_add(MAX_SEAL_TICKS));
        let rows = self.rows(after, through);
        let input = |tick, seat| rows[(tick - after - 1) as usize * self.seats + seat];
        let all = self.entries_in(after, through);
        let entries =
            self.entries.slice(all.start..all.end.min(all.start + MAX_STRETCH_ENTRIES + 1));
        Stretch::new((after, through), self.seats, input, &entries)
    }

    /// The last tick through which the log at `cursor` is known to equal this one.
    pub(crate) fn shared_with(&self, cursor: Cursor) -> Tick {
        let shared = self.opened_through(cursor.term);
        match self.term_starts.get(shared.len()) {
            _ if number(shared) != cursor.term => 0,
            next => next.map_or(self.sealed(), |next| next.after).min(cursor.sealed),
        }
    }

    /// Replaces the terms after `base` with another log's. If this log lacks `base`, it is only cut
    /// back, and its next cursor asks for earlier terms.
    pub(crate) fn adopt(
        &mut self,
        base: u32,
        term_starts: Vec<TermStart>,
        header: &Header,
    ) -> Result<(), Refusal> {
        let shared = self.opened_through(base);
        let (has_base, own) = (number(shared) == base, &self.term_starts[shared.len()..]);
        let known = own.iter().zip(&term_starts).take_while(|(own, other)| own == other).count();
        if known > 0 && known == term_starts.len() {
            return Ok(());
        }
        let term = own[..known].last().map_or(base, |start| start.term.body.number);
        self.cut_back(Cursor { term, sealed: Tick::MAX });
        let mut new = term_starts.into_iter().skip(known).filter(|_| has_base);
        new.try_for_each(|start| self.open(start, header))
    }

    /// The ticks in `part` that extend this log, for [`Log::append`] to check.
    pub(crate) fn new_ticks(&self, part: Part) -> Result<Vec<SealedTick>, Refusal> {
        let (term, window, entries) = match part {
            Part::Seals { term, window } => (term, window, Vec::new()),
            Part::SealsWithEntries { term, window, entries } => (term, window, entries),
            _ => return Ok(Vec::new()),
        };
        let mut ticks = Stretch { window, entries }.into_ticks(self.seats)?;
        let Cursor { term: own_term, sealed } = self.cursor();
        let fits =
            term == own_term && ticks.first().is_some_and(|next| next.seal.tick <= sealed + 1);
        ticks.retain(|next| fits && next.seal.tick > sealed);
        Ok(ticks)
    }
}
