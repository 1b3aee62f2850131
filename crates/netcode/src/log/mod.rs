//! The seals of a match, the entries between them, and the terms that made them.

mod actions;
mod checkpoint_schedule;
mod exchange;
mod seating;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tickseal_sim::format::{
    Chain, Entry, FORMAT_2, Header, Input, MAX_TICKS, Occupant, OccupantId, Roster, Seal, Signed,
    Term,
};
use tickseal_sim::{Seat, Tick};

pub(crate) use self::checkpoint_schedule::CheckpointSchedule;
use crate::Refusal;
use crate::archive::{Archive, PagedList};
use crate::limits::{MAX_TERMS, PAGE_ENTRIES, PAGE_TICKS};
use crate::sealed_tick::SealedTick;
use crate::wire::{Cursor, Head, TermStart};

/// Every seal so far, and the chain after each.
#[derive(Clone)]
pub(crate) struct Log {
    seats: usize,
    checkpoints: CheckpointSchedule,
    /// One row of `seats` entries a tick.
    inputs: PagedList<Input>,
    /// By tick, from 0.
    chains: PagedList<Chain>,
    /// Each with the tick of the seal that it precedes.
    entries: PagedList<(Tick, Entry)>,
    takes_actions: bool,
    /// The ticks that have actions.
    action_ticks: Vec<Tick>,
    /// The last tick whose actions may be sent.
    stored: Tick,
    /// The terms after the first. A log that is catching up knows them before their seals.
    term_starts: Vec<TermStart>,
    roster: Roster,
    /// Those that the roster has learned, to pass on. They outlast a rewind.
    admissions: BTreeMap<OccupantId, Signed<Occupant>>,
    /// The first tick at which an occupant is sealed as having left.
    left_at: BTreeMap<OccupantId, Tick>,
    /// The lowest tick that the log was cut back to, until that is asked for.
    cut: Option<Tick>,
}

