//! The snapshots for one seat's page in `hosted`: when one is due, and what it must hold.
//!
//! A frame is drawn, held in a secret match until its tick is stored, sent, and at last
//! acknowledged. Version 1 sends every frame whole. Version 2 sends only frames with news, and
//! heartbeats, each as its difference from the acknowledged one.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::format::{FORMAT_2, Header, OccupantId};
use tickseal_sim::{Seat, Tick};

use super::storage::Storage;
use super::views::Views;
use crate::MatchTime;
use crate::ledger::Ledger;
use crate::limits::{
    HEARTBEAT_INTERVAL, IDLE_SNAPSHOT_INTERVAL, MAX_HELD_SNAPSHOTS, MAX_SENT_SNAPSHOTS,
    MAX_SNAPSHOT_BACKLOG, RESEND_INTERVAL, SILENT_AFTER, SNAPSHOT_INTERVAL,
};
use crate::link::Link;
use crate::log::Log;
use crate::scene::{DeltaEncoder, Scene, SnapshotDelta};
use crate::time::Schedule;
use crate::wire::{Flag, Part, Snapshot};

#[derive(Clone)]
struct Frame {
    tick: Tick,
    scene: Scene,
    /// Whether its bodies differ from the last frame's. A page lets them move on, until another
    /// frame says that they have stopped.
    is_moving: bool,
    /// The last frame up to this one that the page must get.
    last_news: Tick,
    /// The last one that shows something new, and so in a secret match must be stored first.
    last_change: Tick,
}

/// All that is known about one page. None of it outlasts a reload, or passes to another occupant.
#[derive(Default)]
struct Page {
    /// Its occupant and its incarnation.
    id: (Option<OccupantId>, i64),
    /// Frames that wait for their tick to be stored.
    held: VecDeque<Frame>,
    /// The newest frame that may leave.
    ready: Option<Frame>,
    /// By rising tick, from the one that is acknowledged.
    sent: VecDeque<Frame>,
    /// The last frame that was sent when the page had all earlier news.
    caught_up_at: Tick,
}

pub(super) struct Snapshots {
    schedule: Schedule,
    sends_deltas: bool,
    /// The time between snapshots that the page has asked for.
    pub(super) wanted_interval: Duration,
    /// Whether its last packet said that it waits for nothing, such as its seat.
    pub(super) is_page_idle: bool,
    page: Page,
}

impl Snapshots {
    pub(super) fn new(header: &Header) -> Self {
        Self {
            schedule: Schedule::new(&header.rules),
            sends_deltas: header.format >= FORMAT_2,
            wanted_interval: SNAPSHOT_INTERVAL,
            is_page_idle: false,
            page: Page::default(),
        }
    }

    fn newest(&self) -> Option<&Frame> {
        self.page.held.back().or(self.page.ready.as_ref())
    }

    /// Whether the page on `link` needs a frame of the newest tick.
    pub(super) fn wants_frame(
        &mut self,
        link: &Link,
        views: &Views,
        (sealed, is_over): (Tick, bool),
        now: MatchTime,
    ) -> bool {
        if self.page.id != page_id(link) {
            self.page = Page { id: page_id(link), ..Page::default() };
        }
        match self.newest() {
            _ if !link.was_heard(SILENT_AFTER, now) => false,
            None => true,
            Some(newest) if newest.tick == sealed => false,
            Some(newest) => {
                is_over
                    || !self.is_slow(link)
                        && views.is_due(newest.tick, self.wanted_interval, sealed)
                    || link.is_due(self.heartbeat(link), now)
            }
        }
    }

    /// Adds a frame of what `views` has drawn for `seat`.
    pub(super) fn add_frame(&mut self, views: &Views, seat: Option<Seat>, ledger: &Ledger) {
        let (tick, scene) = (ledger.log.sealed(), views.scene(seat, ledger));
        let mut frame = Frame { tick, scene, is_moving: false, last_news: tick, last_change: tick };
        if let Some(last) = self.newest() {
            frame.is_moving = frame.scene.bodies != last.scene.bodies;
            if frame.scene == last.scene && !views.has_notice_after(last.tick) {
                frame.last_change = last.last_change;
                if self.sends_deltas && !last.is_moving {
                    frame.last_news = last.last_news;
                }
            }
        }
        self.page.held.truncate(MAX_HELD_SNAPSHOTS - 1);
        self.page.held.push_back(frame);
    }

    /// Lets go of the frames that may leave. In a secret match, a crash must not take back a tick
    /// of which a page has seen something.
    pub(super) fn release(&mut self, storage: &mut Storage, is_secret: bool) {
        let may_leave = |frame: &mut Frame| !is_secret || storage.has(frame.last_change);
        let released = std::iter::from_fn(|| self.page.held.pop_front_if(may_leave)).last();
        self.page.ready = released.or(self.page.ready.take());
        if let Some(frame) = self.page.held.back() {
            storage.request(frame.last_change);
        }
    }

