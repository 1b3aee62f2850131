//! The checkpoints that will be in the replay.

use std::sync::Arc;
use std::time::Duration;

use tickseal_sim::abi::MAX_RESULT_BYTES;
use tickseal_sim::format::{Checkpoint, Header, Signed};
use tickseal_sim::{Seat, Tick};

use crate::archive::{Archive, PagedList};
use crate::limits::{MAX_BATCH, MAX_BATCH_BYTES, PAGE_CHECKPOINTS};
use crate::log::Log;
use crate::{MatchTime, Refusal};

/// About what a checkpoint takes on the wire, without its result.
const CHECKPOINT_BYTES: usize = 120;

/// Each signer's checkpoints, the server's first. A seat skips none, so a count says which of them
/// a peer has. Only checkpoints that the verifier accepts are admitted, so that no seat can make an
/// honest replay look tampered with.
#[derive(Clone)]
pub(crate) struct Attestations(Vec<PagedList<Signed<Checkpoint>>>);

/// Which checkpoints are on their way to one peer.
#[derive(Default)]
pub(crate) struct Offered {
    counts: Vec<u32>,
    resend_at: MatchTime,
}

/// The index of a seat in a list that starts with the server.
pub(crate) fn signer_index(signer: Option<Seat>) -> usize {
    signer.map_or(0, |seat| seat.index() + 1)
}

impl Attestations {
    pub(crate) fn new(seats: usize) -> Self {
        Self(vec![PagedList::new(); seats + 1])
    }

    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>) {
        self.0.iter_mut().for_each(|list| list.archive_in(archive, PAGE_CHECKPOINTS));
    }

    pub(crate) fn by_signer(&self) -> &[PagedList<Signed<Checkpoint>>] {
        &self.0
    }

    pub(crate) fn counts(&self) -> Vec<u32> {
        self.0.iter().map(|signed| signed.len() as u32).collect()
    }

    pub(crate) fn last(&self, signer: Option<Seat>) -> Option<&Checkpoint> {
        self.0.get(signer_index(signer))?.last().map(|signed| &signed.body)
    }

    pub(crate) fn ending(&self, signer: Option<Seat>) -> Option<&Checkpoint> {
        self.last(signer).filter(|last| last.result.is_some())
    }

    /// Whether `signer` has signed its ending or its departure.
    pub(crate) fn has_signed_off(&self, signer: Option<Seat>, log: &Log) -> bool {
        let is_last = |last: &Checkpoint| {
            last.result.is_some() || signer.is_some_and(|seat| log.has_left(seat, last.tick))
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
        let last = self.last(seat).map_or(0, |last| last.tick);
        let next = last + header.rules.checkpoint_interval();
        // The referee signs the ending alone.
        let is_next = tick == next || result.is_some() && (tick < next || seat.is_none());
        let is_in_turn = is_next && tick > last && !self.has_signed_off(seat, log);
        if !is_in_turn || tick > log.sealed() {
            return Ok(());
        }
        if log.chain(tick) != Some(chain) {
            // Where the server seals, no seal is ever dropped, so the checkpoint is forged. The
            // refusal charges its sender, since the check may have read the archive.
            return if header.sealer.is_some() { Ok(()) } else { Err(Refusal::BadCheckpoint) };
        }
        let is_too_long = result.as_ref().is_some_and(|result| result.len() > MAX_RESULT_BYTES);
        if is_too_long || term != log.term_of(tick) || !header.was_signed(seat, &signed) {
            return Err(Refusal::BadCheckpoint);
        }
        self.push(signed);
        Ok(())
    }

    /// Adds a checkpoint without checking it.
    pub(crate) fn push(&mut self, signed: Signed<Checkpoint>) {
        self.0[signer_index(signed.body.seat)].push(signed);
    }

    pub(crate) fn drop_after(&mut self, tick: Tick) {
        for list in &mut self.0 {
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
        let is_taken = offered.counts.iter().zip(counts).all(|(offered, taken)| offered <= taken);
        if is_taken || now >= offered.resend_at || offered.counts.len() != counts.len() {
            *offered = Offered { counts: counts.to_vec(), resend_at: now + resend_after };
        }
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for ((list, count), &taken) in self.0.iter().zip(&mut offered.counts).zip(counts) {
            *count = taken.max(*count);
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
