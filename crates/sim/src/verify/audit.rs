//! The half of verifying that needs no game: order, chain and signatures.

use std::collections::BTreeSet;

use super::order::Order;
use super::own_hashes::OwnHashes;
use super::report::{Finding, Verdict};
use super::secrecy::Secrecy;
use crate::format::{
    Action, Chain, Checkpoint, Close, Entry, GameId, Header, Line, LineHasher, Mode, Occupant,
    OccupantId, OwnInputs, Reveal, Roster, Seal, Signed, Term,
};
use crate::{Seat, Tick};

/// What is wrong, and the first line that can be the cause.
struct Violation(u64, String);

/// Where a line belongs between two seals, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Seal,
    /// The server's, and then by seat.
    Checkpoint(Option<Seat>),
    Inputs(OccupantId),
    Term,
    Admission,
    Action,
}

pub(super) struct Audit<'a> {
    header: &'a Header,
    roster: Roster,
    chain: Chain,
    order: Order,
    /// Only in `hosted`.
    own_hashes: Option<OwnHashes>,
    /// `None` where the server seals.
    term: Option<Term>,
    /// Who has signed an ending or a departure. `None` is the server.
    signed_off: BTreeSet<Option<OccupantId>>,
    /// The last line since the last seal.
    place: Place,
    header_line: u64,
    /// The last line, and its tick, up to which a signature covers the seals.
    signed_until: (u64, Tick),
    checkpoints: u64,
    secrecy: Option<Secrecy>,
    has_ending: bool,
    closed: bool,
    tampering: Option<Finding>,
}

impl<'a> Audit<'a> {
    pub(super) fn new(signed: &'a Signed<Header>, line: u64) -> Self {
        let header = &signed.body;
        let forgery = match signed.is_by_issuer() {
            true => header.forged_share().map(|seat| format!("{seat} did not sign its share")),
            false => Some("the header does not match its signature".to_owned()),
        };
        Self {
            header,
            roster: Roster::new(header),
            chain: Chain::start(header),
            order: Order::new(header.size, &header.starters),
            own_hashes: (header.rules.mode == Mode::Hosted).then(|| OwnHashes::new(header.size)),
            term: Term::first(header),
            signed_off: BTreeSet::new(),
            place: Place::Seal,
            header_line: line,
            signed_until: (line, 0),
            checkpoints: 0,
            secrecy: Secrecy::of(header),
            has_ending: false,
            closed: false,
            tampering: forgery.map(|what| Finding::tampered([line; 2], &what)),
        }
    }

    /// Whether the replay is still sound with this line. `before` has hashed those before it.
    pub(super) fn admit(&mut self, line: &Line, number: u64, before: LineHasher) -> bool {
        if self.tampering.is_none() {
            let here = |what: String| Violation(number, what);
            let checked = match line {
                _ if self.closed => Err(here("there is a line after the close".into())),
                Line::Reveal(reveal) => self.reveal(reveal).map_err(here),
                _ if self.secrecy.as_ref().is_some_and(|secrecy| !secrecy.revealed) => {
                    Err(here("a secret match's second line must reveal the server's share".into()))
                }
                Line::Header(_) => Err(here("there is a second header".into())),
                Line::Log(_) | Line::Claim(_) => Err(here("this belongs in a plain log".into())),
                Line::Seal(seal) => self.seal(seal).map_err(here),
                Line::Checkpoint(checkpoint) => self.checkpoint(checkpoint, number),
                Line::Inputs(inputs) => self.inputs(inputs, number),
                Line::Term(term) => self.term(term).map_err(here),
                Line::Admission(admission) => self.admission(admission).map_err(here),
                Line::Action(action) => self.action(action).map_err(here),
                Line::Close(close) => self.close(close, number, before),
            };
            let finding =
                |Violation(first, what)| Finding::tampered([first.min(number), number], &what);
            self.tampering = checked.err().map(finding);
        }
        self.tampering.is_none()
    }

    fn reveal(&mut self, reveal: &Reveal) -> Result<(), String> {
        let Some(secrecy) = self.secrecy.as_mut().filter(|secrecy| !secrecy.revealed) else {
            return Err("only the second line of a secret match reveals a share".into());
        };
        if reveal.commitment() != secrecy.commitment {
            return Err("this is not the share that the server committed to".into());
        }
        secrecy.revealed = true;
        Ok(())
    }

