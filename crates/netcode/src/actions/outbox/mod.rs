//! A page's actions, from `act` until the player knows at which tick they counted.

mod sealed;

use std::time::Duration;

use tickseal_sim::Seat;
use tickseal_sim::format::{
    Action, FORMAT_2, Header, MAX_TICK_ACTION_BYTES, Mode, Occupant, OccupantId,
};

use super::list::{ActionList, Slot};
use crate::limits::{
    ACTION_RESEND_BYTES, LEAVE_WITHIN, MAX_OFFERED_BYTES, MAX_WAITING_ACTIONS, OFFER_VALID_FOR,
    SAVED_SEALED_BYTES,
};
use crate::time::Schedule;
use crate::wire::ActionOffer;
use crate::{ActError, MatchTime, Notice, SavedActions, Settings};

/// Of the list's actions, the first `settled` are acknowledged, the first `sealed` are in the
/// sealer's log, and the first `offered` are on their way there.
pub(crate) struct Outbox {
    own: OccupantId,
    seat: Seat,
    mode: Mode,
    schedule: Schedule,
    is_supported: bool,
    /// Whether an earlier page may have acted for this occupant.
    is_resumed: bool,
    list: ActionList,
    settled: usize,
    sealed: usize,
    offered: usize,
    /// When to offer again from the first that is not sealed.
    resend_at: MatchTime,
    /// The term of the newest receipt, and how many actions its sealer had sealed.
    receipt: Option<(u32, usize)>,
    /// The term whose sealer this page's numbers are known to suit.
    synced_in: Option<u32>,
    last_id: u32,
    /// How many actions the player has yet to hear of.
    waiting: usize,
    notices: Vec<Notice>,
    is_saved: bool,
    /// Once the player wants to leave: how many were settled when that last changed, and when.
    leaving: Option<(usize, MatchTime)>,
}

impl Outbox {
    /// `game_takes_actions` is true if that is unknown.
    pub(crate) fn new(
        header: &Header,
        own: &Occupant,
        game_takes_actions: bool,
        settings: &Settings,
    ) -> Self {
        Self {
            own: own.id,
            seat: own.seat,
            mode: header.rules.mode,
            schedule: Schedule::new(&header.rules),
            is_supported: header.format >= FORMAT_2 && game_takes_actions,
            is_resumed: settings.resumed_at.is_some(),
            list: ActionList::default(),
            settled: 0,
            sealed: 0,
            offered: 0,
            resend_at: MatchTime::NEVER,
            receipt: None,
            synced_in: None,
            last_id: 0,
            waiting: 0,
            notices: Vec::new(),
            is_saved: true,
            leaving: None,
        }
    }

    /// Queues an action, and returns the id that its notice will have.
    pub(crate) fn push(
        &mut self,
        value: String,
        is_over: bool,
        now: MatchTime,
    ) -> Result<u32, ActError> {
        if !self.is_supported {
            return Err(ActError::Unsupported);
        }
        Action::check_value(&value).map_err(ActError::Invalid)?;
        if is_over || self.leaving.is_some() {
            return Err(ActError::Over);
        }
        if self.waiting == MAX_WAITING_ACTIONS {
            return Err(ActError::TooMany);
        }
        // A page that predicts has shown the player the present tick, and its seal may be a deadline
        // away. The action must not count before what it answers.
        let from_tick = if self.mode == Mode::Hosted { 0 } else { self.schedule.tick_at(now) + 1 };
        (self.last_id, self.waiting, self.is_saved) = (self.last_id + 1, self.waiting + 1, false);
        let id = Some(self.last_id);
        self.list.slots.push(Slot { value: Some(value), from_tick, is_own: true, id });
        Ok(self.last_id)
    }

    /// Takes over what the page before a reload has saved.
    pub(crate) fn restore(&mut self, saved: SavedActions) {
        if self.is_supported && self.is_resumed && self.list.slots.is_empty() {
            self.list = ActionList::restore(saved).unwrap_or_default();
        }
    }

