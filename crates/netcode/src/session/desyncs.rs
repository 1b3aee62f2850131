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
        // An occupant signs once in each interval, from that in which it came.
        let interval = ledger.header().rules.checkpoint_interval();
        let signed_by = |id| {
            let first = ledger.log.joined_at(id)?.max(1).div_ceil(interval) as usize;
            Some((first, ledger.attestations.of(Some(id))?))
        };
        let Some((own_first, ours)) = signed_by(own) else { return Vec::new() };
        let mut found = BTreeMap::<Tick, Vec<Seat>>::new();
        for other in ledger.log.roster().seated().filter(|other| other.id != own) {
            let Some((their_first, theirs)) = signed_by(other.id) else { continue };
            let compared = self.compared.entry(other.id).or_default();
            let next = own_first.max(their_first) + *compared;
            let ours = ours.slice(next - own_first..usize::MAX);
            let theirs = theirs.slice(next - their_first..usize::MAX);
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
