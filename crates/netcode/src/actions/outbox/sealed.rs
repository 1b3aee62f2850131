//! How an outbox learns what is sealed: from the log, or in `hosted` from receipts.

use tickseal_sim::Tick;
use tickseal_sim::format::{Action, ActionError, Hash, Mode, Roster, sha256};

use super::Outbox;
use crate::actions::list::Slot;
use crate::commands::Commands;
use crate::limits::{MAX_ACTION_NUMBER, OFFER_VALID_FOR};
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::wire::Receipt;
use crate::{ActError, MatchTime, Notice};

impl Outbox {
    /// The numbers have changed, or the log has lost actions.
    fn start_over(&mut self) {
        (self.offered, self.resend_at) = (self.sealed, MatchTime::NEVER);
    }

    fn renumbered(&mut self) {
        self.start_over();
        self.is_saved &= !self.list.slots.last().is_some_and(|last| last.is_own);
    }

    /// Takes a receipt that the sealer of `term` has made for this page.
    pub(crate) fn take_receipt(&mut self, term: u32, receipt: Receipt) {
        let Receipt { sealed, bytes_left, after, ticks, .. } = receipt;
        let sealed = sealed.min(MAX_ACTION_NUMBER) as usize;
        self.receipt = Some((term, sealed));
        if self.mode != Mode::Hosted {
            return;
        }
        self.sync(term, sealed);
        self.sealed = sealed.clamp(self.settled, self.list.sent);
        while self.settled < self.sealed {
            let tick = self.settled.checked_sub(after as usize).and_then(|index| ticks.get(index));
            match tick {
                Some(&tick) => self.settle(tick),
                None if !self.list.slots[self.settled].is_own => self.settled += 1,
                None => break,
            }
        }
        self.is_supported = bytes_left.is_some();
        self.refuse_beyond(bytes_left.unwrap_or(0) as usize);
    }

    /// Lets a reloaded page offer actions to the sealer of `term`, which has sealed `sealed`.
    fn sync(&mut self, term: u32, sealed: usize) {
        if !self.is_synced(term) {
            self.list.continue_after(sealed);
            self.synced_in = Some(term);
            self.renumbered();
        }
    }

    /// Acknowledges the next action.
    fn settle(&mut self, tick: Tick) {
        let id = self.list.slots[self.settled].id.take();
        self.is_saved &= self.mode == Mode::Mesh || !self.list.slots[self.settled].is_own;
        self.settled += 1;
        self.notify(id, Ok(tick));
    }

    fn notify(&mut self, id: Option<u32>, outcome: Result<Tick, ActError>) {
        if let Some(id) = id {
            self.waiting -= 1;
            self.notices.push(Notice::Action { id, outcome });
        }
    }

    /// Gives up the next actions for as long as they are longer than what is left of the total.
    fn refuse_beyond(&mut self, bytes_left: usize) {
        while let Some(Slot { value: Some(value), .. }) = self.list.slots.get(self.sealed) {
            let (number, value) = (self.sealed as u32 + 1, value.clone());
            if (Action { number, occupant: self.own, seat: self.seat, value }).line_bytes()
                <= bytes_left
            {
                break;
            }
            let error = match self.is_supported {
                true => ActError::Invalid(ActionError::TotalUsed),
                false => ActError::Unsupported,
            };
            let id = self.list.remove(self.sealed).id;
            self.notify(id, Err(error));
            self.start_over();
            self.is_saved = false;
        }
    }

    /// Whether `next` gives this occupant an action that it never sent. A reloaded page can tell
    /// only once every offer from before its `commands` began has expired.
    pub(crate) fn is_forged_in(&self, next: &SealedTick, commands: &Commands) -> bool {
        let is_forged = |action: &Action| {
            let index = (action.number as usize).wrapping_sub(1);
            action.occupant == self.own && self.list.find(index, &action.value).is_none()
        };
        self.knows_all_at(next.seal.tick, commands) && next.actions().any(is_forged)
    }

    /// The same question in `hosted`, where the page is told only a value's SHA-256.
    pub(crate) fn may_have_sent(
        &self,
        number: u32,
        digest: Hash,
        tick: Tick,
        commands: &Commands,
    ) -> bool {
        let index = (number as usize).wrapping_sub(1);
        let slot = self.list.slots.get(index).filter(|_| index < self.list.sent);
        let value = slot.and_then(|slot| slot.value.as_ref());
        value.is_some_and(|value| sha256(value.as_bytes()) == digest)
            || !self.knows_all_at(tick, commands)
    }

    /// Whether any action that counts in `tick` must be this page's.
    fn knows_all_at(&self, tick: Tick, commands: &Commands) -> bool {
        let offered_at = tick.saturating_sub(self.schedule.ticks_in(OFFER_VALID_FOR));
        !self.is_resumed || commands.began_by(offered_at)
    }

    /// Takes note of the actions that `log` has gained.
    pub(crate) fn follow(&mut self, log: &Log) {
        while let Some(action) = log.action(self.own, self.sealed as u32 + 1) {
            let is_renumbered = self.list.align(self.sealed, &action.value);
            self.sealed += 1;
            if is_renumbered {
                self.renumbered();
            }
        }
    }

    /// `roster` is that of a log which has dropped the seals after `to`, and may have others now.
    pub(crate) fn rewind(&mut self, to: Tick, roster: &Roster) {
        let is_dropped =
            |count| roster.action_tick(self.own, count as u32).is_none_or(|at| at > to);
        self.sealed = (1..=self.sealed).rfind(|&count| !is_dropped(count)).unwrap_or(0);
        self.settled = self.settled.min(self.sealed);
        self.start_over();
    }

    /// Follows `log`, and acknowledges the actions that the game has played by `confirmed`. A sealer
    /// that does not know of the ending seals on past it.
    pub(crate) fn update(&mut self, log: &Log, term: u32, is_sealing: bool, confirmed: Tick) {
        self.follow(log);
        if is_sealing {
            self.receipt = Some((term, self.sealed));
        }
        if log.cursor().term == term
            && self.receipt.is_some_and(|receipt| receipt.0 == term && receipt.1 <= self.sealed)
        {
            self.sync(term, self.sealed);
        }
        while let Some(tick) = log.roster().action_tick(self.own, self.settled as u32 + 1)
            && tick <= confirmed
        {
            self.settle(tick);
        }
        if self.is_synced(term) {
            self.refuse_beyond(log.roster().action_bytes_left(self.own));
        }
    }
}