impl Log {
    pub(crate) fn new(header: &Header) -> Self {
        let mut chains = PagedList::new();
        chains.push(Chain::start(header));
        Self {
            seats: header.size,
            checkpoints: CheckpointSchedule::new(header),
            inputs: PagedList::new(),
            chains,
            entries: PagedList::new(),
            takes_actions: header.format >= FORMAT_2,
            action_ticks: Vec::new(),
            stored: Tick::MAX,
            term_starts: Vec::new(),
            roster: Roster::new(header),
            admissions: BTreeMap::new(),
            left_at: BTreeMap::new(),
            cut: None,
        }
    }

    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>) {
        self.inputs.archive_in(archive, PAGE_TICKS * self.seats);
        self.chains.archive_in(archive, PAGE_TICKS);
        self.entries.archive_in(archive, PAGE_ENTRIES);
    }

    /// The last tick that is sealed.
    pub(crate) fn sealed(&self) -> Tick {
        self.chains.len() as Tick - 1
    }

    pub(crate) fn checkpoints(&self) -> &CheckpointSchedule {
        &self.checkpoints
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

    /// The entries before the seal of `tick`.
    pub(crate) fn entries(&self, tick: Tick) -> Vec<Entry> {
        let entries = self.entries.slice(self.entries_in(tick.saturating_sub(1), tick));
        entries.iter().map(|entry| entry.1.clone()).collect()
    }

    /// Where the entries of the ticks after `after` and through `through` are.
    fn entries_in(&self, after: Tick, through: Tick) -> Range<usize> {
        let end_of = |tick: Tick| self.entries.partition_point(|entry| entry.0 <= tick);
        end_of(after.min(through))..end_of(through)
    }

    /// The ticks after `after` and through `through`, as far as the log goes.
    pub(crate) fn ticks(&self, after: Tick, through: Tick) -> impl Iterator<Item = SealedTick> {
        let through = through.min(self.sealed());
        let mut inputs =
            self.inputs.iter(after as usize * self.seats..through as usize * self.seats);
        let mut entries = self.entries.iter(self.entries_in(after, through)).peekable();
        (after + 1..=through).map(move |tick| SealedTick {
            entries: std::iter::from_fn(|| Some(entries.next_if(|it| it.0 == tick)?.1)).collect(),
            seal: Seal { inputs: inputs.by_ref().take(self.seats).collect(), tick },
        })
    }

    pub(crate) fn input(&self, tick: Tick, seat: Seat) -> Option<Input> {
        self.inputs(tick)?.get(seat.index()).copied()
    }

    pub(crate) fn append(&mut self, next: &SealedTick) -> Result<(), Refusal> {
        let (SealedTick { entries, seal }, sealed) = (next, self.sealed());
        if seal.tick != sealed + 1 || seal.tick > MAX_TICKS || seal.inputs.len() != self.seats {
            return Err(Refusal::BadSeal);
        }
        self.change_seats(next)?;
        let opened = &self.opened_before(seal.tick)[self.opened_before(sealed).len()..];
        let open = |chain: Chain, start: &TermStart| chain.open(&start.term.body);
        let chain = opened.iter().fold(self.last_chain(), open);
        self.chains.push(entries.iter().fold(chain, Chain::enter).extend(seal));
        entries.iter().for_each(|entry| self.entries.push((seal.tick, entry.clone())));
        self.action_ticks.extend(next.actions().next().map(|_| seal.tick));
        let before = self.inputs.slice(self.inputs.len().saturating_sub(self.seats)..usize::MAX);
        self.checkpoints.follow(&before, seal);
        seal.inputs.iter().for_each(|&input| self.inputs.push(input));

        // The terms that start here could not be checked when they were opened.
        let mut reached =
            self.opened_before(seal.tick).len()..self.opened_before(seal.tick + 1).len();
        if let Some(first) = reached.find(|&index| !self.is_by_seated(&self.term_starts[index])) {
            self.term_starts.truncate(first);
            return Err(Refusal::BadTerm);
        }
        Ok(())
    }

    /// Adds a term, and drops the seals that it does not extend.
    pub(crate) fn open(&mut self, start: TermStart, header: &Header) -> Result<(), Refusal> {
        let is_in_order = self.term_starts.last().is_none_or(|last| last.after <= start.after);
        if !is_in_order
            || self.term_starts.len() >= MAX_TERMS
            || start.after <= self.sealed() && !self.is_by_seated(&start)
            || !self.term(header).is_some_and(|previous| self.may_follow(previous, &start.term))
        {
            return Err(Refusal::BadTerm);
        }
        self.drop_seals(start.after);
        self.term_starts.push(start);
        Ok(())
    }

    /// Whether `next` may come after `previous`. Its sealer's admission must have been learned, so
    /// that whoever knows a term can prove it to others.
    pub(crate) fn may_follow(&self, previous: Term, next: &Signed<Term>) -> bool {
        self.roster.named(next.body.sealer, next.body.occupant).is_some()
            && self.roster.may_follow(previous, next)
    }

    /// Whether the chain admits a term's sealer before the term. A verifier has no other way to its
    /// key, and would take its hand-over or its close for a forgery.
    fn is_by_seated(&self, start: &TermStart) -> bool {
        self.was_seated_by(start.term.body.sealer_id(), start.after)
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
            self.entries.truncate(self.entries_in(0, after).end);
            self.action_ticks.retain(|&tick| tick <= after);
            self.roster.cut_back(after);
            self.checkpoints.cut_back(after);
            self.left_at.retain(|_, &mut left_at| left_at <= after);
            self.cut = Some(self.cut.map_or(after, |cut| cut.min(after)));
        }
    }

    /// The last tick that has stayed, if seals were dropped since the last call.
    pub(crate) fn take_cut(&mut self) -> Option<Tick> {
        self.cut.take()
    }
}

/// The number of the last of these terms, or of the first term of all.
fn number(term_starts: &[TermStart]) -> u32 {
    term_starts.last().map_or(0, |start| start.term.body.number)
}
