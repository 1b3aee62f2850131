//! A page's signatures on its own inputs, in `hosted`.
//!
//! The server chooses the tick at which a command counts, and may drop one. So the page can hold it
//! only to this: each command is one that the page gave, and no earlier than the one before it.

use tickseal_sim::Tick;
use tickseal_sim::format::{
    FORMAT_2, Header, Input, MatchId, OccupantId, OwnInput, OwnInputs, SecretKey, Signed,
};

use crate::actions::Outbox;
use crate::commands::Commands;
use crate::limits::MAX_QUEUED_COMMANDS;
use crate::wire::{Part, SignRequest};

pub(crate) struct InputSigner {
    own: OccupantId,
    match_id: MatchId,
    key: SecretKey,
    is_resumed: bool,
    last: Option<Signed<OwnInputs>>,
    /// Which of the page's changes of command the log has come to.
    position: usize,
    /// How many commands may yet count that an earlier page had left in the server's queue.
    inherited: usize,
    owes_answer: bool,
    /// False in format 1, and once it has signed its departure or refused a request.
    expects_requests: bool,
}

impl InputSigner {
    pub(crate) fn new(header: &Header, own: OccupantId, key: SecretKey, is_resumed: bool) -> Self {
        Self {
            own,
            match_id: header.match_id,
            key,
            is_resumed,
            last: None,
            position: 0,
            inherited: if is_resumed { MAX_QUEUED_COMMANDS } else { 0 },
            owes_answer: false,
            expects_requests: header.format >= FORMAT_2,
        }
    }

    /// Signs what the server asks for, unless it has anything that this player did not send. No
    /// later signature can then fit the log either, since the hash would lack that input.
    pub(crate) fn take(
        &mut self,
        request: &SignRequest,
        commands: &Commands,
        outbox: &Outbox,
        is_leaving: bool,
    ) {
        if self.last.as_ref().is_some_and(|last| last.body.tick >= request.tick) {
            self.owes_answer = true;
            return;
        }
        let base = request.base.as_ref().filter(|_| self.last.is_none());
        let follows = base.is_none_or(|base| {
            base.body.occupant == self.own && base.is_by(&self.key.public(), self.match_id)
        });
        let (mut position, mut inherited) = (self.position, self.inherited);
        let mut was_given = |input, tick: Tick| {
            if !commands.began_by(tick) {
                return self.is_resumed;
            }
            // An earlier page's command may equal a later one of this page, so it moves nothing on.
            let (found, may_be_inherited) = (commands.find(input, position), inherited > 0);
            position = found.filter(|_| !may_be_inherited).unwrap_or(position);
            inherited = inherited.saturating_sub(1);
            found.is_some() || may_be_inherited
        };
        let is_own = |input: &OwnInput| match *input {
            OwnInput::Action { digest, number, tick } => {
                outbox.may_have_sent(number, digest, tick, commands)
            }
            OwnInput::Seal { input: input @ Input::Command(_), tick } => was_given(input, tick),
            // That would be a departure, which a player who was dropped did not choose.
            OwnInput::Seal { input: Input::Left, .. } => is_leaving,
            OwnInput::Seal { .. } => true,
        };
        if !(follows && request.inputs.iter().all(is_own)) {
            self.expects_requests = false;
            return;
        }
        let statement = request.statement(self.own, self.last.as_ref().or(base));
        self.last = Some(Signed::new(statement, self.match_id, &self.key));
        (self.position, self.inherited, self.owes_answer) = (position, inherited, true);
        self.expects_requests &=
            !matches!(request.inputs.last(), Some(OwnInput::Seal { input: Input::Left, .. }));
    }

    /// Whether a player who has left has yet to sign that, or to send the signature.
    pub(crate) fn owes_departure(&self) -> bool {
        self.expects_requests || self.owes_answer
    }

    pub(crate) fn take_answer(&mut self) -> Option<Part> {
        let last = self.last.as_ref().filter(|_| self.owes_answer)?;
        self.owes_answer = false;
        Some(Part::InputsSigned(last.body.tick, last.signature))
    }
}

#[cfg(test)]
mod tests;
