//! The replay of a running match: its header, seals, checkpoints and close.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use tickseal_sim::format::{
    Checkpoint, Close, Hash, Header, Line, Occupant, OccupantId, OwnInputs, Reveal, SecretKey,
    Signed, Writer,
};
use tickseal_sim::{Hex, Seat, Tick};

use crate::attestations::{Attestations, covers};
use crate::limits::RESEND_INTERVAL;
use crate::link::Link;
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::wire::{Flag, Part, TermStart};
use crate::{Archive, MatchTime, Refusal};

/// The game's state after a confirmed tick, as a checkpoint states it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct TickSummary {
    pub(crate) tick: Tick,
    pub(crate) hash: u64,
    pub(crate) result: Option<String>,
}

impl From<&Checkpoint> for TickSummary {
    fn from(Checkpoint { tick, state, result, .. }: &Checkpoint) -> Self {
        Self { tick: *tick, hash: u64::from_be_bytes(state.0), result: result.clone() }
    }
}

#[derive(Clone)]
pub(crate) struct Ledger {
    signed_header: Signed<Header>,
    /// Only the server of a secret match has this. It is the replay's second line.
    pub(crate) reveal: Option<Reveal>,
    pub(crate) log: Log,
    pub(crate) attestations: Attestations,
    /// Only the server of a `hosted` match has these: each occupant's latest, by rising id.
    signed_inputs: Vec<Signed<OwnInputs>>,
    /// The close, with the number of each signer's checkpoints that it covers.
    close: Option<(Signed<Close>, Vec<u32>)>,
}

impl Ledger {
    pub(crate) fn new(signed_header: Signed<Header>) -> Self {
        let header = &signed_header.body;
        let (log, attestations) = (Log::new(header), Attestations::new(header.size));
        Self {
            signed_header,
            reveal: None,
            log,
            attestations,
            signed_inputs: Vec::new(),
            close: None,
        }
    }

    /// From now on, old seals and checkpoints move to `archive`.
    pub(crate) fn archive_in(&mut self, archive: &Arc<dyn Archive>) {
        self.log.archive_in(archive);
        self.attestations.archive_in(archive);
    }

    pub(crate) fn signed_header(&self) -> &Signed<Header> {
        &self.signed_header
    }

    pub(crate) fn header(&self) -> &Header {
        &self.signed_header.body
    }

    /// The log for changing, with the header that changes are checked against.
    pub(crate) fn log_and_header(&mut self) -> (&mut Log, &Header) {
        (&mut self.log, &self.signed_header.body)
    }

