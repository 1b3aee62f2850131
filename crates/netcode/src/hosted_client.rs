//! A player whose browser only draws: its part in a `hosted` match.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{Header, Occupant, OccupantId, Signed};
use tickseal_sim::{Body, Command, Presence, Seat, Tick};

use crate::commands::Commands;
use crate::data_delta::DataDelta;
use crate::events::events_in;
use crate::limits::{
    GIVE_UP_AFTER, JOIN_WITHIN, LEAVE_WITHIN, MAX_DRAW_DELAY, MAX_EXTRAPOLATION, MAX_SNAPSHOTS,
    QUIET_AFTER, SNAPSHOT_DELAY, SNAPSHOT_INTERVAL, SOCKET_INTERVAL,
};
use crate::link::Link;
use crate::time::Schedule;
use crate::wire::{Cursor, Flag, Part, SERVER, Snapshot, Status};
use crate::{
    Client, EventStatus, MatchTime, Notice, Outcome, Refusal, Settings, Statistics, Via, View,
};

/// While the measured latency changes, drawing runs up to one part in this many fast or slow.
const SLEW: i64 = 10;

pub(crate) struct HostedClient {
    own: OccupantId,
    seat: Seat,
    /// By seat: its last occupant, with the first tick that is that occupant's.
    occupants: Vec<Option<(Tick, Occupant)>>,
    joins: Vec<Notice>,
    /// When this newcomer first asked for its seat.
    asked_at: Option<MatchTime>,
    schedule: Schedule,
    commands: Commands,
    link: Link,
    delay: Duration,
    snapshot_interval: Duration,
    /// By rising tick, from the last two that have been drawn.
    snapshots: VecDeque<Snapshot>,
    /// When each of the last second's snapshots came, and how many microseconds after its tick.
    arrivals: VecDeque<(MatchTime, i64)>,
    /// The least of those latencies, followed slowly. The draw delay is added to it, so that the
    /// whole delay is a buffer against lost or late snapshots, however far away the server is.
    latency: Option<i64>,
    /// Events whose tick has not been drawn yet.
    events: VecDeque<(Tick, Body)>,
    last_update: MatchTime,
    last_progress: MatchTime,
    leaving_since: Option<MatchTime>,
    outcome: Option<Outcome>,
}

impl HostedClient {
    pub(crate) fn new(
        header: &Header,
        own: &Occupant,
        admission: Option<Signed<Occupant>>,
        settings: Settings,
    ) -> Self {
        let schedule = Schedule::new(&header.rules);
        let started_at = settings.resumed_at.unwrap_or_default();
        let snapshot_interval =
            settings.snapshot_interval.unwrap_or(SNAPSHOT_INTERVAL).min(QUIET_AFTER);
        let starter = |seat| header.starter(seat).map(|starter| (0, starter.clone()));
        Self {
            own: own.id,
            seat: own.seat,
            occupants: Seat::all(header.size).map(starter).collect(),
            joins: Vec::new(),
            asked_at: None,
            schedule,
            commands: Commands::new(schedule, &Settings { input_delay: 0, ..settings }),
            link: Link::new(header, None, admission, started_at),
            delay: settings.draw_delay.unwrap_or(SNAPSHOT_DELAY).min(MAX_DRAW_DELAY),
            snapshot_interval,
            snapshots: VecDeque::new(),
            arrivals: VecDeque::new(),
            latency: None,
            events: VecDeque::new(),
            last_update: started_at,
            last_progress: started_at,
            leaving_since: None,
            outcome: None,
        }
    }

    fn newest_tick(&self) -> Tick {
        self.snapshots.back().map_or(0, |newest| newest.tick)
    }

    /// The time in the game that is drawn at `now`.
    fn drawn_time(&self, now: MatchTime) -> MatchTime {
        MatchTime(now.0 - self.latency.unwrap_or(0)) - self.delay
    }

    /// The newest snapshot whose tick has been drawn.
    fn drawn(&self) -> Option<&Snapshot> {
        let tick = self.schedule.tick_at(self.drawn_time(self.last_update));
        self.snapshots.iter().rfind(|snapshot| snapshot.tick <= tick).or(self.snapshots.front())
    }

