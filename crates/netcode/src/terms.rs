//! Which term is the newest, and so who seals.

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Signed, Term};

use crate::Refusal;
use crate::link::Link;
use crate::log::Log;
use crate::wire::{Flag, Part};

/// The newest known term, with the signed terms that prove it. Every peer passes those on to peers
/// that are behind.
pub(crate) struct KnownTerms {
    /// `None` where the server seals.
    first: Option<Term>,
    /// The last grant, if there was one, and the hand-overs since.
    terms: Vec<Signed<Term>>,
    /// If the newest term was signed here, the incarnation of the page that it is meant for.
    appointee: Option<i64>,
}

impl KnownTerms {
    pub(crate) fn new(header: &Header) -> Self {
        Self { first: Term::first(header), terms: Vec::new(), appointee: None }
    }

    pub(crate) fn term(&self) -> Option<Term> {
        self.terms.last().map(|signed| signed.body).or(self.first)
    }

    pub(crate) fn number(&self) -> u32 {
        self.term().map_or(0, |term| term.number)
    }

    /// `None` is the server.
    pub(crate) fn sealer(&self) -> Option<Seat> {
        self.term().map(|term| term.sealer)
    }

    /// Whether `link` leads to the sealer, and not to another occupant of its seat.
    pub(crate) fn is_sealer_on(&self, link: &Link) -> bool {
        (link.seat(), link.occupant()) == (self.sealer(), self.term().map(Term::sealer_id))
    }

    /// The newest term after the first, and who signed it.
    pub(crate) fn newest(&self) -> Option<(&Signed<Term>, Option<Seat>)> {
        let (newest, earlier) = self.terms.split_last()?;
        let previous = earlier.last().map(|signed| signed.body).or(self.first)?;
        Some((newest, (!newest.body.is_grant()).then_some(previous.sealer)))
    }

    /// `log` must have learned the admissions of their sealers.
    pub(crate) fn learn(&mut self, terms: Vec<Signed<Term>>, log: &Log) -> Result<(), Refusal> {
        for signed in terms {
            if signed.body.number > self.number() {
                if !self.term().is_some_and(|previous| log.may_follow(previous, &signed)) {
                    return Err(Refusal::BadTerm);
                }
                self.push(signed, None);
            }
        }
        Ok(())
    }

    /// Adds a term that was signed here, for one incarnation of its sealer. No other page may act
    /// on it: a page that was reloaded has forgotten what it sealed.
    pub(crate) fn appoint(&mut self, signed: Signed<Term>, incarnation: i64) {
        self.push(signed, Some(incarnation));
    }

    fn push(&mut self, signed: Signed<Term>, appointee: Option<i64>) {
        if signed.body.is_grant() {
            self.terms.clear();
        }
        self.terms.push(signed);
        self.appointee = appointee;
    }

    /// The terms that the peer on `link` lacks. If it is the appointed sealer and has not yet said
    /// that it seals, also its appointment.
    pub(crate) fn missing_parts(&self, link: &Link, log: &Log) -> Vec<Part> {
        let theirs = &link.status;
        let known = self.terms.partition_point(|signed| signed.body.number <= theirs.term);
        let (count, admissions) = log.batch_terms(self.terms[known..].iter());
        let terms = (count > 0).then(|| Part::Terms(self.terms[known..][..count].to_vec()));
        let has_accepted = theirs.has(Flag::Seals) && theirs.term == self.number();
        let incarnation = self.appointee.filter(|_| self.is_sealer_on(link) && !has_accepted);
        let appointment =
            incarnation.map(|incarnation| Part::Appointment { term: self.number(), incarnation });
        [admissions, terms, appointment].into_iter().flatten().collect()
    }
}
