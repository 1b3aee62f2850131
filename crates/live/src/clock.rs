//! The clock that peers sync to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use tokio::time::Instant;

/// How much faster or slower the clock runs during a correction: half of what the SDK can follow.
const SLEW: f64 = 0.005;
const SAMPLES_KEPT: usize = 16;

/// Unix time that never jumps, since a running match must not see the system's clock being set.
#[derive(Clone, Debug)]
pub struct Clock {
    started: Instant,
    unix_at_start: Duration,
    /// Nodes follow their database's clock, so that it does not matter which one a player asks.
    correction: Option<Arc<Mutex<Correction>>>,
}

/// An offset in seconds, which moves from what it `was` at `since` towards `target`.
#[derive(Debug)]
struct Correction {
    since: Instant,
    was: f64,
    target: f64,
    /// Round trips, each with the offset that it measured.
    samples: VecDeque<(Duration, f64)>,
}

impl Clock {
    pub(crate) fn new() -> Self {
        Self { started: Instant::now(), unix_at_start: unix_time(), correction: None }
    }

    /// A clock that follows another, of which it is given [samples](Self::sample).
    pub(crate) fn following() -> Self {
        let correction =
            Correction { since: Instant::now(), was: 0.0, target: 0.0, samples: VecDeque::new() };
        Self { correction: Some(Arc::new(Mutex::new(correction))), ..Self::new() }
    }

    /// The time since 1970.
    pub fn now(&self) -> Duration {
        self.at(Instant::now())
    }

    /// The same in milliseconds.
    pub(crate) fn millis(&self) -> i64 {
        self.now().as_millis() as i64
    }

    pub(crate) fn at(&self, instant: Instant) -> Duration {
        let own = self.own(instant);
        let Some(correction) = &self.correction else { return own };
        let seconds = correction.lock().at(instant);
        let size = Duration::from_secs_f64(seconds.abs());
        if seconds < 0.0 { own.saturating_sub(size) } else { own + size }
    }

    fn own(&self, instant: Instant) -> Duration {
        self.unix_at_start + (instant - self.started)
    }

    /// Takes the other clock's `answer` to a request that was sent at `asked`. Of the recent
    /// samples, the one with the shortest round trip has the least error, and is followed.
    pub(crate) fn sample(&self, asked: Instant, answer: Duration) {
        let Some(correction) = &self.correction else { return };
        let mut correction = correction.lock();
        let now = Instant::now();
        let round_trip = now - asked;
        let found = answer.as_secs_f64() - self.own(asked + round_trip / 2).as_secs_f64();
        if correction.samples.len() == SAMPLES_KEPT {
            correction.samples.pop_front();
        }
        correction.samples.push_back((round_trip, found));
        let best = correction.samples.iter().rev().min_by_key(|(round_trip, _)| *round_trip);
        let target = best.map_or(found, |&(_, found)| found);
        (correction.was, correction.since, correction.target) = (correction.at(now), now, target);
    }

    /// Skips the gradual correction. No match may depend on the clock at that moment.
    pub(crate) fn jump_to_estimate(&self) {
        if let Some(correction) = &self.correction {
            let mut correction = correction.lock();
            correction.was = correction.target;
        }
    }

    /// Old samples are wrong if the machine has been suspended since they were taken.
    pub(crate) fn clear_samples(&self) {
        if let Some(correction) = &self.correction {
            correction.lock().samples.clear();
        }
    }
}

impl Correction {
    fn at(&self, instant: Instant) -> f64 {
        let most = (instant - self.since).as_secs_f64() * SLEW;
        self.was + (self.target - self.was).clamp(-most, most)
    }
}

fn unix_time() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_follows_the_quickest_answer_and_never_jumps() {
        let (clock, seconds) = (Clock::following(), Duration::from_secs);
        let start = Instant::now();
        let theirs = || seconds(1000) + start.elapsed();
        clock.sample(Instant::now(), theirs());
        clock.jump_to_estimate();
        assert!(clock.now().abs_diff(theirs()) < Duration::from_millis(1));

        let asked = Instant::now();
        advance(seconds(4)).await;
        clock.sample(asked, theirs());
        advance(seconds(100)).await;
        assert!(clock.now().abs_diff(theirs()) < Duration::from_millis(1));

        // Their clock is set back by a second.
        clock.sample(Instant::now(), theirs() - seconds(1));
        for behind_ms in [0, 500, 1000, 1000] {
            let expected = theirs() - Duration::from_millis(behind_ms);
            assert!(clock.now().abs_diff(expected) < Duration::from_millis(1), "{behind_ms}");
            advance(seconds(100)).await;
        }
    }
}