    pub(crate) fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        Seat::all(self.header().size)
    }

    /// The last tick of the match, once the replay is closed.
    pub(crate) fn closed_at(&self) -> Option<Tick> {
        self.close.as_ref().map(|(close, _)| close.body.tick)
    }

    pub(crate) fn has_signed_off(&self, occupant: OccupantId) -> bool {
        self.attestations.has_signed_off(Some(occupant), &self.log)
    }

    /// Those who had come by `tick`, and have signed neither an ending nor their departure.
    pub(crate) fn unsigned(&self, tick: Tick) -> impl Iterator<Item = &Occupant> {
        self.log.seated_by(tick).filter(|occupant| !self.has_signed_off(occupant.id))
    }

    /// The endings that the players have signed.
    pub(crate) fn endings(&self) -> impl Iterator<Item = &Checkpoint> {
        let seated = self.log.roster().seated();
        seated.filter_map(|occupant| self.attestations.ending(Some(occupant.id)))
    }

    pub(crate) fn admit(&mut self, checkpoints: Vec<Signed<Checkpoint>>) -> Result<(), Refusal> {
        let header = &self.signed_header.body;
        let mut checkpoints = checkpoints.into_iter().filter(|_| self.close.is_none());
        checkpoints.try_for_each(|signed| self.attestations.admit(signed, header, &self.log))
    }

    /// Signs a checkpoint, unless `signer` has done so before.
    pub(crate) fn sign(
        &mut self,
        summary: TickSummary,
        signer: Option<&Occupant>,
        key: &SecretKey,
    ) {
        let TickSummary { tick, hash, result } = summary;
        let id = signer.map(|signer| signer.id);
        let is_known = self.attestations.last(id).is_some_and(|last| last.tick >= tick);
        if is_known || self.attestations.has_signed_off(id, &self.log) {
            return;
        }
        let chain = self.log.chain(tick).expect("only a sealed tick has a summary");
        let (state, term) = (Hex(hash.to_be_bytes()), self.log.term_of(tick));
        let (seat, occupant) = (signer.map(|own| own.seat), signer.and_then(Occupant::admitted_id));
        let checkpoint = Checkpoint { chain, occupant, result, seat, state, term, tick };
        self.attestations.push(Signed::new(checkpoint, self.header().match_id, key));
    }

    /// Takes a statement that has been checked, in place of its occupant's last.
    pub(crate) fn keep_signed_inputs(&mut self, signed: Signed<OwnInputs>) {
        let list = &mut self.signed_inputs;
        match list.binary_search_by_key(&signed.body.occupant, |kept| kept.body.occupant) {
            _ if self.close.is_some() => {}
            Ok(index) => list[index] = signed,
            Err(index) => list.insert(index, signed),
        }
    }

    /// Ends the replay at `tick`, as its sealer.
    pub(crate) fn close(&mut self, tick: Tick, key: &SecretKey) {
        self.sign_close(
            Close { digest: self.digest(tick, &self.attestations.counts()), tick },
            key,
        );
    }

    /// Ends the replay with a close whose digest covers all checkpoints so far.
    pub(crate) fn sign_close(&mut self, close: Close, key: &SecretKey) {
        let counts = self.attestations.counts();
        self.close = Some((Signed::new(close, self.header().match_id, key), counts));
    }

    /// Takes the sealer's close, unless it is for another replay than this one.
    pub(crate) fn take_close(&mut self, close: Signed<Close>, counts: Vec<u32>) -> bool {
        let (header, Close { digest, tick }) = (self.header(), close.body.clone());
        let fits = tick <= self.log.sealed()
            && self.log.term_starts().iter().all(|start| self.can_write(start, tick))
            && self.log.roster().sealer_signed(self.log.term(header), &close)
            && digest == self.digest(tick, &counts);
        self.close = fits.then_some((close, counts));
        fits
    }

    /// The checkpoints that a peer lacks. The sealer sends the close once the peer has everything
    /// else.
    pub(crate) fn checkpoints_for(
        &self,
        link: &mut Link,
        is_sealer: bool,
        now: MatchTime,
    ) -> Option<Part> {
        let (cursor, theirs) = (link.status.cursor, &link.status.attested);
        let is_on_chain = cursor.term == self.log.cursor().term || !is_sealer;
        // A peer that is catching up needs the seals first, and its time for playing them.
        let is_busy = link.transfer.is_under_way();
        if !is_on_chain || is_busy || theirs.is_empty() || link.status.has(Flag::HasClose) {
            return None;
        }
        if let Some((close, counts)) = self.close.as_ref().filter(|_| is_sealer)
            && cursor.sealed >= close.body.tick
            && covers(theirs, counts)
        {
            return Some(Part::Close(close.clone(), counts.clone()));
        }
        let resend_after = RESEND_INTERVAL + link.round_trip;
        let batch =
            self.attestations.offer((theirs, cursor.sealed), &mut link.offered, resend_after, now);
        (!batch.is_empty()).then_some(Part::Checkpoints(batch))
    }

    /// The whole replay if it is closed, and else as far as `through`.
    pub(crate) fn replay(&self, through: Tick) -> String {
        let mut writer = Writer::default();
        self.write_replay(through, &mut |line| writer.push(line));
        writer.into_text()
    }

    /// Like [`replay`](Self::replay), line by line.
    pub(crate) fn write_replay(&self, through: Tick, write: &mut dyn FnMut(&Line)) {
        let Some((close, counts)) = &self.close else {
            return self.write(through, &self.attestations.counts(), write);
        };
        self.write(close.body.tick, counts, write);
        write(&Line::Close(close.clone()));
    }

    /// The lines after those of tick `written`, without the seats' checkpoints, which come late.
    /// They have no runs, so their length is that which the format limits.
    pub(crate) fn lines_between(&self, written: Option<Tick>, through: Tick) -> String {
        let mut text = String::new();
        let mut append = |line: &Line| text.push_str(&format!("{line}\n"));
        self.write_after(written, through, &[u32::MAX], &mut append);
        text
    }

    /// For a log that the server seals: the lines after those of tick `written`, or from the header.
    pub(crate) fn write_after(
        &self,
        written: Option<Tick>,
        through: Tick,
        counts: &[u32],
        write: &mut dyn FnMut(&Line),
    ) {
        match written {
            None => self.write(through, counts, write),
            Some(after) => self.write_ticks(after, through, counts, write),
        }
    }

    fn digest(&self, through: Tick, counts: &[u32]) -> Hash {
        let mut hasher = Sha256::new();
        self.write(through, counts, &mut |line| hasher.update(format!("{line}\n")));
        Hex(hasher.finalize().into())
    }

    /// The lines before the close, with the first `counts` of each signer's checkpoints.
    fn write(&self, through: Tick, counts: &[u32], write: &mut dyn FnMut(&Line)) {
        write(&Line::Header(Box::new(self.signed_header.clone())));
        if let Some(reveal) = self.reveal {
            write(&Line::Reveal(reveal));
        }
        self.write_ticks(0, through, counts, write);
        // A term that began after the last tick has sealed nothing, but it signs the close.
        let later = self.log.term_starts().iter().filter(|start| start.after >= through);
        for start in later.take_while(|start| self.can_write(start, through)) {
            write(&Line::Term(start.term.clone()));
        }
    }

    /// Whether a replay that ends at `through` has the key of a term's sealer.
    fn can_write(&self, start: &TermStart, through: Tick) -> bool {
        self.log.was_seated_by(start.term.body.sealer_id(), through)
    }

    fn write_ticks(
        &self,
        after: Tick,
        through: Tick,
        counts: &[u32],
        write: &mut dyn FnMut(&Line),
    ) {
        let term_starts = self.log.term_starts().iter();
        let mut term_starts = term_starts.skip_while(|start| start.after < after).peekable();
        let mut signers: Vec<_> = (self.attestations.by_signer().iter().zip(counts))
            .filter_map(|(list, &count)| {
                let last = &list.last().filter(|last| last.body.tick > after)?.body;
                let first = list.partition_point(|signed| signed.body.tick <= after);
                Some((last.seat, list.iter(first..count as usize).peekable()))
            })
            .collect();
        signers.sort_by_key(|signer| signer.0);
        for SealedTick { entries, seal } in self.log.ticks(after, through) {
            let tick = seal.tick;
            while let Some(start) = term_starts.next_if(|start| start.after < tick) {
                write(&Line::Term(start.term.clone()));
            }
            entries.into_iter().for_each(|entry| write(&entry.into()));
            write(&Line::Seal(seal));
            for (_, list) in &mut signers {
                if let Some(signed) = list.next_if(|signed| signed.body.tick == tick) {
                    write(&Line::Checkpoint(signed));
                }
            }
            for signed in self.signed_inputs.iter().filter(|signed| signed.body.tick == tick) {
                write(&Line::Inputs(signed.clone()));
            }
        }
    }
}
