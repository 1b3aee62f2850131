//! The message rate of one connection. Each message moves a mark into the future, and the mark may
//! lead the clock by one burst.

use std::time::{Duration, Instant};

use crate::limits::{FLOOD_TIMEOUT, MESSAGE_BURST};

pub(super) struct MessageRate {
    cost: Duration,
    mark: Instant,
    slowed_since: Option<Instant>,
}

/// A connection has been over its rate for too long.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Flood;

impl MessageRate {
    pub(super) fn new(per_second: u32, now: Instant) -> Self {
        Self { cost: Duration::from_secs(1) / per_second.max(1), mark: now, slowed_since: None }
    }

    /// Counts a message, and says how long it must wait. A burst is slowed and loses nothing.
    pub(super) fn count(&mut self, now: Instant) -> Result<Duration, Flood> {
        self.mark = self.mark.max(now) + self.cost;
        let lead = self.mark - now;
        if lead <= MESSAGE_BURST / 2 {
            self.slowed_since = None;
        } else if lead > MESSAGE_BURST
            && now - *self.slowed_since.get_or_insert(now) > FLOOD_TIMEOUT
        {
            return Err(Flood);
        }
        Ok(lead.saturating_sub(MESSAGE_BURST))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_slowed_to_the_rate_and_a_flood_is_ended() {
        let start = Instant::now();
        let (mut rate, mut now, mut passed) = (MessageRate::new(100, start), start, 0);
        while let Ok(wait) = rate.count(now) {
            now += wait;
            passed += 1;
        }
        assert_eq!((now - start).as_secs(), FLOOD_TIMEOUT.as_secs());
        assert_eq!(passed / 100, (MESSAGE_BURST + FLOOD_TIMEOUT).as_secs());
    }

    #[test]
    fn bursts_with_pauses_between_them_are_no_flood() {
        let mut now = Instant::now();
        let mut rate = MessageRate::new(100, now);
        for _ in 0..20 {
            (0..500).for_each(|_| now += rate.count(now).unwrap());
            now += MESSAGE_BURST;
        }
    }
}
