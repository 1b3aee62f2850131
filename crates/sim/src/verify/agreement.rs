//! What the seats' own signatures say of the match, without any game.

use super::report::{Finding, Verdict, name_seats};
use crate::format::{Checkpoint, Input, Line};
use crate::{Seat, Tick};

/// What one seat has signed so far.
#[derive(Clone, Default)]
struct SeatRecord {
    has_left: bool,
    last: Option<Checkpoint>,
    /// It signed an ending or its departure.
    signed_off: bool,
}

impl SeatRecord {
    fn signed_ticks(&self) -> Tick {
        self.last.as_ref().map_or(0, |last| last.tick)
    }

    fn ending(&self) -> Option<(Tick, &str)> {
        let last = self.last.as_ref()?;
        Some((last.tick, last.result.as_deref()?))
    }
}

pub(super) struct Agreement {
    seats: Vec<SeatRecord>,
    /// The first tick at which two seats signed different states, or only one of them an ending.
    differs_from: Option<Tick>,
    /// The last tick for which every seat that was still there signed the same.
    common: Tick,
    /// The tick and the result of the server's ending.
    server_ending: Option<(Tick, String)>,
}

impl Agreement {
    pub(super) fn new(seats: usize) -> Self {
        let seats = vec![SeatRecord::default(); seats];
        Self { seats, differs_from: None, common: 0, server_ending: None }
    }

    /// Takes a line that the audit has admitted.
    pub(super) fn follow(&mut self, line: &Line) {
        match line {
            Line::Seal(seal) => {
                for (record, &input) in self.seats.iter_mut().zip(&seal.inputs) {
                    record.has_left = input == Input::Left;
                }
            }
            Line::Checkpoint(signed) => self.note(&signed.body),
            _ => {}
        }
    }

    fn note(&mut self, new: &Checkpoint) {
        let Some(seat) = new.seat else {
            self.server_ending = new.result.clone().map(|result| (new.tick, result));
            return;
        };
        let contradicts = |earlier: &&Checkpoint| match earlier.tick == new.tick {
            true => (earlier.state, &earlier.result) != (new.state, &new.result),
            false => earlier.result.is_some(),
        };
        let earlier = self.seats.iter().filter_map(|record| record.last.as_ref());
        let difference = earlier.filter(contradicts).map(|earlier| earlier.tick).min();
        self.differs_from = self.differs_from.or(difference);

        let record = &mut self.seats[seat.index()];
        record.signed_off = new.result.is_some() || record.has_left;
        record.last = Some(new.clone());
        let has_signed = |record: &SeatRecord| record.has_left || record.signed_ticks() == new.tick;
        if self.differs_from.is_none() && self.seats.iter().all(has_signed) {
            self.common = new.tick;
        }
    }

    /// Whether every seat signed an ending or its departure.
    pub(super) fn has_all_signed_off(&self) -> bool {
        self.seats.iter().all(|record| record.signed_off)
    }

    /// The last tick up to which all seats that were there signed the same, if none ever differed.
    pub(super) fn unanimous_until(&self) -> Option<Tick> {
        self.differs_from.is_none().then_some(self.common)
    }

    /// The tick at which the server signed an ending, if it did.
    pub(super) fn server_ended_at(&self) -> Option<Tick> {
        self.server_ending.as_ref().map(|(tick, _)| *tick)
    }

    /// The result, if all who signed an ending signed the same, and no other seat played past it.
    pub(super) fn common_result(&self) -> Option<&str> {
        let (tick, result) = self.seats.iter().find_map(SeatRecord::ending)?;
        let concurs = |record: &SeatRecord| match record.ending() {
            Some(ending) => ending == (tick, result),
            None => record.signed_ticks() < tick,
        };
        let server_concurs =
            self.server_ending.as_ref().is_none_or(|its| (its.0, its.1.as_str()) == (tick, result));
        (server_concurs && self.seats.iter().all(concurs)).then_some(result)
    }

    /// Why the seats' signatures do not confirm a result. `mistaken` are the seats whose checkpoints
    /// the game contradicts, if it was played again.
    pub(super) fn unconfirmed(&self, mistaken: Option<&[Seat]>) -> Finding {
        let silent = self.seats_where(|record| !record.signed_off);
        let silence =
            format!("There is no signed ending or departure from {}.", name_seats(&silent));
        let finding = |tick, seats, message| Finding {
            tick: Some(tick),
            seats,
            ..Finding::new(Verdict::Unconfirmed, message)
        };
        let Some(tick) = self.differs_from else {
            let signed = silent.iter().map(|seat| self.seats[seat.index()].signed_ticks());
            let tick = signed.min().unwrap_or_default();
            let message = format!(
                "{silence} All seats signed up to tick {tick}. A lost connection looks like this, \
                 and so does a refusal to sign."
            );
            return finding(tick, silent, message);
        };

        let signers = self.seats_where(|record| record.signed_ticks() >= tick);
        let is_at_an_ending =
            self.seats.iter().filter_map(SeatRecord::ending).any(|end| end.0 == tick);
        let has_ended = |seat: &Seat| self.seats[seat.index()].ending().is_some();
        if is_at_an_ending && silent.is_empty() && signers.iter().all(has_ended) {
            let message = format!(
                "The endings that {} signed differ. All seats signed the same up to tick {}. \
                 Only playing the game again can tell which is right.",
                name_seats(&signers),
                self.common
            );
            return finding(self.common, signers, message);
        }
        let mut message =
            format!("The checkpoints of {} differ from tick {tick}. ", name_seats(&signers));
        let (wrong, right): (Vec<_>, Vec<_>) = signers
            .iter()
            .partition(|seat| mistaken.is_none_or(|mistaken| mistaken.contains(seat)));
        message += &match mistaken {
            None => "Only playing the game again can tell which is right.".to_owned(),
            Some(_) if right.is_empty() => {
                "Playing the game again confirms none of them, so it may not be deterministic."
                    .to_owned()
            }
            Some(_) => format!(
                "Playing the game again confirms {}, and contradicts {}.",
                name_seats(&right),
                name_seats(&wrong)
            ),
        };
        if !silent.is_empty() {
            message = format!("{message} {silence}");
        }
        finding(tick, wrong, message)
    }

    fn seats_where(&self, holds: impl Fn(&SeatRecord) -> bool) -> Vec<Seat> {
        Seat::all(self.seats.len()).filter(|seat| holds(&self.seats[seat.index()])).collect()
    }
}
