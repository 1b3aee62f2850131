//! A page's signatures on its own inputs, in `hosted`.
//!
//! The server chooses the tick at which a command counts, and may drop one. So the page can hold it
//! only to this: each command is one that the page gave, and no earlier than the one before it.

use tickseal_sim::Tick;
use tickseal_sim::format::{
    Header, Input, MatchId, OccupantId, OwnHash, OwnInput, OwnInputs, SecretKey, Signed,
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
        }
    }

    /// Signs what the server asks for, unless it has anything that this player did not send. No
    /// later request can then follow from the last signature either.
    pub(crate) fn take(
        &mut self,
        request: &SignRequest,
        commands: &Commands,
        outbox: &Outbox,
        is_leaving: bool,
    ) {
        let follows = match &self.last {
            Some(last) if last.body.tick >= request.tick => {
                self.owes_answer = true;
                return;
            }
            Some(last) => last.body.hash == request.base,
            None => self.is_resumed || request.base == OwnHash::START,
        };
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
        if follows && request.inputs.iter().all(is_own) {
            self.last = Some(Signed::new(request.statement(self.own), self.match_id, &self.key));
            (self.position, self.inherited, self.owes_answer) = (position, inherited, true);
        }
    }

    pub(crate) fn take_answer(&mut self) -> Option<Part> {
        let last = self.last.as_ref().filter(|_| self.owes_answer)?;
        self.owes_answer = false;
        Some(Part::InputsSigned(last.body.tick, last.signature))
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::format::{Mode, sha256};
    use tickseal_sim::{Command, Seat};

    use super::*;
    use crate::simulation::{Lobby, Plan};
    use crate::time::Schedule;
    use crate::{MatchTime, Settings};

    fn command(byte: u8, tick: Tick) -> OwnInput {
        OwnInput::Seal { input: Input::Command(Command::new(&[byte]).unwrap()), tick }
    }

    fn action(value: &str, number: u32) -> OwnInput {
        OwnInput::Action { digest: sha256(value.as_bytes()), number, tick: 5 }
    }

    /// Whether a page that has given the commands 1, 2 and 3, and the action `7`, signs this.
    fn signs(base: OwnHash, inputs: &[OwnInput]) -> bool {
        let mut plan = Plan { lobby: Some(Lobby::open(1, 1)), ..Plan::example(1) };
        plan.rules.mode = Mode::Hosted;
        let (header, settings) = (plan.header().body, Settings::default());
        let (own, schedule) = (&header.starters[0], Schedule::new(&header.rules));
        let mut commands = Commands::new(schedule, &settings);
        for byte in 1..=3 {
            commands.issue(Command::new(&[byte]), schedule.time_of(byte.into()));
        }
        let mut outbox = Outbox::new(&header, own, true, &settings);
        outbox.push("7".into(), false, MatchTime::default()).unwrap();
        outbox.offer(0, MatchTime::default());
        let mut signer = InputSigner::new(&header, own.id, plan.seat_key(Seat(0)), false);
        let request = SignRequest { base, inputs: inputs.to_vec(), tick: 9 };
        signer.take(&request, &commands, &outbox, false);
        signer.take_answer().is_some()
    }

    #[test]
    fn a_page_signs_what_it_sent_however_late_it_counted_and_whatever_was_dropped() {
        let missing = OwnInput::Seal { input: Input::Missing, tick: 6 };
        let inputs = [command(1, 4), action("7", 1), missing, command(1, 7), command(3, 8)];
        assert!(signs(OwnHash::START, &inputs));
    }

    #[test]
    fn a_page_signs_nothing_that_the_server_made_up_reordered_or_hid_in_the_base() {
        let left = OwnInput::Seal { input: Input::Left, tick: 6 };
        for inputs in [
            &[command(4, 4)][..],
            &[command(2, 4), command(1, 5)],
            &[action("8", 1)],
            &[action("7", 1), action("7", 2)],
            &[left],
        ] {
            assert!(!signs(OwnHash::START, inputs), "{inputs:?}");
        }
        assert!(!signs(OwnHash::START.extend(&command(4, 1)), &[]));
    }
}
