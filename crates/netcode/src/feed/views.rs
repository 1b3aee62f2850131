//! The server's end of a secret match's feed, which has the watchers' view in place of the log.
//!
//! Each snapshot is its difference from the one before. Now and then one is whole, so that a
//! watcher can start there. A view cannot be drawn after its time, so a match with a delay records
//! them even while nobody watches.

use std::collections::VecDeque;
use std::time::Duration;

use tickseal_sim::Tick;
use tickseal_sim::format::Header;

use super::chunk::Chunk;
use super::writer::FeedPiece;
use crate::MatchTime;
use crate::ledger::Ledger;
use crate::limits::{
    FEED_CATCH_UP_INTERVAL, FEED_INTERVAL, IDLE_SNAPSHOT_INTERVAL, MAX_HELD_VIEW_BYTES,
    MAX_VIEW_PIECE_BYTES, MIN_BYTES_BETWEEN_WHOLE_VIEWS, WHOLE_VIEW_INTERVAL, WHOLE_VIEW_RATIO,
};
use crate::scene::{DeltaEncoder, Scene, SnapshotDelta, TickEvents};
use crate::time::Schedule;

pub(crate) struct ViewFeed {
    schedule: Schedule,
    delay: Duration,
    /// The newest scene that was drawn, with its tick.
    recorded: Option<(Tick, Scene)>,
    /// Whether its bodies had moved, so that watchers must be told when they stop.
    is_moving: bool,
    /// The snapshots that wait for the delay. They lead from `released` to `recorded`.
    held: VecDeque<SnapshotDelta>,
    held_bytes: usize,
    /// The newest scene that watchers may have, with its tick.
    released: Option<(Tick, Scene)>,
    /// While the match is watched.
    stream: Option<Stream>,
}

/// What has been written since the feed was started.
#[derive(Default)]
struct Stream {
    /// The tick of the last snapshot.
    written: Option<Tick>,
    /// The tick and the size of the last whole one.
    whole: (Tick, usize),
    bytes_since_whole: usize,
    /// Whether the last piece left out snapshots that were due.
    is_behind: bool,
}

impl ViewFeed {
    /// `None` unless the match is secret and can be watched.
    pub(crate) fn new(header: &Header) -> Option<Self> {
        let delay_ms = header.watch_delay_ms.filter(|_| header.rules.secret)?;
        Some(Self {
            schedule: Schedule::new(&header.rules),
            delay: Duration::from_millis(delay_ms.into()),
            recorded: None,
            is_moving: false,
            held: VecDeque::new(),
            held_bytes: 0,
            released: None,
            stream: None,
        })
    }

    pub(crate) fn start(&mut self) {
        self.stream = Some(Stream::default());
    }

    pub(crate) fn stop(&mut self) {
        self.stream = None;
        // Nothing is recorded from here on, so the next watcher would get a stale view.
        if self.delay.is_zero() {
            (self.recorded, self.released, self.held_bytes) = (None, None, 0);
            self.held.clear();
        }
    }

    /// The tick of the last scene that was recorded.
    pub(crate) fn recorded_at(&self) -> Option<Tick> {
        self.recorded.as_ref().map(|recorded| recorded.0)
    }

    /// Whether scenes are wanted now. While too much is held, only the match's last is.
    pub(crate) fn is_recording(&self, is_over: bool) -> bool {
        (self.stream.is_some() || !self.delay.is_zero())
            && (self.held_bytes < MAX_HELD_VIEW_BYTES || is_over)
    }

    /// The last tick through `tick` that gets a heartbeat. These ticks are fixed, since any that
    /// depended on when the game was drawn would tell watchers when a player has acted.
    pub(crate) fn last_beat(&self, tick: Tick) -> Tick {
        tick - tick % self.schedule.ticks_in(IDLE_SNAPSHOT_INTERVAL)
    }

    /// Takes the watchers' scene of a new tick, with the events since the last.
    pub(crate) fn record(&mut self, tick: Tick, scene: Scene, events: TickEvents) {
        let last = self.recorded.as_ref().map(|(tick, scene)| (*tick, scene));
        let is_moving = last.is_some_and(|last| last.1.bodies != scene.bodies);
        let was_moving = std::mem::replace(&mut self.is_moving, is_moving);
        if was_moving || !events.is_empty() || last.is_none_or(|last| *last.1 != scene) {
            let snapshot = DeltaEncoder::default().encode(last, tick, &scene);
            let snapshot = SnapshotDelta { events, ..snapshot };
            self.held_bytes += snapshot.memory();
            self.held.push_back(snapshot);
        }
        self.recorded = Some((tick, scene));
    }

    /// Lets the next snapshot out of the delay, if it is not after `through`.
    fn release(&mut self, through: Tick) -> Option<SnapshotDelta> {
        let snapshot = self.held.pop_front_if(|snapshot| snapshot.tick <= through)?;
        self.held_bytes -= snapshot.memory();
        let before = self.released.take().map(|released| released.1).unwrap_or_default();
        let scene = snapshot.apply(&before).expect("it was made from that scene");
        self.released = Some((snapshot.tick, scene));
        Some(snapshot)
    }

