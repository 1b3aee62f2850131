//! Whether anybody played, which a count of commands alone does not show.
//!
//! A page that crashes at the start still leaves commands in the log. It sends them ahead of their
//! ticks, and in `hosted` the server repeats its last one until the page is overdue.

use crate::Tick;
use crate::format::{Header, IDLE_PAUSE_MS, Input, Line, Mode};

/// A match shorter than this many seconds needs commands for only one in as many of its ticks.
const SHORT_MATCH_SECONDS: Tick = 10;

/// One occupant's commands.
#[derive(Clone, Default)]
struct Commands {
    count: Tick,
    /// The last one, and how many ticks in a row had it.
    last: Option<Input>,
    repeats: Tick,
    /// Whether it has been `missing` or `away` since.
    has_stopped: bool,
}

impl Commands {
    fn follow(&mut self, input: Input) {
        match input {
            Input::Command(_) => {
                let is_repeat = self.last.replace(input) == Some(input) && !self.has_stopped;
                self.repeats = if is_repeat { self.repeats + 1 } else { 1 };
                self.count += 1;
                self.has_stopped = false;
            }
            Input::Missing | Input::Away => self.has_stopped = true,
            Input::Left => {}
        }
    }

    /// Those that the server cannot have filled in for a page that had gone for good.
    fn sent(&self, max_held: Tick) -> Tick {
        self.count - if self.has_stopped { self.repeats.min(max_held) } else { 0 }
    }
}

pub(super) struct Activity {
    ticks_per_second: Tick,
    /// For how many ticks the sealer may repeat the command of a page that it no longer hears.
    max_held: Tick,
    ticks: Tick,
    has_actions: bool,
    /// By seat, for its latest occupant.
    seats: Vec<Commands>,
    /// The most commands that any earlier occupant sent.
    most_before: Tick,
}

impl Activity {
    pub(super) fn new(Header { rules, size, .. }: &Header) -> Self {
        let held_micros = (IDLE_PAUSE_MS + rules.deadline_ms) * 1000;
        let is_hosted = rules.mode == Mode::Hosted;
        Self {
            ticks_per_second: rules.checkpoint_interval(),
            max_held: if is_hosted { held_micros.div_ceil(rules.tick_micros) } else { 0 },
            ticks: 0,
            has_actions: false,
            seats: vec![Commands::default(); *size],
            most_before: 0,
        }
    }

    /// Takes a line that the audit has admitted.
    pub(super) fn follow(&mut self, line: &Line) {
        match line {
            Line::Seal(seal) => {
                self.ticks = seal.tick;
                for (commands, &input) in self.seats.iter_mut().zip(&seal.inputs) {
                    commands.follow(input);
                }
            }
            Line::Admission(admission) => {
                let before = std::mem::take(&mut self.seats[admission.body.seat.index()]);
                self.most_before = self.most_before.max(before.sent(self.max_held));
            }
            Line::Action(_) => self.has_actions = true,
            _ => {}
        }
    }

    /// Whether somebody took an action, or sent commands for more than a moment.
    pub(super) fn was_played(&self) -> bool {
        let enough = self.ticks_per_second.min(self.ticks.div_ceil(SHORT_MATCH_SECONDS)).max(1);
        let sent = self.seats.iter().map(|commands| commands.sent(self.max_held));
        self.has_actions || sent.fold(self.most_before, Tick::max) >= enough
    }
}
