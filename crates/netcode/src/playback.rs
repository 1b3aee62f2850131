//! Shows the snapshots of a `hosted` match, to a player or to a watcher of a secret match.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{FORMAT_2, Header, Occupant, OccupantId};
use tickseal_sim::{Body, Presence, Seat, Tick};

use crate::events::events_in;
use crate::limits::{
    EVENTS_KEPT_FOR, FROZEN_AFTER, GIVE_UP_AFTER, IDLE_SNAPSHOT_INTERVAL, MAX_EXTRAPOLATION,
    MAX_SILENCE_AT_WAKING, MAX_SNAPSHOTS, QUIET_AFTER,
};
use crate::scene::{Scene, SnapshotDelta, TickEvents};
use crate::time::Schedule;
use crate::wire::Snapshot;
use crate::{EventStatus, MatchTime, Notice, Statistics, View};

/// While the measured latency changes, drawing runs up to one part in this many fast or slow.
const SLEW: i64 = 10;

struct Frame {
    tick: Tick,
    scene: Scene,
    /// Whether the server sends little after it, since its bodies are those of the frame before.
    is_still: bool,
}

pub(crate) struct Playback {
    schedule: Schedule,
    has_deltas: bool,
    delay: Duration,
    /// The time between two snapshots while bodies move.
    interval: Duration,
    /// By seat: its last occupant, with the first tick that is that occupant's.
    occupants: Vec<Option<(Tick, Occupant)>>,
    notices: Vec<Notice>,
    /// By rising tick, from the last two that have been drawn, or from `base`.
    frames: VecDeque<Frame>,
    /// The oldest frame that a delta may yet refer to.
    base: Tick,
    /// When each of the last second's snapshots came, and how many microseconds after its tick.
    arrivals: VecDeque<(MatchTime, i64)>,
    /// The least of those latencies, followed slowly. The draw delay is added to it, so that the
    /// whole delay is a buffer against lost or late snapshots, however far away the server is.
    latency: Option<i64>,
    /// Events whose tick has not been drawn yet.
    events: VecDeque<(Tick, Body)>,
    last_update: MatchTime,
    last_progress: MatchTime,
}

