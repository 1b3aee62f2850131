//! Somebody who watches a match of any mode: it plays the feed, predicts nothing and sends nothing.

use std::time::Duration;

use tickseal_sim::format::{Header, Occupant, Signed};
use tickseal_sim::{Command, Engine, Fault, Presence, Tick};

use crate::feed::FeedReader;
use crate::limits::{
    FROZEN_AFTER, GIVE_UP_AFTER, MAX_DRAW_DELAY, MAX_SILENCE_AT_WAKING, MAX_WATCH_SURPLUS,
    QUIET_AFTER, WATCH_BUFFER, WATCH_LOOKAHEAD, WATCH_SPEED_UP,
};
use crate::pending::Pending;
use crate::start_error::check_header;
use crate::time::Schedule;
use crate::timeline::Timeline;
use crate::view_watcher::ViewWatcher;
use crate::{
    Client, MatchTime, Notice, Outcome, Refusal, Settings, StartError, Statistics, Via, View,
};

/// Starts to watch a match. The client takes each binary message of the match's feed as a packet.
/// Of the `settings` only the draw delay counts, as the least that is kept in hand. Only a secret
/// match needs no `engine`.
pub fn watch(
    header: Signed<Header>,
    engine: Option<Box<dyn Engine>>,
    settings: Settings,
) -> Result<Box<dyn Client>, StartError> {
    if header.body.rules.secret {
        check_header(&header)?;
        return Ok(Box::new(ViewWatcher::new(&header.body, settings)));
    }
    let engine = engine.ok_or_else(|| Fault("watching this match needs the game".into()))?;
    let (feed, header) = (FeedReader::new(&header)?, &header.body);
    let delay = Duration::from_millis(header.watch_delay_ms.unwrap_or(0).into());
    let buffer = settings.draw_delay.unwrap_or(WATCH_BUFFER).min(MAX_DRAW_DELAY);
    let settings = Settings { draw_delay: Some(WATCH_LOOKAHEAD), ..Settings::default() };
    Ok(Box::new(Watcher {
        schedule: Schedule::new(&header.rules),
        feed,
        timeline: Timeline::new(engine, header, None, &settings)?,
        buffer,
        least_lag: delay + buffer,
        lag: delay + buffer,
        last_update: None,
        last_progress: MatchTime::default() + delay,
        outcome: None,
    }))
}

struct Watcher {
    schedule: Schedule,
    feed: FeedReader,
    timeline: Timeline,
    buffer: Duration,
    least_lag: Duration,
    /// How far the game is behind the clock. It grows while seals are late, and shrinks again when
    /// more than `buffer` is in hand.
    lag: Duration,
    last_update: Option<MatchTime>,
    /// When the log last changed, or could first be expected to.
    last_progress: MatchTime,
    outcome: Option<Outcome>,
}

impl Watcher {
    /// The time at which the last seal has been played and drawn in full.
    fn horizon(&self) -> MatchTime {
        self.schedule.time_of(self.feed.log.sealed() + 1) + WATCH_LOOKAHEAD
    }

    /// The time of the match that is being played at `now`.
    fn position(&self, now: MatchTime) -> MatchTime {
        (now - self.lag).min(self.horizon())
    }

    fn target(&self, now: MatchTime) -> Tick {
        self.schedule.tick_at(self.position(now)).min(self.feed.log.sealed())
    }

    fn adjust_lag(&mut self, elapsed: Duration, now: MatchTime) {
        self.lag = self.lag.max(now.since(self.horizon()));
        let surplus = self.horizon().since(self.position(now) + self.buffer);
        let gained = match surplus > MAX_WATCH_SURPLUS {
            true => surplus,
            false => surplus.min(elapsed / WATCH_SPEED_UP),
        };
        self.lag = self.lag.saturating_sub(gained).max(self.least_lag);
    }

    fn play(&mut self, now: MatchTime, notices: &mut Vec<Notice>) -> Result<(), Fault> {
        let from = self.tick();
        if let Some(to) = self.feed.log.take_cut().filter(|&to| to < from) {
            notices.push(Notice::Rewind { from, to });
            self.timeline.rewind(to)?;
        }
        self.timeline.advance(self.target(now), &self.feed.log, &Pending::default(), notices)?;
        Ok(())
    }

    fn tick(&self) -> Tick {
        self.timeline.confirmed().tick
    }

    /// A rewind may have dropped the seal of the tick that was played last.
    fn shown_tick(&self) -> Tick {
        self.tick().min(self.feed.log.sealed())
    }

    fn is_running(&self) -> bool {
        self.outcome.is_none() && self.timeline.confirmed().result.is_none()
    }
}

impl Client for Watcher {
    fn receive(&mut self, _: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        if self.outcome.is_some() || bytes.is_empty() {
            return Ok(());
        }
        self.last_progress = self.last_progress.max(now);
        self.feed.take(bytes).inspect_err(|_| self.outcome = Some(Outcome::Forged))
    }

    fn update(&mut self, now: MatchTime, _: Option<Command>) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.outcome.is_some() {
            return notices;
        }
        match self.last_update.replace(now) {
            Some(before) => {
                self.adjust_lag(now.since(before), now);
                if now > before + FROZEN_AFTER {
                    self.last_progress = self.last_progress.max(now - MAX_SILENCE_AT_WAKING);
                }
            }
            None => self.last_progress = self.last_progress.max(now),
        }
        self.outcome = match self.play(now, &mut notices) {
            Err(fault) => Some(Outcome::GameFailed(fault)),
            Ok(()) if self.feed.has_ended() => (self.tick() == self.feed.log.sealed()
                || !self.is_running())
            .then_some(Outcome::Closed),
            Ok(()) => (now > self.last_progress + GIVE_UP_AFTER).then_some(Outcome::SealerLost),
        };
        notices
    }

    fn is_behind(&self) -> bool {
        self.is_running() && self.last_update.is_some_and(|now| self.tick() < self.target(now))
    }

    fn transmit(&mut self, _: MatchTime) -> Vec<(Via, Vec<u8>)> {
        Vec::new()
    }

    fn set_hidden(&mut self, _: bool) {}

    fn leave(&mut self, _: MatchTime) {
        self.outcome.get_or_insert(Outcome::Left);
    }

    fn view(&self, now: MatchTime) -> View {
        self.timeline.view(self.position(now))
    }

    fn confirmed_view(&self) -> View {
        View::of(self.tick(), &self.timeline.confirmed().view)
    }

    fn player_view(&self) -> Option<&str> {
        self.timeline.player_view()
    }

    fn presence(&self) -> Vec<Presence> {
        self.feed.log.presence(self.shown_tick())
    }

    fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.feed.log.occupants(self.shown_tick())
    }

    fn result(&self) -> Option<(&str, u64)> {
        let frame = self.timeline.confirmed();
        frame.result.as_deref().zip(frame.hash)
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let late_by = now.since(self.horizon() + self.least_lag);
        let is_waiting = self.is_running() && !self.feed.has_ended();
        let is_stalled = is_waiting
            && !self.is_behind()
            && late_by > QUIET_AFTER
            && now > self.last_progress + QUIET_AFTER;
        let is_fetching = is_waiting && late_by > self.schedule.deadline + 2 * QUIET_AFTER;
        Statistics {
            tick: self.tick(),
            confirmed: self.tick(),
            is_catching_up: self.is_behind() || is_fetching && !is_stalled,
            is_stalled,
            ..Statistics::default()
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// A feed has no signatures, so only the players and the server have the replay.
    fn replay(&self) -> Option<String> {
        None
    }
}
