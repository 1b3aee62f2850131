//! What the server of a `hosted` match asks a page to sign.

use serde::{Deserialize, Serialize};
use tickseal_sim::Tick;
use tickseal_sim::format::{OccupantId, OwnHash, OwnInput, OwnInputs, Signed};

/// What the log has of the page's player after its last signature, and through `tick`. It is
/// repeated until the page has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SignRequest {
    /// That last signature, if it came from a page before a reload. A bare hash would not do, since
    /// the server could hide anything in it.
    pub(crate) base: Option<Signed<OwnInputs>>,
    pub(crate) inputs: Vec<OwnInput>,
    pub(crate) tick: Tick,
}

impl SignRequest {
    /// What `occupant` is asked to sign after `last`.
    pub(crate) fn statement(
        &self,
        occupant: OccupantId,
        last: Option<&Signed<OwnInputs>>,
    ) -> OwnInputs {
        let base = last.map_or(OwnHash::START, |last| last.body.hash);
        let hash = self.inputs.iter().fold(base, OwnHash::extend);
        OwnInputs { hash, occupant, tick: self.tick }
    }
}
