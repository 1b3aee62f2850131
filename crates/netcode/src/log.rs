//! The seals of a match.

use tickseal_sim::replay::{Chain, Header, Input, MAX_TICKS, Seal};
use tickseal_sim::{Seat, Tick};

use crate::Refusal;

/// Every seal so far, and the chain after each.
pub(crate) struct Log {
    seats: usize,
    /// One row of `seats` entries a tick.
    inputs: Vec<Input>,
    /// By tick, from 0.
    chains: Vec<Chain>,
}

impl Log {
    pub(crate) fn new(header: &Header) -> Self {
        Self { seats: header.seats.len(), inputs: Vec::new(), chains: vec![Chain::start(header)] }
    }

    /// The last tick that is sealed.
    pub(crate) fn sealed(&self) -> Tick {
        self.chains.len() as Tick - 1
    }

    pub(crate) fn chain(&self, tick: Tick) -> Option<Chain> {
        self.chains.get(tick as usize).copied()
    }

    /// The inputs of a sealed tick.
    pub(crate) fn inputs(&self, tick: Tick) -> Option<&[Input]> {
        self.inputs.chunks(self.seats).nth(tick.checked_sub(1)? as usize)
    }

    pub(crate) fn input(&self, tick: Tick, seat: Seat) -> Option<Input> {
        self.inputs(tick)?.get(seat.index()).copied()
    }

    pub(crate) fn has_left(&self, seat: Seat, tick: Tick) -> bool {
        self.input(tick, seat) == Some(Input::Left)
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
        self.chains.push(self.chains[sealed as usize].extend(seal));
        self.inputs.extend(&seal.inputs);
        Ok(())
    }
}
