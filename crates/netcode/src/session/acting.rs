//! What actions add to a session: its outbox, and packets that do not wait for their interval.

use std::time::Duration;

use tickseal_sim::Seat;

use super::Session;
use crate::actions::Page;
use crate::limits::PROMPT_INTERVAL;
use crate::wire::ActionOffer;
use crate::{MatchTime, Refusal};

impl Session {
    /// Brings the outbox up to date with the log and the game. A player who wants to leave starts to
    /// once its actions have counted.
    pub(super) fn update_actions(&mut self, now: MatchTime) {
        let (term, confirmed) = (self.term(), self.timeline.confirmed().tick);
        self.outbox.update(&self.ledger.log, term, self.succession.is_sealing(), confirmed);
        self.notices.append(&mut self.outbox.take_notices());
        if self.outbox.may_leave(now) {
            self.leaving_since.get_or_insert(now);
        }
    }

    /// Whether the sealer should empty this player's seat. A new one first gets the actions that its
    /// log lacks.
    pub(super) fn asks_to_leave(&mut self, now: MatchTime) -> bool {
        self.leaving_since.is_some()
            && self.outbox.may_leave(now)
            && (self.outbox.is_empty() || self.ledger.log.cursor().term == self.term())
    }

    /// What to tell the sealer of this page's actions.
    pub(super) fn action_offer(&mut self, now: MatchTime) -> Option<ActionOffer> {
        let term = self.term();
        self.may_act().then(|| self.outbox.offer(term, now))?
    }

    fn may_act(&self) -> bool {
        self.phase.is_playing() && self.is_seated()
    }

    /// A page that seals hands its own actions over as a peer does.
    pub(super) fn offer_own_actions(&mut self, now: MatchTime) {
        if self.succession.is_sealing()
            && let Some(offer) = self.action_offer(now)
        {
            let page = Page { seat: self.own.seat, occupant: self.own.id, incarnation: 0 };
            self.take_offer(page, offer).expect("an outbox keeps to the limits");
        }
    }

    pub(super) fn take_offer(&mut self, page: Page, offer: ActionOffer) -> Result<(), Refusal> {
        let Some(sealer) = self.succession.own_sealer() else { return Ok(()) };
        sealer.actions.offer(page, offer, &self.ledger.log)
    }

    /// Whether an action could be sealed or played now.
    pub(super) fn has_action_work(&mut self, now: MatchTime) -> bool {
        let can_seal = self.succession.own_sealer().and_then(|sealer| sealer.next_action_at(now));
        can_seal.is_some_and(|time| time <= now)
            || self.has_ticks_to_play()
                && self.ledger.log.last_action() > Some(self.timeline.confirmed().tick)
    }

    /// How soon `to` should get a packet, where an action would otherwise wait for the usual interval.
    pub(super) fn action_interval(&self, to: Option<Seat>) -> Option<Duration> {
        let log = &self.ledger.log;
        if self.succession.is_sealing() {
            return (to.is_some() && self.link(to).transfer.has_news(log))
                .then_some(Duration::ZERO);
        }
        if to != self.sealer() || !self.may_act() {
            return None;
        }
        if self.outbox.has_news(self.term()) {
            return Some(Duration::ZERO);
        }
        // An action's seal waits for every seat's command, and nobody knows when the next is made.
        let has_actions = log.last_action().is_some() || !self.outbox.is_empty();
        let is_tick_short = self.schedule.tick_length() < PROMPT_INTERVAL;
        (has_actions && self.commands.newest() > self.reported).then_some(if is_tick_short {
            PROMPT_INTERVAL
        } else {
            Duration::ZERO
        })
    }
}
