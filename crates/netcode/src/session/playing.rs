//! One step of play: command, seal, simulate, sign.

use std::collections::BTreeMap;

use tickseal_sim::replay::Input;
use tickseal_sim::{Command, Seat, Tick};

use super::{Role, Session};
use crate::attestations::place;
use crate::ledger::Milestone;
use crate::{MatchTime, Notice, Outcome, Refusal};

impl Session {
    pub(super) fn play(&mut self, now: MatchTime, command: Option<Command>) {
        if self.signed_off_at.is_none() {
            for tick in self.commands.issue(command, now) {
                let input = self.commands.get(tick);
                self.take_input(self.seat, tick, input, now).expect("it is new, and in time");
            }
            self.seal(now);
            // The seals may be ahead of a slow clock.
            let log = &self.ledger.log;
            let target = self.schedule.tick_at(now).max(log.sealed());
            match self.timeline.advance(target, log, &self.pending, &mut self.notices) {
                Ok(reached) => reached.into_iter().for_each(|milestone| self.sign(milestone, now)),
                Err(fault) => self.outcome = Some(Outcome::GameFailed(fault)),
            }
        }
        self.report_desyncs();
    }

    pub(super) fn take_input(
        &mut self,
        seat: Seat,
        tick: Tick,
        input: Input,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if self.schedule.is_too_early(tick, now) {
            return Err(Refusal::TooEarly);
        }
        if let Role::Sealing(sealer) = &mut self.role {
            sealer.submit(seat, tick, input, now)?;
        }
        if tick > self.ledger.log.sealed() {
            self.pending.insert(seat, tick, input)?;
        }
        Ok(())
    }

    fn seal(&mut self, now: MatchTime) {
        let Role::Sealing(sealer) = &mut self.role else { return };
        while now >= self.awake_at
            && let Some(seal) = sealer.poll_seal(now)
        {
            self.ledger.log.append(&seal).expect("the sealer extends the log");
            self.pending.forget_through(seal.tick);
            self.last_progress = now;
        }
    }

    fn sign(&mut self, milestone: Milestone, now: MatchTime) {
        let has_left = self.ledger.log.has_left(self.seat, milestone.tick);
        // Signing would make it a departure, and this player did not choose to go.
        if has_left && self.leaving_since.is_none() {
            self.outcome = Some(Outcome::Dropped);
        }
        if self.outcome.is_none() && self.signed_off_at.is_none() {
            self.signed_off_at = (has_left || milestone.result.is_some()).then_some(now);
            self.ledger.sign(milestone, Some(self.seat), &self.key);
        }
    }

    /// Compares the checkpoints that have come since the last call with this seat's own.
    fn report_desyncs(&mut self) {
        let lists = self.ledger.attestations.by_signer();
        let own = &lists[place(Some(self.seat))];
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for seat in self.other_seats() {
            let place = place(Some(seat));
            let (peer, compared) = (&mut self.peers[place], &mut self.compared[place]);
            let both = own.len().min(lists[place].len());
            let (own, others) = (own.slice(*compared..both), lists[place].slice(*compared..both));
            let mut pairs = own.iter().zip(&*others).map(|(own, other)| (&own.body, &other.body));
            let differing = pairs.find(|&(own, other)| Milestone::from(own) != other.into());
            if let Some((own, other)) = differing.filter(|_| !peer.is_reported_as_desynced) {
                peer.is_reported_as_desynced = true;
                found.entry(own.tick.min(other.tick)).or_default().push(seat);
            }
            *compared = both;
        }
        self.notices.extend(found.into_iter().map(|(tick, seats)| Notice::Desync { tick, seats }));
    }

    /// Follows the log back, if it has dropped any of the seals through `from`.
    pub(super) fn follow_cut(&mut self, from: Tick) {
        let Some(to) = self.ledger.log.take_cut().filter(|&to| to < from) else { return };
        self.notices.push(Notice::Rewind { from, to });
        self.ledger.attestations.drop_after(to);
        self.compared.fill(0);
        if !self.ledger.has_signed_off(Some(self.seat)) || self.timeline.confirmed().tick > to {
            self.signed_off_at = None;
        }
        for tick in self.commands.recent(self.ledger.log.sealed()) {
            let input = self.commands.get(tick);
            if input != Input::Missing {
                self.pending.insert(self.seat, tick, input).expect("a command never changes");
            }
        }
        if let Err(fault) = self.timeline.rewind(to) {
            self.outcome = Some(Outcome::GameFailed(fault));
        }
    }
}
