//! The checkpoints that will be in the replay.

use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::Tick;
use tickseal_sim::abi::MAX_RESULT_BYTES;
use tickseal_sim::format::{Checkpoint, Header, OccupantId, Signed};

use crate::archive::{Archive, PagedList};
use crate::limits::{MAX_BATCH, MAX_BATCH_BYTES, PAGE_CHECKPOINTS};
use crate::log::Log;
use crate::{MatchTime, Refusal};

/// About what a checkpoint takes on the wire, without its result.
const CHECKPOINT_BYTES: usize = 120;

type Checkpoints = PagedList<Signed<Checkpoint>>;

/// Each signer's checkpoints. An occupant skips none from its admission on, so on one chain a count
/// says which of them a peer has. A count for each seat would not: one sealer may have the last
/// checkpoints of a seat's earlier occupant, and the next may get them late or never.
///
/// Only checkpoints that the verifier accepts are admitted, so that no seat can make an honest replay
/// look tampered with.
#[derive(Clone)]
pub(crate) struct Attestations {
    /// By [`signer_index`], as far as anybody has signed, and at least for the starters.
    lists: Vec<Checkpoints>,
    /// What a new signer's list starts as.
    empty: Checkpoints,
}

/// Which checkpoints are on their way to one peer.
#[derive(Default)]
pub(crate) struct Offered {
    counts: Vec<u32>,
    resend_at: MatchTime,
}

/// The index of an occupant in a list that starts with the server.
pub(crate) fn signer_index(signer: Option<OccupantId>) -> usize {
    signer.map_or(0, |occupant| occupant.index() + 1)
}

/// One signer's count. Those after the end are 0.
pub(crate) fn count_at(counts: &[u32], index: usize) -> u32 {
    counts.get(index).copied().unwrap_or(0)
}

/// Whether a peer that has `counts` has all the checkpoints of one that has `needed`.
pub(crate) fn covers(counts: &[u32], needed: &[u32]) -> bool {
    needed.iter().enumerate().all(|(index, &needed)| count_at(counts, index) >= needed)
}

impl Attestations {
    pub(crate) fn new(seats: usize) -> Self {
        Self { lists: vec![PagedList::new(); seats + 1], empty: PagedList::new() }
    }

    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>) {
        let lists = self.lists.iter_mut().chain([&mut self.empty]);
        lists.for_each(|list| list.archive_in(archive, PAGE_CHECKPOINTS));
    }

    pub(crate) fn by_signer(&self) -> &[Checkpoints] {
        &self.lists
    }

    pub(crate) fn of(&self, signer: Option<OccupantId>) -> Option<&Checkpoints> {
        self.lists.get(signer_index(signer))
    }

    pub(crate) fn counts(&self) -> Vec<u32> {
        self.lists.iter().map(|signed| signed.len() as u32).collect()
    }

    pub(crate) fn last(&self, signer: Option<OccupantId>) -> Option<&Checkpoint> {
        self.of(signer)?.last().map(|signed| &signed.body)
    }

    pub(crate) fn ending(&self, signer: Option<OccupantId>) -> Option<&Checkpoint> {
        self.last(signer).filter(|last| last.result.is_some())
    }

    /// Whether `signer` has signed its ending or its departure.
    pub(crate) fn has_signed_off(&self, signer: Option<OccupantId>, log: &Log) -> bool {
        let is_last = |last: &Checkpoint| {
            last.result.is_some() || signer.is_some_and(|id| log.has_left(id, last.tick))
        };
        self.last(signer).is_some_and(is_last)
    }

    /// Adds a checkpoint if it is its signer's next on this chain. Any other is ignored without an
    /// error: it may be known already, follow one that was lost, or be for seals that were dropped.
    pub(crate) fn admit(
        &mut self,
        signed: Signed<Checkpoint>,
        header: &Header,
        log: &Log,
    ) -> Result<(), Refusal> {
        let Checkpoint { chain, ref result, seat, term, tick, .. } = signed.body;
        let signer = signed.body.signer();
        let Some(joined_at) = signer.map_or(Some(0), |id| log.joined_at(id)) else { return Ok(()) };
        let last = self.last(signer).map_or(joined_at.saturating_sub(1), |last| last.tick);
        let next = log.checkpoints().next_after(last);
        // The referee signs the ending alone.
        let is_next = tick == next || result.is_some() && (tick < next || seat.is_none());
        let is_in_turn = is_next && tick > last && !self.has_signed_off(signer, log);
        if !is_in_turn || tick > log.sealed() {
            return Ok(());
        }
        if log.chain(tick) != Some(chain) {
            // Where the server seals, no seal is ever dropped, so the checkpoint is forged. The
            // refusal charges its sender, since the check may have read the archive.
            return if header.sealer.is_some() { Ok(()) } else { Err(Refusal::BadCheckpoint) };
        }
        let is_too_long = result.as_ref().is_some_and(|result| result.len() > MAX_RESULT_BYTES);
        let occupant = seat.and_then(|seat| log.roster().occupant_at(seat, tick));
        if is_too_long
            || term != log.term_of(tick)
            || occupant.map(|occupant| occupant.id) != signer
            || !log.roster().is_genuine(&signed)
        {
            return Err(Refusal::BadCheckpoint);
        }
        self.push(signed);
        Ok(())
    }

    /// Adds a checkpoint without checking it.
    pub(crate) fn push(&mut self, signed: Signed<Checkpoint>) {
        let index = signer_index(signed.body.signer());
        if index >= self.lists.len() {
            self.lists.resize(index + 1, self.empty.clone());
        }
        self.lists[index].push(signed);
    }

    pub(crate) fn drop_after(&mut self, tick: Tick) {
        for list in &mut self.lists {
            list.truncate(list.partition_point(|signed| signed.body.tick <= tick));
        }
    }

    /// The checkpoints to send to a peer that has `counts`, and seals through `sealed`. Unlike
    /// commands they are too large to repeat in every packet, so each goes once, and again if it
    /// stays unacknowledged for `resend_after`.
    pub(crate) fn offer(
        &self,
        (counts, sealed): (&[u32], Tick),
        offered: &mut Offered,
        resend_after: Duration,
        now: MatchTime,
    ) -> Vec<Signed<Checkpoint>> {
        if covers(counts, &offered.counts) || now >= offered.resend_at {
            *offered = Offered { counts: Vec::new(), resend_at: now + resend_after };
        }
        offered.counts.resize(self.lists.len(), 0);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (index, (list, count)) in self.lists.iter().zip(&mut offered.counts).enumerate() {
            *count = count_at(counts, index).max(*count);
            let due = list.slice(*count as usize..(*count as usize).saturating_add(MAX_BATCH));
            for signed in due.iter().take_while(|signed| signed.body.tick <= sealed) {
                bytes += CHECKPOINT_BYTES + signed.body.result.as_ref().map_or(0, String::len);
                if batch.len() == MAX_BATCH || bytes > MAX_BATCH_BYTES && !batch.is_empty() {
                    return batch;
                }
                batch.push(signed.clone());
                *count += 1;
            }
        }
        batch
    }
}
