//! What each occupant of a `hosted` match would have to sign of its own inputs.

use crate::format::{Action, Input, OwnHash, OwnInput, Seal};
use crate::{Seat, Tick};

/// By seat, for its latest occupant: the hash, and its input in the last seal.
pub(super) struct OwnHashes(Vec<(OwnHash, Option<Input>)>);

impl OwnHashes {
    pub(super) fn new(size: usize) -> Self {
        Self(vec![(OwnHash::START, None); size])
    }

    pub(super) fn get(&self, seat: Seat) -> OwnHash {
        self.0[seat.index()].0
    }

    /// Starts over, for the seat's next occupant.
    pub(super) fn admit(&mut self, seat: Seat) {
        self.0[seat.index()] = (OwnHash::START, None);
    }

    pub(super) fn act(&mut self, action: &Action, tick: Tick) {
        let (hash, _) = &mut self.0[action.seat.index()];
        *hash = hash.extend(&OwnInput::of_action(action, tick));
    }

    pub(super) fn seal(&mut self, seal: &Seal) {
        for ((hash, last), &input) in self.0.iter_mut().zip(&seal.inputs) {
            if last.replace(input) != Some(input) {
                *hash = hash.extend(&OwnInput::Seal { input, tick: seal.tick });
            }
        }
    }
}
