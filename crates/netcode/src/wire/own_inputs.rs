//! What the server of a `hosted` match asks a page to sign.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{OccupantId, OwnHash, OwnInput, OwnInputs};

/// What the log has of the page's player after its last signature, and through `tick`. It is
/// repeated as it is until the page has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SignRequest {
    /// The hash in that last signature, which a reloaded page does not know.
    pub(crate) base: OwnHash,
    pub(crate) inputs: Vec<OwnInput>,
    pub(crate) tick: Tick,
}

impl SignRequest {
    /// What `occupant` is asked to sign.
    pub(crate) fn statement(&self, occupant: OccupantId) -> OwnInputs {
        let hash = self.inputs.iter().fold(self.base, OwnHash::extend);
        OwnInputs { hash, occupant, tick: self.tick }
    }
}
