//! The half of verifying that needs no game: order, chain and signatures.

use super::report::{Finding, Verdict, name_signers};
use crate::replay::{Chain, Checkpoint, Close, Hash, Header, Input, Line, Seal, Signed, Term};
use crate::{Seat, Tick};

#[derive(Clone, Copy, Default)]
struct SeatState {
    has_left: bool,
    last_signed: Tick,
    /// It signed an ending or its departure.
    signed_off: bool,
}

/// What is wrong, and the first line that can be the cause.
struct Breach(u64, String);

pub(super) struct Audit<'a> {
    header: &'a Header,
    chain: Chain,
    tick: Tick,
    seats: Vec<SeatState>,
    /// `None` where the server seals.
    term: Option<Term>,
    /// The least signer whose checkpoint may still come at `tick`: 0 for the server, then the seats.
    next_signer: usize,
    server: SeatState,
    header_line: u64,
    /// The last line up to which a signature has borne out the seals.
    sound_until: u64,
    /// The digest of all lines before the current one.
    digest: Hash,
    has_ending: bool,
    closed: bool,
    tampering: Option<Finding>,
}

impl<'a> Audit<'a> {
    pub(super) fn new(signed: &'a Signed<Header>, line: u64, digest: Hash) -> Self {
        let header = &signed.body;
        let forged = Breach(line, "the header does not match its signature".into());
        Self {
            header,
            chain: Chain::start(header),
            tick: 0,
            seats: vec![SeatState::default(); header.seats.len()],
            term: Term::first(header),
            next_signer: 0,
            server: SeatState::default(),
            header_line: line,
            sound_until: line,
            digest,
            has_ending: false,
            closed: false,
            tampering: (!signed.is_by_issuer()).then(|| tampered(forged, line)),
        }
    }

    /// Whether the replay is still sound with this line. `digest` covers the line.
    pub(super) fn admit(&mut self, line: &Line, number: u64, digest: Hash) -> bool {
        if self.tampering.is_none() {
            let checked = match line {
                _ if self.closed => Err(Breach(number, "there is a line after the close".into())),
                Line::Header(_) => Err(Breach(number, "there is a second header".into())),
                Line::Seal(seal) => self.seal(seal).map_err(|what| Breach(number, what)),
                Line::Checkpoint(checkpoint) => self.checkpoint(checkpoint, number),
                Line::Term(term) => self.term(term).map_err(|what| Breach(number, what)),
                Line::Close(close) => self.close(close, number),
            };
            self.tampering = checked.err().map(|breach| tampered(breach, number));
            self.digest = digest;
        }
        self.tampering.is_none()
    }

    fn seal(&mut self, seal: &Seal) -> Result<(), String> {
        if seal.tick != self.tick + 1 {
            return Err(format!("tick {} follows tick {}", seal.tick, self.tick));
        }
        if seal.inputs.len() != self.seats.len() {
            return Err(format!("{} seats have {} inputs", self.seats.len(), seal.inputs.len()));
        }
        for (seat, &input) in self.seats.iter_mut().zip(&seal.inputs) {
            if seat.has_left && input != Input::Left {
                return Err("a seat plays on after it has left".into());
            }
            seat.has_left = input == Input::Left;
        }
        self.chain = self.chain.extend(seal);
        self.tick = seal.tick;
        self.next_signer = 0;
        Ok(())
    }

    fn term(&mut self, signed: &Signed<Term>) -> Result<(), String> {
        if !self.term.is_some_and(|previous| signed.follows(previous, self.header)) {
            return Err(format!("term {} was neither granted nor handed over", signed.body.number));
        }
        self.term = Some(signed.body);
        self.chain = self.chain.open(&signed.body);
        self.next_signer = usize::MAX;
        Ok(())
    }

    fn checkpoint(&mut self, signed: &Signed<Checkpoint>, line: u64) -> Result<(), Breach> {
        let Checkpoint { chain, ref result, seat, term, tick, .. } = signed.body;
        let name = name_signers(&[seat]);
        if !self.header.was_signed(seat, signed) {
            return Err(Breach(line, format!("{name} did not sign this checkpoint")));
        }
        let (place, state) = match seat {
            Some(seat) => (seat.index() + 1, &mut self.seats[seat.index()]),
            None => (0, &mut self.server),
        };
        let here = (self.term.map_or(0, |term| term.number), self.tick);
        if (term, tick) != here || place < self.next_signer || state.signed_off {
            return Err(Breach(line, format!("{name}'s checkpoint for tick {tick} is misplaced")));
        }
        if chain != self.chain {
            let what = format!("these are not the commands that {name} signed at tick {tick}");
            return Err(Breach(self.sound_until + 1, what));
        }
        state.last_signed = tick;
        state.signed_off = result.is_some() || state.has_left;
        // Where the server seals, only its word ends the match.
        self.has_ending |= result.is_some() && seat.is_some() == self.term.is_some();
        self.next_signer = place + 1;
        self.sound_until = line;
        Ok(())
    }

    fn close(&mut self, signed: &Signed<Close>, line: u64) -> Result<(), Breach> {
        if !self.header.was_signed(self.term.map(|term| term.sealer), signed) {
            return Err(Breach(line, "the sealer did not sign this close".into()));
        }
        if signed.body != (Close { digest: self.digest, tick: self.tick }) {
            // A checkpoint may be missing from anywhere.
            let what = "these are not the lines that the sealer signed".into();
            return Err(Breach(self.header_line + 1, what));
        }
        self.closed = true;
        Ok(())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed && self.tampering.is_none()
    }

    pub(super) fn tampering(&self) -> Option<Finding> {
        self.tampering.clone()
    }

    pub(super) fn incompleteness(&self) -> Option<Finding> {
        let why = match (self.closed, self.has_ending) {
            (true, true) => return None,
            (true, false) => "the match was given up there",
            (false, _) => "it stops there, without the sealer's close",
        };
        let message = format!("The replay is sound up to tick {}, but {why}.", self.tick);
        Some(Finding { tick: Some(self.tick), ..Finding::new(Verdict::Incomplete, message) })
    }

    pub(super) fn missing_signatures(&self) -> Option<Finding> {
        // A log that the server has witnessed needs nobody else's word.
        self.term?;
        let silent = |seat: &Seat| !self.seats[seat.index()].signed_off;
        let seats: Vec<_> = Seat::all(self.seats.len()).filter(silent).collect();
        let tick = seats.iter().map(|seat| self.seats[seat.index()].last_signed).min()?;
        let message = format!(
            "There is no signed ending or departure from {}. All seats signed up to tick {tick}. \
             A lost connection looks like this, and so does a refusal to sign.",
            name_signers(&seats.iter().copied().map(Some).collect::<Vec<_>>())
        );
        Some(Finding { tick: Some(tick), seats, ..Finding::new(Verdict::Unconfirmed, message) })
    }
}

fn tampered(Breach(first, what): Breach, last: u64) -> Finding {
    let message = if first >= last {
        format!("Line {last}: {what}.")
    } else {
        format!("Lines {first} to {last}: {what}.")
    };
    Finding { lines: Some([first.min(last), last]), ..Finding::new(Verdict::Tampered, message) }
}
