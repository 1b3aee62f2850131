//! Whose turn it is to seal.

use tickseal_sim::Seat;
use tickseal_sim::replay::{Header, Signed, Term};

use crate::Refusal;
use crate::limits::MAX_BATCH;
use crate::wire::Part;

/// The newest term that is known, and its proof. Everybody passes that on to whoever lags.
pub(crate) struct Authority {
    /// `None` where the server seals.
    first: Option<Term>,
    /// The last grant, if there was one, and the hand-overs since.
    terms: Vec<Signed<Term>>,
    /// If the newest term was signed here, the birth of the page that it is meant for.
    heir: Option<i64>,
}

impl Authority {
    pub(crate) fn new(header: &Header) -> Self {
        Self { first: Term::first(header), terms: Vec::new(), heir: None }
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

    /// Adds a term that was signed here, for the page of its sealer that has `birth`. No other page
    /// may act on it: one that was reloaded has forgotten what it sealed.
    pub(crate) fn appoint(&mut self, signed: Signed<Term>, birth: i64) {
        self.push(signed, Some(birth));
    }

    fn push(&mut self, signed: Signed<Term>, heir: Option<i64>) {
        if signed.body.is_grant() {
            self.terms.clear();
        }
        self.terms.push(signed);
        self.heir = heir;
    }

    /// What `to` lacks, if it knows of `their_term` and does not say that it seals.
    pub(crate) fn supply(&self, to: Option<Seat>, their_term: u32, seals: bool) -> Vec<Part> {
        let known = self.terms.partition_point(|signed| signed.body.number <= their_term);
        let news: Vec<_> = self.terms[known..].iter().take(MAX_BATCH).cloned().collect();
        let is_at_work = seals && their_term == self.number();
        let birth = self.heir.filter(|_| to == self.sealer() && !is_at_work);
        let heir = birth.map(|birth| Part::Heir { term: self.number(), birth });
        (!news.is_empty()).then_some(Part::Terms(news)).into_iter().chain(heir).collect()
    }
}
