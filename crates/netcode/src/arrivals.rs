//! Newcomers that wait for the next seal.
//!
//! A sealer keeps no queue. A newcomer asks in every packet until it finds its admission in the log.
//! So one that has gone is never seated, and one whose admission a rewind has dropped is seated again,
//! by whoever seals then.

use tickseal_sim::format::{AdmissionError, Entry, Occupant, Signed};

use crate::Refusal;
use crate::limits::MAX_ADMISSIONS;
use crate::log::Log;

/// What becomes of a request for a seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The admission goes before the next seal.
    Accepted,
    /// The seat must be emptied first. The issuer has given it away, so its occupant has no say.
    SeatTaken,
    /// The newcomer has to ask again.
    Later,
    /// The log has this admission already, or a later one to its seat.
    Outdated,
}

#[derive(Default)]
pub(crate) struct Arrivals(Vec<Signed<Occupant>>);

impl Arrivals {
    /// Accepts only what [`Log::append`] will take with the next seal of `log`.
    pub(crate) fn request(
        &mut self,
        admission: &Signed<Occupant>,
        log: &mut Log,
    ) -> Result<Answer, Refusal> {
        log.learn(admission)?;
        let newcomer = &admission.body;
        let must_wait = self.0.len() == MAX_ADMISSIONS
            || self.0.iter().any(|other| other.body.seat == newcomer.seat)
            || log.awaits_departure(newcomer.seat);
        let answer = match log.check_seating(newcomer) {
            Err(AdmissionError::SeatTaken) => Answer::SeatTaken,
            Err(_) => Answer::Outdated,
            Ok(()) if must_wait => Answer::Later,
            Ok(()) => Answer::Accepted,
        };
        self.0.extend((answer == Answer::Accepted).then(|| admission.clone()));
        Ok(answer)
    }

    /// The entries that go before the seal that is being made.
    pub(crate) fn take(&mut self) -> Vec<Entry> {
        self.0.drain(..).map(Entry::Admission).collect()
    }
}
