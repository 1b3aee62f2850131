//! Which seal may come next.

use crate::format::{Input, Occupant, Seal};
use crate::{Seat, Tick};

pub(super) struct Order {
    tick: Tick,
    has_left: Vec<bool>,
}

impl Order {
    /// A seat without a starter counts as left.
    pub(super) fn new(size: usize, starters: &[Occupant]) -> Self {
        let is_empty = |seat| starters.iter().all(|starter| starter.seat != seat);
        Self { tick: 0, has_left: Seat::all(size).map(is_empty).collect() }
    }

    /// The tick of the last seal.
    pub(super) fn tick(&self) -> Tick {
        self.tick
    }

    pub(super) fn has_left(&self, seat: Seat) -> bool {
        self.has_left.get(seat.index()) == Some(&true)
    }

    /// Takes the next seal, or says what is wrong with it. `is_retaken` says whether a seat that was
    /// left has a new occupant at this tick.
    pub(super) fn admit(
        &mut self,
        seal: &Seal,
        is_retaken: impl Fn(Seat) -> bool,
    ) -> Result<(), String> {
        if seal.tick != self.tick + 1 {
            return Err(format!("tick {} follows tick {}", seal.tick, self.tick));
        }
        if seal.inputs.len() != self.has_left.len() {
            return Err(format!("{} seats have {} inputs", self.has_left.len(), seal.inputs.len()));
        }
        for (seat, &input) in Seat::all(seal.inputs.len()).zip(&seal.inputs) {
            let has_left = &mut self.has_left[seat.index()];
            if *has_left && input != Input::Left && !is_retaken(seat) {
                return Err("a seat plays on after it has left".into());
            }
            *has_left = input == Input::Left;
        }
        self.tick = seal.tick;
        Ok(())
    }
}
