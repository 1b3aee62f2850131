//! What the seats' own signatures say of the ending, without any game.

use super::report::{Finding, Verdict, name_seats};
use crate::replay::{Checkpoint, Input, Line};
use crate::{Seat, Tick};

#[derive(Clone, Default)]
struct Word {
    has_left: bool,
    last: Option<Checkpoint>,
    /// It signed an ending or its departure.
    signed_off: bool,
}

pub(super) struct Agreement {
    seats: Vec<Word>,
    /// The last tick for which every seat that was still there signed the same.
    common: Tick,
}

impl Agreement {
    pub(super) fn new(seats: usize) -> Self {
        Self { seats: vec![Word::default(); seats], common: 0 }
    }

    /// Takes a line that the audit has admitted.
    pub(super) fn follow(&mut self, line: &Line) {
        match line {
            Line::Seal(seal) => {
                for (word, &input) in self.seats.iter_mut().zip(&seal.inputs) {
                    word.has_left = input == Input::Left;
                }
            }
            Line::Checkpoint(signed) => self.note(&signed.body),
            _ => {}
        }
    }

    fn note(&mut self, checkpoint: &Checkpoint) {
        let Some(seat) = checkpoint.seat else { return };
        let word = &mut self.seats[seat.index()];
        word.signed_off = checkpoint.result.is_some() || word.has_left;
        word.last = Some(checkpoint.clone());
        let Checkpoint { tick, state, result, .. } = checkpoint;
        let concurs = |word: &Word| {
            let says =
                |own: &Checkpoint| (&own.tick, &own.state, &own.result) == (tick, state, result);
            word.has_left || word.last.as_ref().is_some_and(says)
        };
        if self.seats.iter().all(concurs) {
            self.common = *tick;
        }
    }

    /// The seats that signed neither an ending nor their departure.
    pub(super) fn silence(&self) -> Option<Finding> {
        let word = |seat: &Seat| &self.seats[seat.index()];
        let seats: Vec<_> = self.all().filter(|seat| !word(seat).signed_off).collect();
        let last_signed = |seat| word(seat).last.as_ref().map_or(0, |last| last.tick);
        let tick = seats.iter().map(last_signed).min()?;
        let message = format!(
            "There is no signed ending or departure from {}. All seats signed up to tick {tick}. \
             A lost connection looks like this, and so does a refusal to sign.",
            name_seats(&seats)
        );
        Some(Finding { tick: Some(tick), seats, ..Finding::new(Verdict::Unconfirmed, message) })
    }

    /// The seats that signed an ending, if those endings differ.
    pub(super) fn dispute(&self) -> Option<Finding> {
        let (seats, endings): (Vec<_>, Vec<_>) = self.endings().unzip();
        let tick = self.common;
        let message = match endings.first() {
            None => "No seat signed an ending.".to_owned(),
            Some(first) if endings.iter().all(|ending| ending == first) => return None,
            Some(_) => format!(
                "The endings that {} signed differ. All seats signed the same up to tick {tick}. \
                 Only playing the game again can tell which is right.",
                name_seats(&seats)
            ),
        };
        Some(Finding { tick: Some(tick), seats, ..Finding::new(Verdict::Unconfirmed, message) })
    }

    pub(super) fn into_result(self) -> Option<String> {
        self.endings().next().map(|(_, (_, result))| result.to_owned())
    }

    fn endings(&self) -> impl Iterator<Item = (Seat, (Tick, &str))> {
        self.all().zip(&self.seats).filter_map(|(seat, word)| {
            let last = word.last.as_ref()?;
            Some((seat, (last.tick, last.result.as_deref()?)))
        })
    }

    fn all(&self) -> impl Iterator<Item = Seat> + use<> {
        Seat::all(self.seats.len())
    }
}
