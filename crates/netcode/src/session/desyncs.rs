//! Finds the players whose game differs from this one's.

use std::collections::BTreeMap;

use tickseal_sim::format::OccupantId;
use tickseal_sim::{Seat, Tick};

use crate::Notice;
use crate::ledger::{Ledger, TickSummary};

#[derive(Default)]
pub(super) struct Desyncs {
    /// How many of the checkpoints that an occupant has in common with this one have been compared.
    compared: BTreeMap<OccupantId, usize>,
    reported: Vec<OccupantId>,
}

impl Desyncs {
    /// Compares the checkpoints that have come since the last call with those of `own`.
    pub(super) fn find(&mut self, own: OccupantId, ledger: &Ledger) -> Vec<Notice> {
        let signed_by = |id| Some((ledger.log.joined_at(id)?, ledger.attestations.of(Some(id))?));
        let Some((own_since, ours)) = signed_by(own) else { return Vec::new() };
        let mut found = BTreeMap::<Tick, Vec<Seat>>::new();
        for other in ledger.log.roster().seated().filter(|other| other.id != own) {
            let Some((their_since, theirs)) = signed_by(other.id) else { continue };
            let compared = self.compared.entry(other.id).or_default();
            // From the tick at which the later of the two came, both sign the same ticks.
            let since = own_since.max(their_since);
            let [ours, theirs] = [ours, theirs].map(|list| {
                let first = list.partition_point(|signed| signed.body.tick < since);
                list.slice(first + *compared..usize::MAX)
            });
            *compared += ours.len().min(theirs.len());
            let mut pairs = ours.iter().zip(&*theirs).map(|(a, b)| (&a.body, &b.body));
            if let Some((ours, theirs)) = pairs.find(|&(a, b)| TickSummary::from(a) != b.into())
                && !self.reported.contains(&other.id)
            {
                self.reported.push(other.id);
                found.entry(ours.tick.min(theirs.tick)).or_default().push(other.seat);
            }
        }
        found.into_iter().map(|(tick, seats)| Notice::Desync { tick, seats }).collect()
    }

    /// Compares everything again, after checkpoints were dropped.
    pub(super) fn start_over(&mut self) {
        self.compared.clear();
    }
}
