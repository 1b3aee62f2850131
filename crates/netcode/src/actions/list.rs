//! One occupant's actions by number, as far as a page knows them.

use tickseal_sim::Tick;
use tickseal_sim::format::Action;

use crate::SavedActions;
use crate::limits::{ACTION_LINE_BYTES, MAX_ACTION_NUMBER};

#[derive(Clone, Default)]
pub(super) struct Slot {
    /// `None` for an earlier page's action that this page has not seen.
    pub(super) value: Option<String>,
    /// The first tick in which it may count.
    pub(super) from_tick: Tick,
    /// False for one that this page has only found in a log.
    pub(super) is_own: bool,
    /// Until the player has been told what became of it.
    pub(super) id: Option<u32>,
}

/// An action's number is its index plus one. All are kept to the end, since a new term may drop any
/// seal.
#[derive(Default)]
pub(super) struct ActionList {
    pub(super) slots: Vec<Slot>,
    /// How many have been offered. A log that holds a later one is forged.
    pub(super) sent: usize,
}

impl Slot {
    fn unknown(count: usize) -> impl Iterator<Item = Self> {
        std::iter::repeat_n(Self::default(), count)
    }
}

impl ActionList {
    /// `None` if no page can have saved this.
    pub(super) fn restore(SavedActions { after, sent, values }: SavedActions) -> Option<Self> {
        let is_valid = after <= MAX_ACTION_NUMBER
            && sent as usize <= values.len()
            && values.iter().all(|value| Action::check_value(value).is_ok());
        let own = |value| Slot { value: Some(value), is_own: true, ..Slot::default() };
        is_valid.then(|| Self {
            slots: Slot::unknown(after as usize).chain(values.into_iter().map(own)).collect(),
            sent: (after + sent) as usize,
        })
    }

    /// This page's actions after the first `settled`, and up to `spare_bytes` of those before.
    pub(super) fn save(&self, settled: usize, mut spare_bytes: usize) -> SavedActions {
        let mut values = Vec::new();
        for (index, slot) in self.slots.iter().enumerate().rev() {
            let Some(value) = &slot.value else { break };
            if index < settled || !slot.is_own {
                let Some(left) = spare_bytes.checked_sub(ACTION_LINE_BYTES + value.len()) else {
                    break;
                };
                spare_bytes = left;
            }
            values.push(value.clone());
        }
        values.reverse();
        let after = self.slots.len() - values.len();
        SavedActions { after: after as u32, sent: self.sent.saturating_sub(after) as u32, values }
    }

    /// Which slot a log's action at `index` is. It may be a later one, if the slots between came
    /// from a log that has been replaced since.
    pub(super) fn find(&self, index: usize, value: &str) -> Option<usize> {
        let sent = self.slots.get(index..self.sent)?;
        let skipped = sent.iter().take_while(|slot| !slot.is_own && slot.value.is_some()).count();
        let matches =
            |&at: &usize| sent.get(at).is_some_and(|it| it.value.as_deref() == Some(value));
        [0, skipped].into_iter().find(matches).map(|at| index + at)
    }

    /// Makes the slot at `index` the log's action. One that this page does not know is an earlier
    /// page's, and this page's own move up behind it. Returns whether any number has changed.
    pub(super) fn align(&mut self, index: usize, value: &str) -> bool {
        if let Some(found) = self.find(index, value) {
            self.slots.drain(index..found);
            self.sent -= found - index;
            return found > index;
        }
        let is_new = self.slots.get(index).is_none_or(|slot| slot.value.is_some());
        if is_new {
            self.slots.insert(index, Slot::default());
            self.sent += 1;
        }
        self.slots[index].value = Some(value.into());
        is_new
    }

    /// Numbers what is not sealed so that it follows the sealer's `sealed` actions without a gap.
    pub(super) fn continue_after(&mut self, sealed: usize) {
        if sealed > self.sent {
            let unsent = self.slots.split_off(self.sent);
            self.slots.extend(Slot::unknown(sealed - self.sent).chain(unsent));
            self.sent = sealed;
        }
        self.sent -= self.slots.extract_if(sealed.., |slot| slot.value.is_none()).count();
    }

    /// Takes out an action that can never be sealed.
    pub(super) fn remove(&mut self, index: usize) -> Slot {
        self.sent -= usize::from(index < self.sent);
        self.slots.remove(index)
    }
}
