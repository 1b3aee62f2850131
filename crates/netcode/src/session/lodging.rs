//! In `mesh`, a page lodges its latest checkpoint with the server, so that no sealer can hide it.

use tickseal_sim::format::{Checkpoint, FORMAT_2, Signature, Signed};

use super::Session;
use crate::MatchTime;
use crate::limits::LODGE_AGAIN_AFTER;
use crate::wire::Part;

/// The checkpoint that was sent last, and when.
pub(super) type LastLodged = Option<(Signature, MatchTime)>;

impl Session {
    fn checkpoint_to_lodge(&self) -> Option<&Signed<Checkpoint>> {
        let is_lodging = self.is_mesh() && self.ledger.header().format >= FORMAT_2;
        self.ledger.attestations.of(Some(self.own.id)).filter(|_| is_lodging)?.last()
    }

    fn was_lodged_at(&self, signed: &Signed<Checkpoint>) -> Option<MatchTime> {
        self.last_lodged.filter(|last| last.0 == signed.signature).map(|last| last.1)
    }

    /// Whether an ending or a departure must go at once, since the page may soon be closed.
    pub(super) fn must_lodge(&self) -> bool {
        !self.phase.is_playing()
            && self.checkpoint_to_lodge().is_some_and(|latest| self.was_lodged_at(latest).is_none())
    }

    /// What the next packet to the server lodges.
    pub(super) fn lodge(&mut self, now: MatchTime) -> Option<Part> {
        let latest = self.checkpoint_to_lodge()?;
        let is_fresh = self.was_lodged_at(latest).is_some_and(|at| now < at + LODGE_AGAIN_AFTER);
        if is_fresh && self.phase.is_playing() {
            return None;
        }
        let latest = latest.clone();
        self.last_lodged = Some((latest.signature, now));
        Some(Part::Checkpoints(vec![latest]))
    }
}