    /// Whether the page has left news unacknowledged for so long that more would only queue up.
    fn is_slow(&self, link: &Link) -> bool {
        let backlog = MAX_SNAPSHOT_BACKLOG + link.round_trip + self.wanted_interval;
        let since = link.status.cursor.sealed.max(self.page.caught_up_at);
        let limit = since.saturating_add(self.schedule.ticks_in(backlog));
        self.page.sent.back().is_some_and(|last| last.tick > limit)
    }

    /// Whether the page has acknowledged all the news that it was sent. One that has nothing
    /// acknowledges tick 0 too.
    fn has_caught_up(&self, link: &Link) -> bool {
        let taken = link.status.cursor.sealed;
        self.sends_deltas
            && taken > 0
            && self.page.sent.back().is_some_and(|last| last.last_news <= taken)
    }

    /// The longest time between two snapshots.
    fn heartbeat(&self, link: &Link) -> Duration {
        if self.has_caught_up(link) && self.is_page_idle {
            // The server wakes only for ticks, so this takes the nearest.
            IDLE_SNAPSHOT_INTERVAL - self.schedule.tick_length() / 2
        } else if self.sends_deltas && link.status.cursor.sealed > 0 && !self.is_slow(link) {
            (RESEND_INTERVAL + link.round_trip).max(self.wanted_interval.min(HEARTBEAT_INTERVAL))
        } else {
            HEARTBEAT_INTERVAL
        }
    }

    /// The tick of the snapshot that the page on `link` would get now.
    pub(super) fn ready_tick(&self, link: &Link) -> Option<Tick> {
        self.ready(link).map(|ready| ready.tick)
    }

    fn ready(&self, link: &Link) -> Option<&Frame> {
        self.page.ready.as_ref().filter(|_| self.page.id == page_id(link))
    }

    /// How often the page should get a packet, if at all.
    pub(super) fn interval(&self, link: &Link, is_closed: bool) -> Option<Duration> {
        Some(match (self.ready(link), self.page.sent.back()) {
            _ if link.status.has(Flag::HasClose) => return None,
            (Some(_), None) => Duration::ZERO,
            _ if is_closed => SNAPSHOT_INTERVAL,
            (Some(ready), Some(last)) if ready.last_news > last.tick => Duration::ZERO,
            _ => self.heartbeat(link),
        })
    }

    /// The snapshot for the page's next packet, after the newcomers that it shows.
    pub(super) fn parts(
        &mut self,
        link: &Link,
        views: &Views,
        encoder: &mut DeltaEncoder,
        ledger: &Ledger,
    ) -> Vec<Part> {
        let Some(frame) = self.ready(link).cloned() else { return Vec::new() };
        let (taken, tick, scene) = (link.status.cursor.sealed, frame.tick, &frame.scene);
        if self.has_caught_up(link) {
            self.page.caught_up_at = tick;
        }
        let (events, sent) = (views.events(taken, tick), &mut self.page.sent);
        let snapshot = if self.sends_deltas {
            while sent.pop_front_if(|earlier| earlier.tick < taken).is_some() {}
            let base = sent.front().filter(|base| base.tick == taken && taken > 0);
            let delta = encoder.encode(base.map(|base| (taken, &base.scene)), tick, scene);
            Part::SnapshotDelta(SnapshotDelta { events, ..delta })
        } else {
            sent.clear();
            let Scene { bodies, presence, result, .. } = scene.clone();
            Part::Snapshot(Snapshot { tick, view: bodies.to_vec(), presence, events, result })
        };
        sent.pop_back_if(|last| last.tick == tick);
        sent.push_back(frame);
        sent.drain(..sent.len().saturating_sub(MAX_SENT_SNAPSHOTS));

        let newcomers = ledger.log.newcomers(taken, tick);
        let can_be_joined = ledger.header().join_in_progress;
        let newcomers = can_be_joined.then_some(Part::Newcomers { since: taken, newcomers });
        newcomers.into_iter().chain([snapshot]).collect()
    }
}

/// Whose view the page on `link` gets. One who has left, or waits for the seat, gets the watchers'.
pub(super) fn viewpoint(link: &Link, log: &Log) -> Option<Seat> {
    link.seat().filter(|&seat| log.occupant_in(seat) == link.occupant() && !log.is_vacant(seat))
}

fn page_id(link: &Link) -> (Option<OccupantId>, i64) {
    (link.occupant(), link.incarnation)
}
