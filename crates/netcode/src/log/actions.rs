//! The actions in a log, and the seals that wait because of them.

use tickseal_sim::Tick;
use tickseal_sim::format::{Action, Entry, OccupantId};

use super::Log;

impl Log {
    /// False in format 1.
    pub(crate) fn takes_actions(&self) -> bool {
        self.takes_actions
    }

    pub(crate) fn action(&self, occupant: OccupantId, number: u32) -> Option<Action> {
        let tick = self.roster.action_tick(occupant, number)?;
        let is_it = |action: &&Action| (action.occupant, action.number) == (occupant, number);
        let entries = self.entries.slice(self.entries_in(tick - 1, tick));
        entries.iter().filter_map(|entry| Entry::action(&entry.1)).find(is_it).cloned()
    }

    /// The last tick with an action.
    pub(crate) fn last_action(&self) -> Option<Tick> {
        self.action_ticks.last().copied()
    }

    /// For the server, whose seal acknowledges an action: the seals from the first action after
    /// `stored` on are sent to nobody.
    pub(crate) fn withhold_after(&mut self, stored: Tick) {
        self.stored = stored;
    }

    /// The last tick whose seal may be sent.
    pub(crate) fn released(&self) -> Tick {
        self.action_ticks.get(self.released_action_ticks()).map_or(self.sealed(), |tick| tick - 1)
    }

    /// The last of those that has an action.
    pub(crate) fn last_released_action(&self) -> Option<Tick> {
        self.action_ticks[..self.released_action_ticks()].last().copied()
    }

    fn released_action_ticks(&self) -> usize {
        self.action_ticks.partition_point(|&tick| tick <= self.stored)
    }
}