impl Playback {
    pub(crate) fn new(
        header: &Header,
        delay: Duration,
        interval: Duration,
        started_at: MatchTime,
    ) -> Self {
        let starter = |seat| header.starter(seat).map(|starter| (0, starter.clone()));
        let has_deltas = header.format >= FORMAT_2;
        Self {
            schedule: Schedule::new(&header.rules),
            has_deltas,
            delay,
            interval,
            occupants: Seat::all(header.size).map(starter).collect(),
            notices: Vec::new(),
            frames: VecDeque::new(),
            base: if has_deltas { 0 } else { Tick::MAX },
            arrivals: VecDeque::new(),
            latency: None,
            events: VecDeque::new(),
            last_update: started_at,
            last_progress: started_at,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn newest_tick(&self) -> Tick {
        self.frames.back().map_or(0, |newest| newest.tick)
    }

    /// Whether the bodies stand still, in a version that then sends little.
    pub(crate) fn is_still(&self) -> bool {
        self.frames.back().is_some_and(|newest| newest.is_still)
    }

    /// When the last new snapshot came.
    pub(crate) fn last_progress(&self) -> MatchTime {
        self.last_progress
    }

    /// Whether no snapshot has come for minutes.
    pub(crate) fn is_abandoned(&self, now: MatchTime) -> bool {
        now > self.last_progress + GIVE_UP_AFTER
    }

    /// The time in the game that is drawn at `now`.
    fn drawn_time(&self, now: MatchTime) -> MatchTime {
        MatchTime(now.0 - self.latency.unwrap_or(0)) - self.delay
    }

    /// The newest frame whose tick has been drawn.
    fn drawn(&self) -> Option<&Frame> {
        let tick = self.schedule.tick_at(self.drawn_time(self.last_update));
        self.frames.iter().rfind(|frame| frame.tick <= tick).or(self.frames.front())
    }

    pub(crate) fn is_all_drawn(&self) -> bool {
        self.drawn().is_some_and(|drawn| drawn.tick == self.newest_tick())
    }

    pub(crate) fn take_whole(&mut self, snapshot: Snapshot, now: MatchTime) {
        let Snapshot { tick, view, presence, events, result } = snapshot;
        let scene = Scene { bodies: view.into(), presence, result, ..Scene::default() };
        self.take(tick, scene, &events, now);
    }

    /// False if it is new, and does not fit: it may be meant for the page before a reload.
    pub(crate) fn take_delta(&mut self, delta: &SnapshotDelta, now: MatchTime) -> bool {
        if self.has(delta.tick) {
            return true;
        }
        let scene = match delta.base {
            Some(base) => (self.frames.iter().rfind(|frame| frame.tick == base))
                .and_then(|base| delta.apply(&base.scene)),
            None => delta.apply(&Scene::default()),
        };
        let Some(scene) = scene else { return false };
        self.base = delta.base.unwrap_or(self.base);
        self.take(delta.tick, scene, &delta.events, now);
        true
    }

    fn has(&self, tick: Tick) -> bool {
        self.frames.back().is_some_and(|newest| newest.tick >= tick)
    }

    fn take(&mut self, tick: Tick, scene: Scene, events: &TickEvents, now: MatchTime) {
        if self.has(tick) {
            return;
        }
        let newest = self.newest_tick();
        for (tick, events) in events.iter().filter(|events| events.0 > newest) {
            self.events.extend(events_in(events).map(|event| (*tick, event)));
        }
        if tick > 0 && scene.result.is_none() {
            self.arrivals.push_back((now, now.0 - self.schedule.time_of(tick).0));
        }
        if self.player_view().unwrap_or_default() != &*scene.json {
            self.notices.retain(|notice| *notice != Notice::PlayerView);
            self.notices.push(Notice::PlayerView);
        }
        let is_still = self.has_deltas
            && self.frames.back().is_none_or(|last| last.scene.bodies == scene.bodies);
        self.last_progress = self.last_progress.max(now);
        self.frames.push_back(Frame { tick, scene, is_still });
        self.frames.drain(..self.frames.len().saturating_sub(MAX_SNAPSHOTS));
    }

    pub(crate) fn take_newcomers(&mut self, newcomers: Vec<(Tick, Occupant)>) {
        for (tick, newcomer) in newcomers {
            if let Some(last) = self.occupants.get_mut(newcomer.seat.index())
                && last.as_ref().is_none_or(|last| last.0 < tick)
            {
                self.notices.push(Notice::Join { seat: newcomer.seat, tick });
                *last = Some((tick, newcomer));
            }
        }
    }

    /// Drops the events that are too old to be news at `now`.
    pub(crate) fn forget_old_events(&mut self, now: MatchTime) {
        let forgotten = self.schedule.tick_at(now - EVENTS_KEPT_FOR);
        self.events.retain(|event| event.0 > forgotten);
    }

    /// Who has `seat`, by the newest snapshot.
    pub(crate) fn holder_of(&self, seat: Seat) -> Option<OccupantId> {
        let (since, occupant) = self.occupants[seat.index()].as_ref()?;
        (*since <= self.newest_tick()).then_some(occupant.id)
    }

    /// Whether something has come that the game should know at once.
    pub(crate) fn has_notices(&self) -> bool {
        !self.notices.is_empty()
    }

    pub(crate) fn update(&mut self, now: MatchTime) -> Vec<Notice> {
        self.update_latency(now);
        if now > std::mem::replace(&mut self.last_update, now) + FROZEN_AFTER {
            self.last_progress = self.last_progress.max(now - MAX_SILENCE_AT_WAKING);
        }
        let drawn = self.schedule.tick_at(self.drawn_time(now));
        while self.frames.get(2).is_some_and(|third| third.tick < drawn)
            && self.frames.pop_front_if(|oldest| oldest.tick < self.base).is_some()
        {}
        let due = std::iter::from_fn(|| self.events.pop_front_if(|event| event.0 <= drawn));
        let statuses = [EventStatus::Predicted, EventStatus::Confirmed];
        let events = due
            .flat_map(|(tick, body)| statuses.map(|status| Notice::Event { status, tick, body }));
        self.notices.drain(..).chain(events).collect()
    }

    fn update_latency(&mut self, now: MatchTime) {
        while self.arrivals.pop_front_if(|arrival| now > arrival.0 + QUIET_AFTER).is_some() {}
        let Some(least) = self.arrivals.iter().map(|arrival| arrival.1).min() else { return };
        let most = (now.0 - self.last_update.0).max(0) / SLEW;
        self.latency = Some(match self.latency {
            Some(usual) if usual - least < QUIET_AFTER.as_micros() as i64 => {
                usual + (least - usual).clamp(-most, most)
            }
            // There is no estimate yet, or it came from snapshots that had waited for a frozen
            // page.
            _ => least,
        });
    }

    pub(crate) fn view(&self, now: MatchTime) -> View {
        let (time, schedule) = (self.drawn_time(now), self.schedule);
        let later = self.frames.partition_point(|frame| schedule.time_of(frame.tick) < time);
        let index = later.min(self.frames.len().saturating_sub(1));
        let Some(to) = self.frames.get(index) else { return View::default() };
        let Some(from) = index.checked_sub(1).map(|before| &self.frames[before]) else {
            return View::of(to.tick, &to.scene.bodies);
        };
        let (tick, end) = (schedule.tick_at(time).min(to.tick), schedule.time_of(to.tick));
        let mut start = schedule.time_of(from.tick);
        // The server left out the frames in which nothing had moved yet.
        if from.is_still {
            start = start.max(end - self.interval.max(schedule.tick_length()));
            if time < start {
                return View::of(tick, &from.scene.bodies);
            }
        }
        let limit = if to.scene.result.is_some() { end } else { end + MAX_EXTRAPOLATION };
        let progress = (time.min(limit).0 - start.0) as f32 / (end.0 - start.0) as f32;
        View::between(tick, &from.scene.bodies, &to.scene.bodies, progress)
    }

    pub(crate) fn confirmed_view(&self) -> View {
        self.drawn().map(|drawn| View::of(drawn.tick, &drawn.scene.bodies)).unwrap_or_default()
    }

    /// That of the newest snapshot. Nothing in it is interpolated, so it needs no draw delay.
    pub(crate) fn player_view(&self) -> Option<&str> {
        self.frames.back().map(|newest| &*newest.scene.json).filter(|json| !json.is_empty())
    }

    pub(crate) fn presence(&self) -> Vec<Presence> {
        let codes = self.frames.back().map_or(&[][..], |newest| &newest.scene.presence);
        let presence = |seat: usize| match codes.get(seat) {
            None if self.occupants[seat].is_none() => Presence::Left,
            None | Some(0) => Presence::Present,
            Some(1) => Presence::Away,
            Some(_) => Presence::Left,
        };
        (0..self.occupants.len()).map(presence).collect()
    }

    pub(crate) fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.occupants.iter().map(|last| last.as_ref().map(|last| &last.1)).collect()
    }

    pub(crate) fn result(&self) -> Option<(&str, u64)> {
        self.drawn()?.scene.result.as_ref().map(|(result, hash)| (result.as_str(), *hash))
    }

    /// `is_running` says whether more snapshots are expected.
    pub(crate) fn statistics(&self, is_running: bool, now: MatchTime) -> Statistics {
        let interval = if self.is_still() { IDLE_SNAPSHOT_INTERVAL } else { self.interval };
        let overdue_at = self.last_progress.max(MatchTime::default()) + interval + QUIET_AFTER;
        Statistics {
            tick: self.schedule.tick_at(self.drawn_time(now)).min(self.newest_tick()),
            confirmed: self.newest_tick(),
            is_stalled: is_running && now > overdue_at,
            ..Statistics::default()
        }
    }
}