    /// What to save, if that has changed.
    pub(crate) fn take_saved(&mut self) -> Option<SavedActions> {
        // Only in `mesh` can an acknowledged action be dropped again.
        let spare_bytes = if self.mode == Mode::Mesh { SAVED_SEALED_BYTES } else { 0 };
        let was_saved = std::mem::replace(&mut self.is_saved, true);
        (!was_saved).then(|| self.list.save(self.settled, spare_bytes))
    }

    pub(crate) fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    pub(crate) fn has_notices(&self) -> bool {
        !self.notices.is_empty()
    }

    /// Whether this page waits for anything from the sealer of `term`.
    pub(crate) fn is_busy(&self, term: u32) -> bool {
        self.settled < self.list.slots.len() || self.wants_receipt(term)
    }

    /// Whether there are actions that have not been offered, and should go at once.
    pub(crate) fn has_news(&self, term: u32) -> bool {
        self.is_synced(term) && self.offered.max(self.sealed) < self.window_end()
    }

    fn is_synced(&self, term: u32) -> bool {
        !self.is_resumed || self.synced_in == Some(term)
    }

    fn wants_receipt(&self, term: u32) -> bool {
        // In `hosted` the first receipt also says whether the game takes actions.
        let is_needed = self.is_resumed || self.mode == Mode::Hosted && self.waiting > 0;
        self.is_supported && is_needed && self.receipt.is_none_or(|receipt| receipt.0 != term)
    }

    /// The end of the actions that a sealer has room for.
    fn window_end(&self) -> usize {
        self.end_within(self.sealed, MAX_OFFERED_BYTES)
    }

    fn end_within(&self, start: usize, mut bytes: usize) -> usize {
        let fits = |slot: &&Slot| {
            let left = slot.value.as_ref().and_then(|value| bytes.checked_sub(value.len()));
            left.map(|left| bytes = left).is_some()
        };
        start + self.list.slots[start..].iter().take(MAX_WAITING_ACTIONS).take_while(fits).count()
    }

    /// What the next packet to the sealer of `term` says of actions. Short ones are thus in every
    /// packet until they are sealed, and long ones are repeated less often.
    pub(crate) fn offer(&mut self, term: u32, now: MatchTime) -> Option<ActionOffer> {
        if !self.is_busy(term) {
            return None;
        }
        let first = if now >= self.resend_at { self.sealed } else { self.offered.max(self.sealed) };
        self.offered = match self.is_synced(term) {
            true => self.end_within(first, MAX_TICK_ACTION_BYTES).min(self.window_end()).max(first),
            false => first,
        };
        if self.offered > self.list.sent {
            (self.list.sent, self.is_saved) = (self.offered, false);
        }
        let action = |slot: &Slot| Some((slot.from_tick, slot.value.clone()?));
        let actions: Vec<_> =
            self.list.slots[first..self.offered].iter().map_while(action).collect();
        let bytes: usize = actions.iter().map(|action| action.1.len()).sum();
        let pause = Duration::from_secs(1) * bytes as u32 / ACTION_RESEND_BYTES;
        self.resend_at = self.resend_at.max(now) + pause;
        Some(ActionOffer {
            after: first as u32,
            actions,
            expires: self.schedule.tick_at(now + OFFER_VALID_FOR),
            acknowledged: self.settled as u32,
            wants_receipt: self.wants_receipt(term),
        })
    }

    /// Takes no further actions, since the player wants to leave.
    pub(crate) fn close(&mut self, now: MatchTime) {
        self.leaving.get_or_insert((self.settled, now.max(MatchTime::default())));
    }

    /// Whether the player wants to leave, and its actions are acknowledged or get nowhere.
    pub(crate) fn may_leave(&mut self, now: MatchTime) -> bool {
        let Some(progress) = &mut self.leaving else { return false };
        if progress.0 != self.settled {
            *progress = (self.settled, now);
        }
        now > progress.1 + LEAVE_WITHIN
            || !self.list.slots[self.settled..].iter().any(|slot| slot.is_own)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.list.slots.is_empty()
    }
}
