//! Somebody who watches a secret match: it shows the feed's snapshots, and runs no game.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{Header, Occupant};
use tickseal_sim::{Command, Presence, Tick};

use crate::feed::Chunk;
use crate::limits::{FEED_INTERVAL, MAX_DRAW_DELAY, MAX_LEAD, WATCH_BUFFER};
use crate::playback::Playback;
use crate::scene::SnapshotDelta;
use crate::time::Schedule;
use crate::{Client, MatchTime, Notice, Outcome, Refusal, Settings, Statistics, Via, View};

pub(crate) struct ViewWatcher {
    schedule: Schedule,
    /// The room's delay. The playback's clock is this far behind the match's.
    delay: Duration,
    playback: Playback,
    /// Snapshots with their newcomers. Once the match has ended they come ahead of their time.
    waiting: VecDeque<(SnapshotDelta, Vec<(Tick, Occupant)>)>,
    has_ended: bool,
    outcome: Option<Outcome>,
}

impl ViewWatcher {
    pub(crate) fn new(header: &Header, settings: Settings) -> Self {
        let buffer = settings.draw_delay.unwrap_or(WATCH_BUFFER).min(MAX_DRAW_DELAY);
        Self {
            schedule: Schedule::new(&header.rules),
            delay: Duration::from_millis(header.watch_delay_ms.unwrap_or(0).into()),
            playback: Playback::new(header, buffer, FEED_INTERVAL, MatchTime::default()),
            waiting: VecDeque::new(),
            has_ended: false,
            outcome: None,
        }
    }

    fn take(&mut self, mut bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        while !bytes.is_empty() && !self.has_ended {
            match Chunk::decode(&mut bytes)? {
                Chunk::View { snapshot, newcomers } => {
                    self.waiting.push_back((snapshot, newcomers))
                }
                Chunk::End(_) => self.has_ended = true,
                Chunk::Ticks(_) => return Err(Refusal::Malformed),
            }
        }
        self.show_due(now)
    }

    fn show_due(&mut self, now: MatchTime) -> Result<(), Refusal> {
        // Without a delay nothing comes early, unless this page's clock is behind.
        let lead = if self.delay.is_zero() { MAX_LEAD } else { Duration::ZERO };
        let (now, due) = (now - self.delay, self.schedule.tick_at(now - self.delay + lead));
        while let Some((snapshot, newcomers)) = self.waiting.pop_front_if(|it| it.0.tick <= due) {
            self.playback.take_newcomers(newcomers);
            if !self.playback.take_delta(&snapshot, now) {
                return Err(Refusal::Malformed);
            }
        }
        // The feed starts a while back, from a whole view.
        self.playback.forget_old_events(now);
        Ok(())
    }
}

impl Client for ViewWatcher {
    fn receive(&mut self, _: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        if self.outcome.is_some() {
            return Ok(());
        }
        self.take(bytes, now).inspect_err(|_| self.outcome = Some(Outcome::Forged))
    }

    fn update(&mut self, now: MatchTime, _: Option<Command>) -> Vec<Notice> {
        if self.outcome.is_some() {
            return Vec::new();
        }
        let (shown, notices) = (self.show_due(now), self.playback.update(now - self.delay));
        let is_all_drawn = self.waiting.is_empty() && self.playback.is_all_drawn();
        self.outcome = match shown {
            Err(_) => Some(Outcome::Forged),
            Ok(()) if self.has_ended => (is_all_drawn
                || self.waiting.is_empty() && self.playback.is_empty())
            .then_some(Outcome::Closed),
            Ok(()) => self.playback.is_abandoned(now - self.delay).then_some(Outcome::SealerLost),
        };
        notices
    }

    fn is_behind(&self) -> bool {
        false
    }

    fn transmit(&mut self, _: MatchTime) -> Vec<(Via, Vec<u8>)> {
        Vec::new()
    }

    fn set_hidden(&mut self, _: bool) {}

    fn leave(&mut self, _: MatchTime) {
        self.outcome.get_or_insert(Outcome::Left);
    }

    fn view(&self, now: MatchTime) -> View {
        self.playback.view(now - self.delay)
    }

    fn confirmed_view(&self) -> View {
        self.playback.confirmed_view()
    }

    fn player_view(&self) -> Option<&str> {
        self.playback.player_view()
    }

    fn presence(&self) -> Vec<Presence> {
        self.playback.presence()
    }

    fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.playback.occupants()
    }

    fn result(&self) -> Option<(&str, u64)> {
        self.playback.result()
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let (is_running, is_empty) = (self.outcome.is_none(), self.playback.is_empty());
        let expects_more = is_running && !is_empty && !self.has_ended;
        Statistics {
            is_catching_up: is_running && is_empty,
            ..self.playback.statistics(expects_more, now - self.delay)
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    fn replay(&self) -> Option<String> {
        None
    }
}