    /// Moves on with the time, and gives the tick that must be stored for the feed to go on.
    pub(crate) fn advance(&mut self, ledger: &Ledger, now: MatchTime) -> Option<Tick> {
        if self.stream.is_none() {
            while self.release(self.schedule.tick_at(now - self.delay)).is_some() {}
            return None;
        }
        let due = self.last_due(ledger, now);
        let held = self.held.iter().map(|snapshot| snapshot.tick).take_while(|&tick| tick <= due);
        held.last().or(self.unwritten_start())
    }

    /// The tick of the scene that a new stream begins with, until it has.
    fn unwritten_start(&self) -> Option<Tick> {
        let is_new = self.stream.as_ref()?.written.is_none();
        self.released.as_ref().filter(|_| is_new).map(|released| released.0)
    }

    /// The delay ends with the match, since its replay is public from then on.
    fn last_due(&self, ledger: &Ledger, now: MatchTime) -> Tick {
        ledger.closed_at().unwrap_or(self.schedule.tick_at(now - self.delay))
    }

    pub(crate) fn next_poll(&self, now: MatchTime) -> Option<MatchTime> {
        let is_behind = self.stream.as_ref()?.is_behind;
        Some(now.next_multiple(if is_behind { FEED_CATCH_UP_INTERVAL } else { FEED_INTERVAL }))
    }

    /// Encodes what is due, as far as the log is `stored`.
    pub(crate) fn poll(
        &mut self,
        ledger: &Ledger,
        stored: Option<Tick>,
        now: MatchTime,
    ) -> Option<FeedPiece> {
        let (stored, due) = (stored?, self.last_due(ledger, now));
        if self.stream.is_none() || self.unwritten_start().is_some_and(|tick| tick > stored) {
            return None;
        }
        let mut piece = FeedPiece::default();
        if self.unwritten_start().is_some() {
            self.write(SnapshotDelta::default(), ledger, &mut piece);
        }
        while piece.bytes.len() < MAX_VIEW_PIECE_BYTES
            && let Some(snapshot) = self.release(due.min(stored))
        {
            self.write(snapshot, ledger, &mut piece);
        }

        // A heartbeat says through which tick nothing has changed.
        let (next, recorded_at) = (self.held.front().map(|next| next.tick), self.recorded_at()?);
        let unchanged = due.min(next.map_or(recorded_at, |next| next.saturating_sub(1)));
        let is_last = next.is_none() && ledger.closed_at() == Some(recorded_at);
        let beat = if is_last { recorded_at } else { self.last_beat(unchanged) };
        if let Some((tick, scene)) = &mut self.released
            && beat > *tick
        {
            *tick = beat;
            let heartbeat = SnapshotDelta { result: scene.result.clone(), ..Default::default() };
            self.write(heartbeat, ledger, &mut piece);
        }

        self.stream.as_mut()?.is_behind = next.is_some_and(|next| next <= due.min(stored));
        if is_last {
            piece.bytes.extend(Chunk::End(recorded_at).encode());
        }
        (!piece.bytes.is_empty()).then_some(FeedPiece { is_last, ..piece })
    }

    /// Adds the released scene to `piece`, either whole or as these `changes` to the last one.
    fn write(&mut self, changes: SnapshotDelta, ledger: &Ledger, piece: &mut FeedPiece) {
        let (Some(stream), Some((tick, scene))) = (&mut self.stream, &self.released) else {
            return;
        };
        let (tick, (whole_at, whole_bytes)) = (*tick, stream.whole);
        // After the close the feed runs ahead of its watchers, who must not skip to there.
        let is_whole_due = piece.bytes.is_empty()
            && ledger.closed_at().is_none()
            && tick >= whole_at + self.schedule.ticks_in(WHOLE_VIEW_INTERVAL)
            && stream.bytes_since_whole
                >= MIN_BYTES_BETWEEN_WHOLE_VIEWS.max(WHOLE_VIEW_RATIO * whole_bytes);
        let base = stream.written.replace(tick).filter(|_| !is_whole_due);
        let snapshot = match base {
            Some(_) => SnapshotDelta { tick, base, ..changes },
            None => SnapshotDelta {
                events: changes.events,
                ..DeltaEncoder::default().encode(None, tick, scene)
            },
        };
        let newcomers = ledger.log.newcomers(base.unwrap_or(0), tick);
        let bytes = Chunk::View { snapshot, newcomers }.encode();
        stream.bytes_since_whole += bytes.len();
        if base.is_none() {
            (stream.whole, stream.bytes_since_whole) = ((tick, bytes.len()), 0);
            piece.is_entry_point = true;
        }
        piece.bytes.extend(bytes);
    }
}
