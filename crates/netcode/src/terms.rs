//! Which term is the newest, and so who seals.

use tickseal_sim::Seat;
use tickseal_sim::format::{Header, Signed, Term};

use crate::Refusal;
use crate::limits::MAX_BATCH;
use crate::wire::Part;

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

    /// The newest term after the first, and who signed it.
    pub(crate) fn newest(&self) -> Option<(&Signed<Term>, Option<Seat>)> {
        let (newest, earlier) = self.terms.split_last()?;
        let previous = earlier.last().map(|signed| signed.body).or(self.first)?;
        Some((newest, (!newest.body.is_grant()).then_some(previous.sealer)))
    }

    pub(crate) fn learn(
        &mut self,
        terms: Vec<Signed<Term>>,
        header: &Header,
    ) -> Result<(), Refusal> {
        for signed in terms {
            if signed.body.number > self.number() {
                if !self.term().is_some_and(|previous| signed.follows(previous, header)) {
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

    /// The terms after `their_term`. If `to` is the appointed sealer and has not yet said that it
    /// `seals`, also its appointment.
    pub(crate) fn missing_parts(
        &self,
        to: Option<Seat>,
        their_term: u32,
        seals: bool,
    ) -> Vec<Part> {
        let known = self.terms.partition_point(|signed| signed.body.number <= their_term);
        let missing: Vec<_> = self.terms[known..].iter().take(MAX_BATCH).cloned().collect();
        let has_accepted = seals && their_term == self.number();
        let incarnation = self.appointee.filter(|_| to == self.sealer() && !has_accepted);
        let appointment =
            incarnation.map(|incarnation| Part::Appointment { term: self.number(), incarnation });
        (!missing.is_empty())
            .then_some(Part::Terms(missing))
            .into_iter()
            .chain(appointment)
            .collect()
    }
}
