//! A replay in the making.

use tickseal_sim::replay::{Checkpoint, Close, Header, Line, Seal, SecretKey, Signed, Writer};
use tickseal_sim::{Hex, Seat, Tick};

use crate::attestations::Attestations;
use crate::limits::RESEND_INTERVAL;
use crate::link::Link;
use crate::log::Log;
use crate::wire::{Flag, Part};
use crate::{MatchTime, Refusal};

/// A tick that was played as sealed, and that calls for a checkpoint.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Milestone {
    pub(crate) tick: Tick,
    pub(crate) hash: u64,
    pub(crate) result: Option<String>,
}

impl From<&Checkpoint> for Milestone {
    fn from(Checkpoint { tick, state, result, .. }: &Checkpoint) -> Self {
        Self { tick: *tick, hash: u64::from_be_bytes(state.0), result: result.clone() }
    }
}

pub(crate) struct Ledger {
    signed_header: Signed<Header>,
    pub(crate) log: Log,
    pub(crate) attestations: Attestations,
    /// With the number of each signer's checkpoints that it covers.
    close: Option<(Signed<Close>, Vec<u32>)>,
}

impl Ledger {
    pub(crate) fn new(signed_header: Signed<Header>) -> Self {
        let header = &signed_header.body;
        let (log, attestations) = (Log::new(header), Attestations::new(header.seats.len()));
        Self { signed_header, log, attestations, close: None }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.signed_header.body
    }

    /// The log, to change, with the header to check that by.
    pub(crate) fn log_and_header(&mut self) -> (&mut Log, &Header) {
        (&mut self.log, &self.signed_header.body)
    }

    pub(crate) fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        Seat::all(self.header().seats.len())
    }

    /// The last tick of the match, once the replay is closed.
    pub(crate) fn closed_at(&self) -> Option<Tick> {
        self.close.as_ref().map(|(close, _)| close.body.tick)
    }

    pub(crate) fn has_signed_off(&self, signer: Option<Seat>) -> bool {
        self.attestations.has_signed_off(signer, &self.log)
    }

    pub(crate) fn admit(&mut self, checkpoints: Vec<Signed<Checkpoint>>) -> Result<(), Refusal> {
        let header = &self.signed_header.body;
        let mut checkpoints = checkpoints.into_iter().filter(|_| self.close.is_none());
        checkpoints.try_for_each(|signed| self.attestations.admit(signed, header, &self.log))
    }

    /// Signs a checkpoint, unless `signer` has done so before.
    pub(crate) fn sign(&mut self, milestone: Milestone, signer: Option<Seat>, key: &SecretKey) {
        let Milestone { tick, hash, result } = milestone;
        let is_known = self.attestations.last(signer).is_some_and(|last| last.tick >= tick);
        if is_known || self.has_signed_off(signer) {
            return;
        }
        let chain = self.log.chain(tick).expect("a milestone is sealed");
        let (state, term) = (Hex(hash.to_be_bytes()), self.log.term_of(tick));
        let checkpoint = Checkpoint { chain, result, seat: signer, state, term, tick };
        self.attestations.push(Signed::new(checkpoint, self.header().match_id, key));
    }

    /// Ends the replay at `tick`, as its sealer.
    pub(crate) fn close(&mut self, tick: Tick, key: &SecretKey) {
        let counts = self.attestations.counts();
        let close = Close { digest: self.write(tick, &counts).digest(), tick };
        self.close = Some((Signed::new(close, self.header().match_id, key), counts));
    }

    /// Takes the sealer's close, unless it is for another replay than this one.
    pub(crate) fn take_close(&mut self, close: Signed<Close>, counts: Vec<u32>) -> bool {
        let (header, Close { digest, tick }) = (self.header(), close.body.clone());
        let fits = tick <= self.log.sealed()
            && header.was_signed(self.log.term(header).map(|term| term.sealer), &close)
            && digest == self.write(tick, &counts).digest();
        self.close = fits.then_some((close, counts));
        fits
    }

    /// The checkpoints that a peer lacks and, if this is its sealer, the close once it has all else.
    pub(crate) fn attest_to(
        &self,
        link: &mut Link,
        is_sealer: bool,
        now: MatchTime,
    ) -> Option<Part> {
        let (cursor, theirs) = (link.status.cursor, &link.status.attested);
        let is_on_chain = cursor.term == self.log.cursor().term || !is_sealer;
        if !is_on_chain || theirs.is_empty() || link.status.has(Flag::HasClose) {
            return None;
        }
        if let Some((close, counts)) = self.close.as_ref().filter(|_| is_sealer)
            && cursor.sealed >= close.body.tick
            && theirs.iter().zip(counts).all(|(theirs, ours)| theirs >= ours)
        {
            return Some(Part::Close(close.clone(), counts.clone()));
        }
        let patience = RESEND_INTERVAL + link.round_trip;
        let batch =
            self.attestations.offer((theirs, cursor.sealed), &mut link.offered, patience, now);
        (!batch.is_empty()).then_some(Part::Checkpoints(batch))
    }

    /// The whole replay if it is closed, and else as far as `through`.
    pub(crate) fn replay(&self, through: Tick) -> String {
        let Some((close, counts)) = &self.close else {
            return self.write(through, &self.attestations.counts()).into_text();
        };
        let mut writer = self.write(close.body.tick, counts);
        writer.push(&Line::Close(close.clone()));
        writer.into_text()
    }

    /// The lines after those of tick `written`, without the seats' checkpoints, which come late.
    pub(crate) fn sequel(&self, written: Option<Tick>) -> String {
        let (through, counts) = (self.log.sealed(), [u32::MAX]);
        let Some(after) = written else { return self.write(through, &counts).into_text() };
        let mut writer = Writer::default();
        self.write_ticks(&mut writer, after, through, &counts);
        writer.into_text()
    }

    fn write(&self, through: Tick, counts: &[u32]) -> Writer {
        let mut writer = Writer::default();
        writer.push(&Line::Header(Box::new(self.signed_header.clone())));
        self.write_ticks(&mut writer, 0, through, counts);
        // A term that began after the last tick has sealed nothing, but it signs the close.
        for opening in self.log.openings().iter().filter(|opening| opening.after >= through) {
            writer.push(&Line::Term(opening.term.clone()));
        }
        writer
    }

    fn write_ticks(&self, writer: &mut Writer, after: Tick, through: Tick, counts: &[u32]) {
        let openings = self.log.openings().iter();
        let mut openings = openings.skip_while(|opening| opening.after < after).peekable();
        let mut signers: Vec<_> = (self.attestations.by_signer().iter().zip(counts))
            .map(|(list, &count)| {
                let list = &list[..list.len().min(count as usize)];
                list[list.partition_point(|signed| signed.body.tick <= after)..].iter().peekable()
            })
            .collect();
        let sealed = (after + 1..=through).map_while(|tick| Some((tick, self.log.inputs(tick)?)));
        for (tick, inputs) in sealed {
            while let Some(opening) = openings.next_if(|opening| opening.after < tick) {
                writer.push(&Line::Term(opening.term.clone()));
            }
            writer.push(&Line::Seal(Seal { inputs: inputs.to_vec(), tick }));
            for list in &mut signers {
                if let Some(signed) = list.next_if(|signed| signed.body.tick == tick) {
                    writer.push(&Line::Checkpoint(signed.clone()));
                }
            }
        }
    }
}
