//! The seals of a match, and the terms that made them.

use std::borrow::Cow;
use std::sync::Arc;

use tickseal_sim::format::{Chain, Header, Input, MAX_TICKS, Seal, Term};
use tickseal_sim::{Presence, Seat, Tick};

use crate::Refusal;
use crate::archive::{Archive, PagedList};
use crate::limits::{MAX_BATCH, MAX_SEAL_TICKS, MAX_TERMS, PAGE_TICKS};
use crate::wire::{Cursor, Head, Part, TermStart, Window};

/// Every seal so far, and the chain after each.
#[derive(Clone)]
pub(crate) struct Log {
    seats: usize,
    /// One row of `seats` entries a tick.
    inputs: PagedList<Input>,
    /// By tick, from 0.
    chains: PagedList<Chain>,
    /// The terms after the first. A log that is catching up knows them before their seals.
    term_starts: Vec<TermStart>,
    /// The lowest tick that the log was cut back to, until that is asked for.
    cut: Option<Tick>,
}

impl Log {
    pub(crate) fn new(header: &Header) -> Self {
        let (seats, mut chains) = (header.seats.len(), PagedList::new());
        chains.push(Chain::start(header));
        Self { seats, inputs: PagedList::new(), chains, term_starts: Vec::new(), cut: None }
    }

    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>) {
        self.inputs.archive_in(archive, PAGE_TICKS * self.seats);
        self.chains.archive_in(archive, PAGE_TICKS);
    }

    /// The last tick that is sealed.
    pub(crate) fn sealed(&self) -> Tick {
        self.chains.len() as Tick - 1
    }

    pub(crate) fn cursor(&self) -> Cursor {
        Cursor { term: number(&self.term_starts), sealed: self.sealed() }
    }

    /// The cursor without the terms that the seals have not reached. A new sealer extends the log
    /// with the highest rank.
    pub(crate) fn rank(&self) -> Cursor {
        Cursor { term: self.term_of(self.sealed() + 1), sealed: self.sealed() }
    }

    /// The term that sealed `tick`.
    pub(crate) fn term_of(&self, tick: Tick) -> u32 {
        number(self.opened_before(tick))
    }

    pub(crate) fn term_starts(&self) -> &[TermStart] {
        &self.term_starts
    }

    /// The last term, unless the server seals.
    pub(crate) fn term(&self, header: &Header) -> Option<Term> {
        self.term_starts.last().map(|start| start.term.body).or(Term::first(header))
    }

    fn opened_before(&self, tick: Tick) -> &[TermStart] {
        &self.term_starts[..self.term_starts.partition_point(|start| start.after < tick)]
    }

    /// The terms up to and including `term`.
    fn opened_through(&self, term: u32) -> &[TermStart] {
        &self.term_starts
            [..self.term_starts.partition_point(|start| start.term.body.number <= term)]
    }

    pub(crate) fn chain(&self, tick: Tick) -> Option<Chain> {
        self.chains.slice(tick as usize..(tick as usize).saturating_add(1)).first().copied()
    }

    fn last_chain(&self) -> Chain {
        *self.chains.last().expect("there is one for tick 0")
    }

    pub(crate) fn head(&self) -> Head {
        let Cursor { term, sealed } = self.cursor();
        Head { chain: self.last_chain(), term, tick: sealed }
    }

    /// Whether the log goes through `head`.
    pub(crate) fn holds(&self, head: &Head) -> bool {
        self.chain(head.tick) == Some(head.chain)
            && self.term_of(head.tick) <= head.term
            && number(self.opened_through(head.term)) == head.term
            && self.opened_through(head.term).last().is_none_or(|last| last.after <= head.tick)
    }

    /// The inputs of a sealed tick.
    pub(crate) fn inputs(&self, tick: Tick) -> Option<Cow<'_, [Input]>> {
        (1..=self.sealed()).contains(&tick).then(|| self.rows(tick - 1, tick))
    }

    /// The inputs of the sealed ticks after `after` and through `through`, row by row.
    fn rows(&self, after: Tick, through: Tick) -> Cow<'_, [Input]> {
        let end_of = |tick: Tick| tick.min(self.sealed()) as usize * self.seats;
        self.inputs.slice(end_of(after)..end_of(through))
    }

    /// The seals after `after` and through `through`, as far as the log goes.
    pub(crate) fn seals(&self, after: Tick, through: Tick) -> impl Iterator<Item = Seal> {
        let through = through.min(self.sealed());
        let mut inputs =
            self.inputs.iter(after as usize * self.seats..through as usize * self.seats);
        (after + 1..=through)
            .map(move |tick| Seal { inputs: inputs.by_ref().take(self.seats).collect(), tick })
    }

    pub(crate) fn input(&self, tick: Tick, seat: Seat) -> Option<Input> {
        self.inputs(tick)?.get(seat.index()).copied()
    }

    pub(crate) fn has_left(&self, seat: Seat, tick: Tick) -> bool {
        self.input(tick, seat) == Some(Input::Left)
    }

    /// Who is in each seat, by the newest seal.
    pub(crate) fn presence(&self) -> Vec<Presence> {
        let sealed = |seat| self.input(self.sealed(), seat);
        let presence = |seat| sealed(seat).map_or(Presence::Present, Input::presence);
        Seat::all(self.seats).map(presence).collect()
    }

    pub(crate) fn append(&mut self, seal: &Seal) -> Result<(), Refusal> {
        let sealed = self.sealed();
        let returns =
            |seat| self.has_left(seat, sealed) && seal.inputs[seat.index()] != Input::Left;
        if seal.tick != sealed + 1
            || seal.tick > MAX_TICKS
            || seal.inputs.len() != self.seats
            || Seat::all(self.seats).any(returns)
        {
            return Err(Refusal::BadSeal);
        }
        let opened = &self.opened_before(seal.tick)[self.opened_before(sealed).len()..];
        let open = |chain: Chain, start: &TermStart| chain.open(&start.term.body);
        self.chains.push(opened.iter().fold(self.last_chain(), open).extend(seal));
        seal.inputs.iter().for_each(|&input| self.inputs.push(input));
        Ok(())
    }

    /// Adds a term, and drops the seals that it does not extend.
    pub(crate) fn open(&mut self, start: TermStart, header: &Header) -> Result<(), Refusal> {
        let is_in_order = self.term_starts.last().is_none_or(|last| last.after <= start.after);
        if !is_in_order
            || self.term_starts.len() >= MAX_TERMS
            || !self.term(header).is_some_and(|previous| start.term.follows(previous, header))
        {
            return Err(Refusal::BadTerm);
        }
        self.drop_seals(start.after);
        self.term_starts.push(start);
        Ok(())
    }

    /// Drops the terms after `cursor`'s, their seals, and the seals after its tick.
    pub(crate) fn cut_back(&mut self, cursor: Cursor) {
        let kept = self.opened_through(cursor.term).len();
        let first_dropped = self.term_starts.drain(kept..).next();
        self.drop_seals(first_dropped.map_or(Tick::MAX, |first| first.after).min(cursor.sealed));
    }

    fn drop_seals(&mut self, after: Tick) {
        if after < self.sealed() {
            self.chains.truncate(after as usize + 1);
            self.inputs.truncate(after as usize * self.seats);
            self.cut = Some(self.cut.map_or(after, |cut| cut.min(after)));
        }
    }

    /// The last tick that has stayed, if seals were dropped since the last call.
    pub(crate) fn take_cut(&mut self) -> Option<Tick> {
        self.cut.take()
    }

    /// What the log at `cursor` needs next to become this one: first the terms, then the seals.
    pub(crate) fn missing_part(&self, cursor: Cursor) -> Option<Part> {
        let Cursor { term, sealed } = self.cursor();
        if cursor.term != term {
            let shared = self.opened_through(cursor.term);
            let term_starts =
                self.term_starts[shared.len()..].iter().take(MAX_BATCH).cloned().collect();
            return Some(Part::TermStarts { base: number(shared), term_starts });
        }
        let through = sealed.min(cursor.sealed.saturating_add(MAX_SEAL_TICKS));
        let rows = self.rows(cursor.sealed, through);
        let input = |tick, seat| rows[(tick - cursor.sealed - 1) as usize * self.seats + seat];
        let window = Window::new(cursor.sealed, through, self.seats, input)?;
        Some(Part::Seals { term, window })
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

    /// The seals of `window` that extend this log.
    pub(crate) fn new_seals(&self, term: u32, window: &Window) -> Result<Vec<Seal>, Refusal> {
        let (rows, Cursor { term: own_term, sealed }) =
            (window.rows(self.seats, MAX_SEAL_TICKS)?, self.cursor());
        let fits = term == own_term && rows.first().is_some_and(|row| row.0 <= sealed + 1);
        let new = rows.into_iter().filter(|row| fits && row.0 > sealed);
        Ok(new.map(|(tick, inputs)| Seal { inputs, tick }).collect())
    }
}

/// The number of the last of these terms, or of the first term of all.
fn number(term_starts: &[TermStart]) -> u32 {
    term_starts.last().map_or(0, |start| start.term.body.number)
}
