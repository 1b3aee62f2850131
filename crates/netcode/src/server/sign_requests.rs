//! Has each page of a `hosted` match sign what the log says of its own player.
//!
//! A request rides on a packet that goes anyway. When one is made depends on that player's inputs
//! alone, so it shows nothing of a secret match.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{
    FORMAT_2, Header, Input, OccupantId, OwnInput, OwnInputs, Signature, Signed,
};
use tickseal_sim::{Seat, Tick};

use crate::ledger::Ledger;
use crate::limits::{
    IDLE_QUIET_AFTER, IDLE_SIGN_INTERVAL, MAX_REQUESTED_INPUTS, MAX_UNSIGNED_INPUTS, SIGN_INTERVAL,
};
use crate::link::Link;
use crate::sealed_tick::SealedTick;
use crate::wire::{Flag, SignRequest};
use crate::{MatchTime, Refusal};

/// By seat, for its latest occupant. Format 1 has no such line, and so none.
pub(super) struct SignRequests(Vec<Option<Record>>);

struct Record {
    occupant: OccupantId,
    /// Its last signature.
    signed: Option<Signed<OwnInputs>>,
    /// The incarnation of the page that gave it.
    signed_on: Option<i64>,
    /// What the log has of it after that.
    unsigned: VecDeque<OwnInput>,
    /// The last tick that is its own, and its input there.
    last: Option<(Tick, Input)>,
    /// The request that it has yet to answer, as the statement to sign.
    asked: Option<OwnInputs>,
    sent_at: MatchTime,
}

impl Record {
    fn new(occupant: OccupantId) -> Self {
        Self {
            occupant,
            signed: None,
            signed_on: None,
            unsigned: VecDeque::new(),
            last: None,
            asked: None,
            sent_at: MatchTime::NEVER,
        }
    }

    fn has_left(&self) -> bool {
        matches!(self.last, Some((_, Input::Left)))
    }

    /// The last tick that is its own, unless it has signed that.
    fn unsigned_through(&self) -> Option<Tick> {
        let signed = self.signed.as_ref().map_or(0, |signed| signed.body.tick);
        self.last.map(|(tick, _)| tick).filter(|&tick| tick > signed)
    }

    fn request(&mut self, incarnation: i64, is_over: bool, now: MatchTime) -> Option<SignRequest> {
        let newest = self.unsigned_through()?;
        let first_left_out = self.unsigned.get(MAX_REQUESTED_INPUTS);
        let interval = match self.asked {
            _ if is_over || self.has_left() => Duration::ZERO,
            None if first_left_out.is_some() => Duration::ZERO,
            None if self.unsigned.is_empty() => IDLE_SIGN_INTERVAL,
            _ => SIGN_INTERVAL,
        };
        if now < self.sent_at + interval {
            return None;
        }
        let tick = match self.asked {
            Some(asked) => asked.tick,
            None => first_left_out.map_or(newest, |input| input.tick() - 1),
        };
        let inputs = self.unsigned.iter().copied().take_while(|input| input.tick() <= tick);
        let base = self.signed.clone().filter(|_| self.signed_on != Some(incarnation));
        let request = SignRequest { base, inputs: inputs.collect(), tick };
        self.asked.get_or_insert_with(|| request.statement(self.occupant, self.signed.as_ref()));
        self.sent_at = now;
        Some(request)
    }
}

impl SignRequests {
    pub(super) fn new(header: &Header) -> Self {
        let starter = |seat| header.starter(seat).filter(|_| header.format >= FORMAT_2);
        Self(Seat::all(header.size).map(|seat| Some(Record::new(starter(seat)?.id))).collect())
    }

    /// Takes note of a tick that has been sealed.
    pub(super) fn follow(&mut self, next: &SealedTick) {
        let tick = next.seal.tick;
        for newcomer in next.newcomers() {
            self.0[newcomer.seat.index()] = Some(Record::new(newcomer.id));
        }
        for action in next.actions() {
            if let Some(record) = &mut self.0[action.seat.index()] {
                record.unsigned.push_back(OwnInput::of_action(action, tick));
            }
        }
        for (seat, &input) in self.0.iter_mut().zip(&next.seal.inputs) {
            if let Some(record) = seat.as_mut().filter(|record| !record.has_left())
                && record.last.replace((tick, input)).is_none_or(|(_, last)| last != input)
            {
                record.unsigned.push_back(OwnInput::Seal { input, tick });
            }
            seat.take_if(|record| record.unsigned.len() > MAX_UNSIGNED_INPUTS);
        }
    }

    /// The request for the next packet on `link`, if one is due.
    pub(super) fn request(
        &mut self,
        link: &Link,
        is_over: bool,
        now: MatchTime,
    ) -> Option<SignRequest> {
        self.record_on(link)?.request(link.incarnation, is_over, now)
    }

    /// Takes a page's answer, and puts it into the replay in place of its last.
    pub(super) fn take(
        &mut self,
        link: &Link,
        (tick, signature): (Tick, Signature),
        ledger: &mut Ledger,
    ) -> Result<(), Refusal> {
        let Some(record) = self.record_on(link) else { return Ok(()) };
        let Some(body) = record.asked.filter(|asked| asked.tick == tick) else { return Ok(()) };
        let signed = Signed { body, signature };
        if !ledger.log.roster().was_signed(Some(body.occupant), &signed) {
            return Err(Refusal::BadCheckpoint);
        }
        while record.unsigned.pop_front_if(|input| input.tick() <= tick).is_some() {}
        (record.signed, record.signed_on) = (Some(signed.clone()), Some(link.incarnation));
        record.asked = None;
        ledger.keep_signed_inputs(signed);
        Ok(())
    }

    /// Whether the page on `link` still listens, and has not signed all that is sealed.
    pub(super) fn awaits(&self, link: &Link) -> bool {
        let is_unsigned = |record: &Record| {
            Some(record.occupant) == link.occupant() && record.unsigned_through().is_some()
        };
        !link.status.has(Flag::HasClose) && self.0.iter().flatten().any(is_unsigned)
    }

    /// Whether it is worth holding the ending back for any of `links`.
    pub(super) fn awaits_any(&self, links: &[Link], now: MatchTime) -> bool {
        links.iter().any(|link| link.was_heard(IDLE_QUIET_AFTER, now) && self.awaits(link))
    }

    fn record_on(&mut self, link: &Link) -> Option<&mut Record> {
        self.0.iter_mut().flatten().find(|record| Some(record.occupant) == link.occupant())
    }
}
