//! One update of a running match: take over or hand over, command, seal, simulate, sign.

use tickseal_sim::format::{Input, OccupantId};
use tickseal_sim::{Command, Tick};

use super::Session;
use super::phase::Phase;
use crate::ledger::TickSummary;
use crate::{MatchTime, Notice, Outcome, Refusal};

impl Session {
    /// Starts to seal, if this seat has accepted a term and its log is synced.
    pub(super) fn take_over_sealing(&mut self, now: MatchTime) {
        let sealed_before = self.ledger.log.sealed();
        if !self.succession.poll_sync(&mut self.ledger, &self.peers, now) {
            return;
        }
        self.pending.forget_through(self.ledger.log.sealed());
        self.rewind_to_log(sealed_before);
        if self.is_in_the_game()
            && self.succession.start_sealing(&mut self.ledger, &self.pending, &mut self.peers, now)
        {
            self.commands.take_over(now);
            // A new sealer gives the other seats their full time to sign their endings.
            if let Phase::SignedOff { since } = &mut self.phase {
                *since = now;
            }
        }
    }

    /// A sealer signs its head, and hands over if its page is hidden or its player is leaving.
    pub(super) fn maintain_sealing(&mut self, now: MatchTime) {
        if !self.succession.is_sealing() {
            return;
        }
        self.succession.sign_head_if_due(&self.ledger, &mut self.peers, now);
        // A page that reloads in the countdown could not know that it has handed over.
        if now <= self.awake_at.max(MatchTime::default()) {
            return;
        }
        let is_leaving = self.leaving_since.is_some();
        if (self.is_hidden || is_leaving) && self.phase.is_playing() {
            self.succession.hand_over(is_leaving, &self.ledger, &mut self.peers, now);
        }
        if self.asks_to_leave(now)
            && let Some(sealer) = self.succession.own_sealer()
        {
            sealer.leave(self.own.id);
        }
    }

    pub(super) fn play(&mut self, now: MatchTime, command: Option<Command>) {
        if !self.phase.is_playing() {
            return;
        }
        for tick in self.commands.issue(command, now) {
            let input = self.commands.get(tick);
            self.take_input(self.own.id, tick, input, now).expect("it is new, and in time");
        }
        self.seal(now);
        // The seals may be ahead of a slow clock.
        let log = &self.ledger.log;
        let target = self.schedule.tick_at(now).max(log.sealed());
        match self.timeline.advance(target, log, &self.pending, &mut self.notices) {
            Ok(reached) => reached.into_iter().for_each(|summary| self.sign(summary, now)),
            Err(fault) => self.phase = Phase::Ended(Outcome::GameFailed(fault)),
        }
    }

    pub(super) fn take_input(
        &mut self,
        from: OccupantId,
        tick: Tick,
        input: Input,
        now: MatchTime,
    ) -> Result<(), Refusal> {
        if self.schedule.is_too_early(tick, now) {
            return Err(Refusal::TooEarly);
        }
        if let Some(sealer) = self.succession.own_sealer() {
            sealer.submit(from, tick, input, now)?;
        }
        if tick > self.ledger.log.sealed() {
            self.pending.insert(from, tick, input)?;
        }
        Ok(())
    }

    fn seal(&mut self, now: MatchTime) {
        let Some(sealer) = self.succession.own_sealer() else { return };
        while now >= self.awake_at && sealer.extend(&mut self.ledger.log, now) {
            self.pending.forget_through(self.ledger.log.sealed());
            self.last_progress = now;
        }
    }

    fn sign(&mut self, summary: TickSummary, now: MatchTime) {
        let (log, own) = (&self.ledger.log, &self.own);
        if !self.phase.is_playing() || !log.was_seated_by(own.id, summary.tick) {
            return;
        }
        let has_left = log.has_left(own.id, summary.tick);
        if has_left && self.leaving_since.is_none() {
            // A checkpoint here would be a departure, and this player did not choose to go.
            self.phase = Phase::Ended(Outcome::Dropped);
            return;
        }
        if has_left && log.roster().occupant_at(own.seat, summary.tick) != Some(own) {
            // The sealer has given the seat away, and left no tick for a departure.
            self.phase = Phase::Ended(Outcome::Left);
            return;
        }
        if has_left || summary.result.is_some() {
            self.phase = Phase::SignedOff { since: now };
        }
        self.ledger.sign(summary, Some(&self.own), &self.key);
    }

    /// Rewinds the checkpoints and the game, if the log has dropped any of the seals through
    /// `from`.
    pub(super) fn rewind_to_log(&mut self, from: Tick) {
        let Some(to) = self.ledger.log.take_cut().filter(|&to| to < from) else { return };
        self.notices.push(Notice::Rewind { from, to });
        self.ledger.attestations.drop_after(to);
        self.outbox.rewind(to, self.ledger.log.roster());
        self.desyncs.start_over();
        let must_play_again =
            !self.ledger.has_signed_off(self.own.id) || self.timeline.confirmed().tick > to;
        if must_play_again && !self.phase.has_ended() {
            self.phase = Phase::Playing;
        }
        for tick in self.commands.recent(self.ledger.log.sealed()) {
            let input = self.commands.get(tick);
            if input != Input::Missing {
                self.pending.insert(self.own.id, tick, input).expect("a command never changes");
            }
        }
        if let Err(fault) = self.timeline.rewind(to) {
            self.phase = Phase::Ended(Outcome::GameFailed(fault));
        }
    }
}