    fn seal(&mut self, seal: &Seal) -> Result<(), String> {
        self.order.admit(seal, |seat| !self.roster.must_be_left(seat, seal.tick, true))?;
        (self.roster.check_actors(seal)).map_err(|cause| {
            format!("an action of tick {} cannot count, since {cause}", seal.tick)
        })?;
        self.chain = self.chain.extend(seal);
        if let Some(own_hashes) = &mut self.own_hashes {
            own_hashes.seal(seal);
        }
        self.place = Place::Seal;
        Ok(())
    }

    fn term(&mut self, signed: &Signed<Term>) -> Result<(), String> {
        if !self.term.is_some_and(|previous| self.roster.may_follow(previous, signed)) {
            return Err(format!("term {} was neither granted nor handed over", signed.body.number));
        }
        if self.place > Place::Term {
            let entry = if self.place == Place::Action { "an action" } else { "an admission" };
            return Err(format!("term {} comes after {entry}", signed.body.number));
        }
        self.term = Some(signed.body);
        self.chain = self.chain.open(&signed.body);
        self.place = Place::Term;
        Ok(())
    }

    fn admission(&mut self, signed: &Signed<Occupant>) -> Result<(), String> {
        let Occupant { id, seat, .. } = signed.body;
        if self.place > Place::Admission {
            return Err(format!("the admission of {id} comes after an action"));
        }
        (self.roster.admit(signed, self.order.tick(), self.order.has_left(seat)))
            .map_err(|cause| format!("{id} cannot be admitted to {seat}, since {cause}"))?;
        self.chain = self.chain.enter(&Entry::Admission(signed.clone()));
        if let Some(own_hashes) = &mut self.own_hashes {
            own_hashes.admit(seat);
        }
        self.place = Place::Admission;
        Ok(())
    }

    fn action(&mut self, action: &Action) -> Result<(), String> {
        let Action { number, occupant, .. } = *action;
        (self.roster.act(action, self.order.tick() + 1)).map_err(|cause| {
            format!("action {number} of {occupant} cannot count, since {cause}")
        })?;
        self.chain = self.chain.enter(&Entry::Action(action.clone()));
        if let Some(own_hashes) = &mut self.own_hashes {
            own_hashes.act(action, self.order.tick() + 1);
        }
        self.place = Place::Action;
        Ok(())
    }

    fn checkpoint(&mut self, signed: &Signed<Checkpoint>, line: u64) -> Result<(), Violation> {
        let Checkpoint { chain, occupant, ref result, seat, term, tick, .. } = signed.body;
        let name = || name_signer(seat, occupant);
        if !self.roster.is_genuine(signed) {
            return Err(Violation(line, format!("{} did not sign this checkpoint", name())));
        }
        let (signer, place) = (signed.body.signer(), Place::Checkpoint(seat));
        let seated = seat.and_then(|seat| self.roster.last(seat)).map(|occupant| occupant.id);
        let here = (self.term.map_or(0, |term| term.number), self.order.tick());
        if (term, tick) != here
            || place <= self.place
            || signer != seated
            || self.signed_off.contains(&signer)
        {
            let what = format!("{}'s checkpoint for tick {tick} is misplaced", name());
            return Err(Violation(line, what));
        }
        if chain != self.chain {
            let what = format!("these are not the commands that {} signed at tick {tick}", name());
            return Err(Violation(self.signed_until.0 + 1, what));
        }
        if result.is_some() || seat.is_some_and(|seat| self.order.has_left(seat)) {
            self.signed_off.insert(signer);
        }
        // A server that seals always has the module, but it may lack a script's bundle.
        let is_server_sealing = self.term.is_none();
        let can_end = match seat {
            None => is_server_sealing,
            Some(_) => !is_server_sealing || matches!(self.header.rules.module, GameId::Script(_)),
        };
        self.has_ending |= result.is_some() && can_end;
        self.place = place;
        self.signed_until = (line, tick);
        self.checkpoints += 1;
        Ok(())
    }

