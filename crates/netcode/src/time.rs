//! The shared clock of a match.

use std::ops::{Add, Sub};
use std::time::Duration;

use tickseal_sim::Tick;
use tickseal_sim::format::{MAX_TICKS, Rules};

use crate::limits::MAX_LEAD;

/// Microseconds since the agreed start. Negative during the countdown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchTime(pub i64);

impl MatchTime {
    /// Before every other time.
    pub(crate) const NEVER: Self = Self(i64::MIN);

    pub(crate) fn milliseconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// How long after `earlier` this is, or zero if it is before.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// The first multiple of `step` after this, so that the answer holds however often it is asked.
    pub(crate) fn next_multiple(self, step: Duration) -> Self {
        let step = step.as_micros() as i64;
        Self((self.0.div_euclid(step) + 1) * step)
    }
}

impl Add<Duration> for MatchTime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add_unsigned(duration.as_micros() as u64))
    }
}

impl Sub<Duration> for MatchTime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub_unsigned(duration.as_micros() as u64))
    }
}

/// Converts between ticks and time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Schedule {
    tick_micros: i64,
    pub(crate) deadline: Duration,
    /// A seat that has given no command for this long has left.
    pub(crate) leave_after: Duration,
}

impl Schedule {
    /// `rules` must have passed their check.
    pub(crate) fn new(rules: &Rules) -> Self {
        let deadline = Duration::from_millis(rules.deadline_ms.into());
        let leave_after = Duration::from_millis(rules.leave_after_ms().into());
        Self { tick_micros: rules.tick_micros.into(), deadline, leave_after }
    }

    pub(crate) fn tick_length(self) -> Duration {
        Duration::from_micros(self.tick_micros as u64)
    }

    pub(crate) fn time_of(self, tick: Tick) -> MatchTime {
        MatchTime(i64::from(tick) * self.tick_micros)
    }

    /// Whether no honest peer can have come to `tick` by `now`.
    pub(crate) fn is_too_early(self, tick: Tick, now: MatchTime) -> bool {
        self.time_of(tick) > now + MAX_LEAD
    }

    /// The last tick whose time has come.
    pub(crate) fn tick_at(self, time: MatchTime) -> Tick {
        (time.0 / self.tick_micros).clamp(0, MAX_TICKS.into()) as Tick
    }

    /// How far `time` is from the start of `tick` towards the next, from 0 to 1.
    pub(crate) fn progress(self, tick: Tick, time: MatchTime) -> f32 {
        (time.0.saturating_sub(self.time_of(tick).0) as f32 / self.tick_micros as f32).clamp(0., 1.)
    }

    /// The ticks that cover `duration`.
    pub(crate) fn ticks_in(self, duration: Duration) -> Tick {
        (duration.as_micros() as u64).div_ceil(self.tick_micros as u64) as Tick
    }
}