    fn take(&mut self, snapshot: Snapshot, now: MatchTime) {
        self.commands.take_over(now);
        let newest = self.newest_tick();
        if snapshot.tick <= newest && !self.snapshots.is_empty() {
            return;
        }
        for (tick, events) in snapshot.events.iter().filter(|events| events.0 > newest) {
            self.events.extend(events_in(events).map(|event| (*tick, event)));
        }
        if snapshot.tick > 0 && snapshot.result.is_none() {
            self.arrivals.push_back((now, now.0 - self.schedule.time_of(snapshot.tick).0));
        }
        self.last_progress = self.last_progress.max(now);
        self.snapshots.push_back(snapshot);
        self.snapshots.drain(..self.snapshots.len().saturating_sub(MAX_SNAPSHOTS));
    }

    fn take_with_data(&mut self, mut snapshot: Snapshot, data: &DataDelta, now: MatchTime) {
        let newest_view = self.snapshots.back().map_or(&[][..], |newest| &newest.view);
        if data.apply(&mut snapshot.view, self.newest_tick(), newest_view).is_some() {
            self.take(snapshot, now);
        }
    }

    fn take_newcomers(&mut self, newcomers: Vec<(Tick, Occupant)>) {
        for (tick, newcomer) in newcomers {
            if let Some(last) = self.occupants.get_mut(newcomer.seat.index())
                && last.as_ref().is_none_or(|last| last.0 < tick)
            {
                self.joins.push(Notice::Join { seat: newcomer.seat, tick });
                *last = Some((tick, newcomer));
            }
        }
    }

    /// Who has this player's seat, by the newest snapshot.
    fn seat_holder(&self) -> Option<OccupantId> {
        let (since, occupant) = self.occupants[self.seat.index()].as_ref()?;
        (*since <= self.newest_tick()).then_some(occupant.id)
    }

    fn waits_for_seat(&self) -> bool {
        self.outcome.is_none() && self.seat_holder() < Some(self.own)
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

    fn check_for_end(&self, now: MatchTime) -> Option<Outcome> {
        let is_left = self.presence()[self.seat.index()] == Presence::Left;
        let has_left = self.seat_holder() > Some(self.own) || is_left && !self.waits_for_seat();
        let has_no_claim =
            self.waits_for_seat() && self.asked_at.is_none() && !self.snapshots.is_empty();
        let is_unwanted = self.waits_for_seat()
            && now > self.asked_at.unwrap_or(self.last_progress) + JOIN_WITHIN;
        let is_all_drawn = self.drawn().is_some_and(|drawn| drawn.tick == self.newest_tick());
        match self.leaving_since {
            Some(_) if has_no_claim => Some(Outcome::Left),
            Some(since) if has_left || now > since + LEAVE_WITHIN => Some(Outcome::Left),
            _ if has_left => Some(Outcome::Dropped),
            _ if is_all_drawn && self.link.status.has(Flag::HasClose) => Some(Outcome::Closed),
            _ if is_unwanted => Some(Outcome::NotSeated),
            _ => (now > self.last_progress + GIVE_UP_AFTER).then_some(Outcome::SealerLost),
        }
    }
}

impl Client for HostedClient {
    fn receive(&mut self, via: Via, bytes: &[u8], now: MatchTime) -> Result<(), Refusal> {
        let (Via::Socket, [SERVER, bytes @ ..]) = (via, bytes) else {
            return Err(Refusal::NoSuchSeat);
        };
        // A snapshot may be longer than any other packet, so the size is not checked.
        let packet = self.link.decode(bytes)?;
        for part in self.link.receive(packet, true, now)?.unwrap_or_default() {
            match part {
                _ if self.outcome.is_some() => {}
                // This was meant for the page before a reload. To acknowledge its snapshot would be to
                // claim the newcomers that it leaves out.
                Part::Newcomers { since, .. } if since > self.newest_tick() => break,
                Part::Newcomers { newcomers, .. } => self.take_newcomers(newcomers),
                Part::Snapshot(snapshot) => self.take(snapshot, now),
                Part::SnapshotWithData(snapshot, data) => self.take_with_data(snapshot, &data, now),
                _ => {}
            }
        }
        Ok(())
    }