    fn inputs(&mut self, signed: &Signed<OwnInputs>, line: u64) -> Result<(), Violation> {
        let OwnInputs { hash, occupant, tick } = signed.body;
        let Some(own_hashes) = &self.own_hashes else {
            return Err(Violation(line, "only a seat of a hosted match signs its inputs".into()));
        };
        let signer =
            self.roster.get(occupant).filter(|_| self.roster.was_signed(Some(occupant), signed));
        let Some(signer) = signer else {
            return Err(Violation(line, format!("{occupant} did not sign these inputs")));
        };
        let name = name_signer(Some(signer.seat), signer.admitted_id());
        let place = Place::Inputs(occupant);
        if tick != self.order.tick()
            || place <= self.place
            || self.roster.last(signer.seat) != Some(signer)
        {
            return Err(Violation(line, format!("{name}'s inputs for tick {tick} are misplaced")));
        }
        if hash != own_hashes.get(signer.seat) {
            // The server's checkpoints cannot narrow this down: it may have signed the change.
            let what = format!("these are not the inputs that {name} signed at tick {tick}");
            return Err(Violation(self.header_line + 1, what));
        }
        self.place = place;
        Ok(())
    }

    fn close(
        &mut self,
        signed: &Signed<Close>,
        line: u64,
        before: LineHasher,
    ) -> Result<(), Violation> {
        if !self.roster.sealer_signed(self.term, signed) {
            return Err(Violation(line, "the sealer did not sign this close".into()));
        }
        if signed.body != (Close { digest: before.finish(), tick: self.order.tick() }) {
            // A checkpoint may be missing from anywhere.
            let what = "these are not the lines that the sealer signed".into();
            return Err(Violation(self.header_line + 1, what));
        }
        self.signed_until = (line, self.order.tick());
        self.closed = true;
        Ok(())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed && self.tampering.is_none()
    }

    pub(super) fn tampering(&self) -> Option<Finding> {
        self.tampering.clone()
    }

    /// The last tick that a signature covers.
    pub(super) fn signed_ticks(&self) -> Tick {
        self.signed_until.1
    }

    pub(super) fn incompleteness(&self) -> Option<Finding> {
        let (signed, last) = (self.signed_ticks(), self.order.tick());
        let message = match (self.closed, self.has_ending) {
            (true, true) => return None,
            (true, false) => {
                format!("The replay is sound up to tick {last}, but the match was given up there.")
            }
            (false, _) if signed == last => format!(
                "The replay is sound up to tick {last}, but it stops there, without the sealer's close."
            ),
            (false, _) if signed == 0 => format!(
                "The replay stops at tick {last}, without the sealer's close. Only its header is \
                 signed: anybody could have written the commands."
            ),
            (false, _) => format!(
                "The replay is sound up to tick {signed}, and stops at tick {last}, without the \
                 sealer's close. The ticks after {signed} are unsigned: anybody could have written \
                 them."
            ),
        };
        Some(Finding { tick: Some(signed), ..Finding::new(Verdict::Incomplete, message) })
    }

    /// What has been found to hold.
    pub(super) fn summary(&self) -> impl Iterator<Item = String> {
        let (checkpoints, tick) = (self.checkpoints, self.signed_ticks());
        let chain = (checkpoints > 0).then(|| {
            format!("The commands up to tick {tick} form one chain. Signed checkpoints on it: {checkpoints}.")
        });
        let closer = name_signer(
            self.term.map(|term| term.sealer),
            self.term.and_then(|term| term.occupant),
        );
        let close =
            self.closed.then(|| format!("The close by {closer} covers every line before it."));
        let seed = self.secrecy.as_ref().and_then(|secrecy| secrecy.summary(self.header));
        seed.into_iter().chain(chain).chain(close)
    }

    pub(super) fn into_secrecy(self) -> Option<Secrecy> {
        self.secrecy
    }
}

/// A signer as a line names it: "the server", "seat 1" or "seat 1 (occupant 4)".
fn name_signer(seat: Option<Seat>, occupant: Option<OccupantId>) -> String {
    match (seat, occupant) {
        (None, _) => "the server".into(),
        (Some(seat), None) => seat.to_string(),
        (Some(seat), Some(occupant)) => format!("{seat} ({occupant})"),
    }
}
