//! The checkpoints that will be in the replay.

use tickseal_sim::abi::MAX_RESULT_BYTES;
use tickseal_sim::replay::{Checkpoint, Header, Line, Seal, Signed, Writer};
use tickseal_sim::{Seat, Tick};

use crate::Refusal;
use crate::log::Log;

#[derive(Clone, Copy, Default)]
struct Signer {
    last_tick: Tick,
    signed_off: bool,
}

/// Checkpoints in the order in which the sealer took them. It admits only what the verifier does,
/// so that no seat can make an honest replay look tampered with.
pub(crate) struct Attestations {
    checkpoints: Vec<Signed<Checkpoint>>,
    signers: Vec<Signer>,
}

impl Attestations {
    pub(crate) fn new(seats: usize) -> Self {
        Self { checkpoints: Vec::new(), signers: vec![Signer::default(); seats] }
    }

    pub(crate) fn all(&self) -> &[Signed<Checkpoint>] {
        &self.checkpoints
    }

    /// Whether `seat` has signed its ending or its departure.
    pub(crate) fn has_signed_off(&self, seat: Seat) -> bool {
        self.signers[seat.index()].signed_off
    }

    pub(crate) fn admit(
        &mut self,
        signed: Signed<Checkpoint>,
        header: &Header,
        log: &Log,
    ) -> Result<(), Refusal> {
        let Checkpoint { chain, ref result, seat, term, tick, .. } = signed.body;
        let signer = self.signers.get_mut(seat.index()).ok_or(Refusal::BadCheckpoint)?;
        let is_due = match result {
            Some(result) => result.len() <= MAX_RESULT_BYTES,
            None => header.rules.is_checkpoint(tick),
        };
        let is_in_turn = term == 0 && tick > signer.last_tick && !signer.signed_off;
        let is_on_chain = log.chain(tick) == Some(chain);
        if !(is_due && is_in_turn && is_on_chain && header.seat_signed(seat, &signed)) {
            return Err(Refusal::BadCheckpoint);
        }
        *signer =
            Signer { last_tick: tick, signed_off: result.is_some() || log.has_left(seat, tick) };
        self.checkpoints.push(signed);
        Ok(())
    }

    /// The replay through `last`, without its close.
    pub(crate) fn write(&self, header: &Signed<Header>, log: &Log, last: Tick) -> Writer {
        let mut checkpoints: Vec<_> = self.checkpoints.iter().collect();
        checkpoints.sort_unstable_by_key(|signed| (signed.body.tick, signed.body.seat));
        let mut checkpoints = checkpoints.into_iter().peekable();

        let mut writer = Writer::default();
        writer.push(&Line::Header(Box::new(header.clone())));
        for (tick, inputs) in (1..=last).map_while(|tick| Some((tick, log.inputs(tick)?))) {
            writer.push(&Line::Seal(Seal { inputs: inputs.to_vec(), tick }));
            while let Some(signed) = checkpoints.next_if(|signed| signed.body.tick == tick) {
                writer.push(&Line::Checkpoint(signed.clone()));
            }
        }
        writer
    }
}