    fn update(&mut self, now: MatchTime, command: Option<Command>) -> Vec<Notice> {
        self.update_latency(now);
        self.last_update = now;
        if self.outcome.is_none() {
            self.commands.issue(command, now);
            self.outcome = self.check_for_end(now);
        }
        let drawn = self.schedule.tick_at(self.drawn_time(now));
        while self.snapshots.get(2).is_some_and(|third| third.tick < drawn) {
            self.snapshots.pop_front();
        }
        let due = std::iter::from_fn(|| self.events.pop_front_if(|event| event.0 <= drawn));
        let statuses = [EventStatus::Predicted, EventStatus::Confirmed];
        let events = due
            .flat_map(|(tick, body)| statuses.map(|status| Notice::Event { status, tick, body }));
        self.joins.drain(..).chain(events).collect()
    }

    fn is_behind(&self) -> bool {
        false
    }

    fn transmit(&mut self, now: MatchTime) -> Vec<(Via, Vec<u8>)> {
        let interval =
            if self.commands.take_has_changed() { Duration::ZERO } else { SOCKET_INTERVAL };
        let is_wanted = self.outcome.is_none() || self.link.owes_answer;
        if !(is_wanted && self.link.is_due(interval, now)) {
            return Vec::new();
        }
        let status = Status::new(0, Cursor { term: 0, sealed: self.newest_tick() })
            .with(Flag::Leaves, self.leaving_since.is_some())
            .with(Flag::HasClose, self.outcome.is_some());
        let mut parts = vec![Part::SnapshotInterval(self.snapshot_interval.as_millis() as u16)];
        if self.waits_for_seat()
            && self.leaving_since.is_none()
            && self.commands.began_by(self.newest_tick() + 1)
        {
            self.asked_at.get_or_insert(now);
            parts.push(Part::Join);
        }
        parts.extend(self.commands.missing_part(self.link.status.cursor.sealed));
        vec![(Via::Socket, self.link.send(status, parts, now).frame(SERVER))]
    }

    fn set_hidden(&mut self, _: bool) {}

    fn leave(&mut self, now: MatchTime) {
        self.leaving_since.get_or_insert(now);
    }

    fn view(&self, now: MatchTime) -> View {
        let (time, schedule) = (self.drawn_time(now), self.schedule);
        let later =
            self.snapshots.partition_point(|snapshot| schedule.time_of(snapshot.tick) < time);
        let index = later.min(self.snapshots.len().saturating_sub(1));
        let Some(to) = self.snapshots.get(index) else { return View::default() };
        let Some(from) = index.checked_sub(1).map(|before| &self.snapshots[before]) else {
            return View::of(to.tick, &to.view);
        };
        let (start, end) = (schedule.time_of(from.tick), schedule.time_of(to.tick));
        let limit = if to.result.is_some() { end } else { end + MAX_EXTRAPOLATION };
        let progress = (time.min(limit).0 - start.0) as f32 / (end.0 - start.0) as f32;
        View::between(schedule.tick_at(time).min(to.tick), &from.view, &to.view, progress)
    }

    fn confirmed_view(&self) -> View {
        self.drawn().map(|drawn| View::of(drawn.tick, &drawn.view)).unwrap_or_default()
    }

    fn presence(&self) -> Vec<Presence> {
        let codes = self.snapshots.back().map_or(&[][..], |newest| &newest.presence);
        let presence = |seat: usize| match codes.get(seat) {
            None if self.occupants[seat].is_none() => Presence::Left,
            None | Some(0) => Presence::Present,
            Some(1) => Presence::Away,
            Some(_) => Presence::Left,
        };
        (0..self.occupants.len()).map(presence).collect()
    }

    fn occupants(&self) -> Vec<Option<&Occupant>> {
        self.occupants.iter().map(|last| last.as_ref().map(|last| &last.1)).collect()
    }

    fn result(&self) -> Option<(&str, u64)> {
        self.drawn()?.result.as_ref().map(|(result, hash)| (result.as_str(), *hash))
    }

    fn statistics(&self, now: MatchTime) -> Statistics {
        let tick = self.newest_tick();
        Statistics {
            tick: self.schedule.tick_at(self.drawn_time(now)).min(tick),
            confirmed: tick,
            is_catching_up: self.waits_for_seat(),
            is_stalled: self.outcome.is_none()
                && !self.waits_for_seat()
                && now
                    > self.last_progress.max(MatchTime::default())
                        + self.snapshot_interval
                        + QUIET_AFTER,
            links: vec![self.link.statistics(now)],
            ..Statistics::default()
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    fn replay(&self) -> Option<String> {
        None
    }
}
