//! Which seal may come next.

use crate::format::{Input, Seal};
use crate::{Seat, Tick};

pub(super) struct Order {
    tick: Tick,
    has_left: Vec<bool>,
}

impl Order {
    pub(super) fn new(seats: usize) -> Self {
        Self { tick: 0, has_left: vec![false; seats] }
    }

    /// The tick of the last seal.
    pub(super) fn tick(&self) -> Tick {
        self.tick
    }

    pub(super) fn has_left(&self, seat: Seat) -> bool {
        self.has_left[seat.index()]
    }

    /// Takes the next seal, or says what is wrong with it.
    pub(super) fn admit(&mut self, seal: &Seal) -> Result<(), String> {
        if seal.tick != self.tick + 1 {
            return Err(format!("tick {} follows tick {}", seal.tick, self.tick));
        }
        if seal.inputs.len() != self.has_left.len() {
            return Err(format!("{} seats have {} inputs", self.has_left.len(), seal.inputs.len()));
        }
        for (has_left, &input) in self.has_left.iter_mut().zip(&seal.inputs) {
            if *has_left && input != Input::Left {
                return Err("a seat plays on after it has left".into());
            }
            *has_left = input == Input::Left;
        }
        self.tick = seal.tick;
        Ok(())
    }
}
