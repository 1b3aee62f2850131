//! What this player has sent.

use std::ops::RangeInclusive;

use tickseal_sim::format::{Input, Occupant};
use tickseal_sim::{Command, Tick};

use crate::limits::{MAX_COMMAND_TICKS, MAX_LEAD, RELOAD_MARGIN};
use crate::log::Log;
use crate::sealed_tick::SealedTick;
use crate::time::Schedule;
use crate::wire::{Part, Window};
use crate::{MatchTime, Settings};

/// Every command of one page. They are kept to the end, since a new term may seal any tick again.
pub(crate) struct Commands {
    schedule: Schedule,
    input_delay: Tick,
    /// An earlier page in this seat may have sent commands up to this tick, and this page cannot
    /// know them. `Tick::MAX` until a reloaded page has taken over.
    inherited: Tick,
    /// Each input, with the first tick that it is for.
    changes: Vec<(Tick, Input)>,
    newest: Tick,
    /// The last tick at which the player did something else than before.
    last_change: Tick,
    /// How many of the changes have been sent at least once.
    announced: usize,
}

impl Commands {
    pub(crate) fn new(schedule: Schedule, settings: &Settings) -> Self {
        let input_delay = Tick::from(settings.input_delay).min(schedule.ticks_in(MAX_LEAD / 2));
        let inherited = settings.resumed_at.map_or(0, |_| Tick::MAX);
        let changes = vec![(0, Input::Missing)];
        Self { schedule, input_delay, inherited, changes, newest: 0, last_change: 0, announced: 1 }
    }

    /// Lets a reloaded page start to send commands. Call it once the sealer answers this page:
    /// until then, the sealer may still accept the earlier page's packets.
    pub(crate) fn take_over(&mut self, now: MatchTime) {
        if self.inherited == Tick::MAX {
            self.inherited = self.schedule.tick_at(now + RELOAD_MARGIN) + self.input_delay;
            self.newest = self.inherited;
        }
    }

    /// Whether this page gives the commands from `tick` on.
    pub(crate) fn began_by(&self, tick: Tick) -> bool {
        tick > self.inherited
    }

    /// Gives `command` to the tick that is due, and returns all the ticks that got an input.
    pub(crate) fn issue(
        &mut self,
        command: Option<Command>,
        now: MatchTime,
    ) -> RangeInclusive<Tick> {
        let schedule = self.schedule;
        let due = schedule.tick_at(now + schedule.tick_length() * self.input_delay);
        let newest = if due > self.inherited { due } else { 0 };
        let (last, input) = (self.newest, command.map_or(Input::Away, Input::Command));
        // Ticks that a slow frame skipped get the input that was held, which is what the others
        // guessed. Those past their deadline get none.
        let expired = schedule.tick_at(now - schedule.deadline).min(newest.saturating_sub(1));
        if newest > last {
            if input != self.get(last) {
                self.last_change = newest;
            }
            let held = if last == self.inherited { input } else { self.get(last) };
            if expired > last {
                self.change(last + 1, Input::Missing);
            }
            self.change(last.max(expired) + 1, held);
            self.change(newest, input);
            self.newest = newest;
        }
        last.max(expired) + 1..=newest
    }

    fn change(&mut self, tick: Tick, input: Input) {
        self.changes.pop_if(|change| change.0 == tick);
        if self.changes.last().is_none_or(|change| change.1 != input) {
            self.changes.push((tick, input));
        }
    }

    /// The last tick that has an input.
    pub(crate) fn newest(&self) -> Tick {
        self.newest
    }

    pub(crate) fn get(&self, tick: Tick) -> Input {
        let index = self.changes.partition_point(|change| change.0 <= tick);
        if tick > self.newest { Input::Missing } else { self.changes[index - 1].1 }
    }

    /// The first change to `input`, counting on from the change at `position`.
    pub(crate) fn find(&self, input: Input, position: usize) -> Option<usize> {
        (position..self.changes.len()).find(|&index| self.changes[index].1 == input)
    }

    /// The newest ticks after `after` that one packet could hold.
    pub(crate) fn recent(&self, after: Tick) -> RangeInclusive<Tick> {
        after.min(self.newest).max(self.newest.saturating_sub(MAX_COMMAND_TICKS)) + 1..=self.newest
    }

    /// The commands for a peer that has those through tick `after`.
    pub(crate) fn missing_part(&self, after: Tick) -> Option<Part> {
        let ticks = self.recent(after);
        let mut first = *ticks.start();
        // If the window is too long, keep the newest commands, which can still be in time.
        loop {
            let window = Window::new(first - 1, self.newest, 1, |tick, _| self.get(tick))?;
            if window.through() == self.newest {
                return Some(Part::Commands(window));
            }
            first += (self.newest - first).div_ceil(2);
        }
    }

    /// The tick from which the input has been the same, but for ticks that a slow timer skipped.
    pub(crate) fn last_change(&self) -> Tick {
        self.last_change
    }

    /// Whether the input has changed since the last call. Peers cannot predict a change, so it is
    /// sent at once.
    pub(crate) fn take_has_changed(&mut self) -> bool {
        std::mem::replace(&mut self.announced, self.changes.len()) != self.changes.len()
    }

    /// Whether `next`, which would extend `log`, gives the player `own` a command that it never sent.
    pub(crate) fn is_forged_in(&self, next: &SealedTick, log: &Log, own: &Occupant) -> bool {
        let (seal, seat) = (&next.seal, own.seat);
        let newcomer = next.newcomers().find(|newcomer| newcomer.seat == seat);
        let is_forged =
            |&input: &Input| matches!(input, Input::Command(_)) && input != self.get(seal.tick);
        newcomer.map(|newcomer| newcomer.id).or(log.occupant_in(seat)) == Some(own.id)
            && self.began_by(seal.tick)
            && seal.inputs.get(seat.index()).is_some_and(is_forged)
    }
}
